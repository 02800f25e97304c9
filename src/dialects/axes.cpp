// The rules for axes.

#include <algorithm>

#include "dialects/call.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"

namespace ndfold::dialects {
namespace {

void translate_no_axis(Call& call) {
  call.function.meet(kNoAxis, "an axis is required");
  if (call.function.does(kNoAxis, kFirstAxis)) call.attributes.axis = 0;
  if (call.function.does(kNoAxis, kLastAxis)) call.attributes.axis = -1;
}

void check_form(const Function& function, const Attributes& attributes) {
  const Dims& axes = attributes.axis.list();
  if (attributes.axis_form == AxisForm::kList) {
    function.meet(kListOfAxes, "the axes must not be a list, got ", axes);
  }
  if (axes.empty()) {
    function.meet(kEmptyAxes, "the axes must not be empty");
  } else if (attributes.axis_form == AxisForm::kTuple || axes.size() > 1) {
    function.meet(kTupleOfAxes, "axis must be one integer, got ", axes);
  }
}

// Whether the call gives a scalar an axis, and may.
bool names_scalar(const Call& call) {
  const Dims& axes = call.attributes.axis.list();
  if (call.x().ndim() > 0 || (axes != Dims{0} && axes != Dims{-1})) return false;
  call.function.meet(kAxisOfScalar, "a scalar has no axis ", axes[0]);
  const bool is_bare = call.attributes.axis_form <= AxisForm::kInteger;
  return is_bare || !call.function.does(kAxisOfScalar, kAcceptedBare);
}

Axes distinct_axes(const Call& call) {
  const int ndim = call.x().ndim();
  Dims distinct;
  for (const std::int64_t axis : call.attributes.axis.list()) {
    if (axis < -ndim || axis >= ndim) {
      call.function.meet(kAxisOutOfRange, "axis ", axis, " is out of bounds for ", ndim,
                         " dimension(s)");
    }
    const int resolved = resolve_axis(axis, ndim);
    if (std::ranges::count(distinct, resolved) == 0) {
      distinct.push_back(resolved);
    } else {
      call.function.meet(kRepeatedAxis, "axis ", resolved, " is repeated");
    }
  }
  return Axes(distinct);
}

}  // namespace

void translate_axes(Call& call) {
  const Function& function = call.function;
  Axes& axes = call.attributes.axis;
  if (function.family == Family::kOther || function.family == Family::kMatrixProduct ||
      function.family == Family::kCovariance) {
    return;
  }
  // Weights or a mask may bring axes of their own.
  if (function.family == Family::kExponential) {
    for (const Tensor& other : call.inputs) {
      if (other.ndim() <= call.x().ndim()) continue;
      call.inputs[0] = broadcast_to(call.x(), broadcast_shapes(call.x().shape(), other.shape()));
    }
  }
  if (function.family == Family::kMatrixNorm && call.x().ndim() < 2) {
    function.meet(kVectorAsMatrix, "a matrix has two dimensions or more, got ", call.x().ndim());
  }
  if (axes.is_all()) {
    translate_no_axis(call);
  } else {
    check_form(function, call.attributes);
  }
  if (axes.is_all()) return;

  if (names_scalar(call)) {
    call.keeps_scalar = function.does(kAxisOfScalar, kStaysScalar);
    axes = {};
  } else if (axes.list().empty() && function.does(kEmptyAxes, kAllAxes)) {
    axes = {};
  } else {
    axes = distinct_axes(call);
  }
}

std::int64_t slice_length(const Call& call) {
  if (call.attributes.axis.is_all()) return call.x().size();
  std::int64_t length = 1;
  for (const std::int64_t axis : call.attributes.axis.list()) length *= call.x().shape()[axis];
  return length;
}

}  // namespace ndfold::dialects
