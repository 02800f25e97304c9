#include "ops/reduction_op.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.h"
#include "cpu/reduce.h"
#include "cuda/backend.h"
#include "ndfold/reductions.h"
#include "reducers/reduction.h"

namespace ndfold {
namespace {

AxisSet resolve_axes(std::string_view op, const Axes& axes, int ndim, unsigned accepts) {
  if (axes.is_all()) return ~AxisSet{};
  const int range = ndim == 0 && (accepts & kAxisOfScalar) != 0 ? 1 : ndim;
  AxisSet set = 0;
  for (const std::int64_t axis : axes.list()) {
    if (axis < -range || axis >= range) {
      fail(ErrorKind::kAxis, op, ": axis ", axis, " is out of bounds for array of dimension ",
           ndim);
    }
    const AxisSet bit = AxisSet{1} << (axis < 0 ? axis + range : axis);
    if ((set & bit) != 0)
      fail(ErrorKind::kValue, op, ": axis ", axis, " is repeated in ", axes.list());
    set |= bit;
  }
  return set;
}

void check_dtypes(std::string_view op, DType input, const Attributes& attributes) {
  for (const DType dtype : {input, attributes.dtype.value_or(input)}) {
    if (kind(dtype) == DTypeKind::kComplex)
      fail(ErrorKind::kType, op, ": unsupported dtype ", dtype);
  }
  if (attributes.round_to && !is_floating(*attributes.round_to)) {
    fail(ErrorKind::kType, op, ": round_to must be floating, got ", *attributes.round_to);
  }
}

void check_options(std::string_view op, Inputs inputs, const Attributes& attributes,
                   unsigned accepts) {
  const auto refuse = [&](bool given, Accepts option, const char* name) {
    if (given && (accepts & option) == 0) fail(ErrorKind::kType, op, ": takes no ", name);
  };
  refuse(attributes.dtype.has_value(), kDType, "dtype");
  refuse(inputs.size() > kMask, kWhere, "where");
  refuse(attributes.initial.has_value(), kInitial, "initial");
  refuse(attributes.ddof != 0, kDdof, "ddof");
  if (!std::isfinite(attributes.ddof)) {
    fail(ErrorKind::kValue, op, ": ddof must be finite, got ", attributes.ddof);
  }
}

// The mask's strides over `shape`.
Strides broadcast_mask(std::string_view op, const Tensor& mask, const Shape& shape) {
  if (mask.dtype() != DType::kBool) {
    fail(ErrorKind::kType, op, ": where must be bool, got ", mask.dtype());
  }
  Strides strides = Strides::filled(shape.size(), 0);
  const int missing = static_cast<int>(shape.size()) - mask.ndim();
  for (int axis = 0; axis < mask.ndim(); ++axis) {
    const std::int64_t extent = mask.shape()[axis];
    if (missing < 0 || (extent != 1 && extent != shape[missing + axis])) {
      fail(ErrorKind::kValue, op, ": where has shape ", mask.shape(),
           ", which does not broadcast to ", shape);
    }
    if (extent != 1) strides[missing + axis] = mask.strides()[axis];
  }
  return strides;
}

void require_elements(std::string_view op, Inputs inputs, AxisSet reduced) {
  if (inputs.size() > kMask) {
    fail(ErrorKind::kValue, op, ": the operation has no identity, so where needs initial");
  }
  const Shape& shape = inputs[kInput].shape();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && ((reduced >> axis) & 1) != 0) {
      fail(ErrorKind::kValue, op, ": the operation has no identity, and axis ",
           static_cast<int>(axis), " of shape ", shape, " is empty");
    }
  }
}

Shape reduced_shape(const Shape& shape, AxisSet reduced, bool keepdims) {
  Shape result;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const bool is_reduced = ((reduced >> axis) & 1) != 0;
    if (!is_reduced || keepdims) result.push_back(is_reduced ? 1 : shape[axis]);
  }
  return result;
}

}  // namespace

OutputSpecs ReductionOp::infer(Inputs inputs, const Attributes& attributes) const {
  const std::string_view op = name();
  if (inputs.empty() || inputs.size() > 2) {
    fail(ErrorKind::kType, op, ": takes a tensor and at most one mask, got ",
         static_cast<int>(inputs.size()), " tensors");
  }
  const Tensor& x = inputs[kInput];
  const Request asked = request(attributes);
  check_dtypes(op, x.dtype(), attributes);
  check_options(op, inputs, attributes, asked.accepts);
  const AxisSet reduced = resolve_axes(op, attributes.axis, x.ndim(), asked.accepts);
  if (inputs.size() > kMask) broadcast_mask(op, inputs[kMask], x.shape());
  if ((asked.accepts & kEmpty) == 0 && !attributes.initial) require_elements(op, inputs, reduced);

  OutputSpecs specs;
  for (const StatisticDeclaration* statistic : asked.statistics) {
    specs.append_result_of([&] {
      return TensorSpec{reduced_shape(x.shape(), reduced, attributes.keepdims),
                        result_dtype(op, *statistic, x.dtype(), attributes), x.device()};
    });
  }
  return specs;
}

void ReductionOp::run(Inputs inputs, const Attributes& attributes,
                      std::span<const Tensor> outputs) const {
  const std::string_view op = name();
  const Tensor& x = inputs[kInput];
  const Tensor* mask = inputs.size() > kMask ? &inputs[kMask] : nullptr;
  const Request asked = request(attributes);
  SmallVector<Recipe, 1> recipes;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    recipes.append_result_of([&] {
      return make_recipe(op, *asked.statistics[i], x.dtype(), outputs[i].dtype(), attributes);
    });
  }
  if (outputs[0].size() == 0) return;

  const Strides mask_strides = mask != nullptr ? broadcast_mask(op, *mask, x.shape()) : Strides();
  const std::array strides{&x.strides(), &mask_strides};
  const Plan plan = make_plan(x.shape(), resolve_axes(op, attributes.axis, x.ndim(), asked.accepts),
                              std::span(strides).first(inputs.size()),
                              std::ranges::any_of(recipes, finds_position, &Recipe::statistic));
  const Reduction reduction{plan, x, mask, attributes.where_inverted, recipes, outputs};
  if (x.device().is_cpu()) {
    cpu::reduce(reduction);
  } else {
    cuda::reduce(op, reduction);
  }
  if (asked.needs_position && min(outputs[0]).item<std::int64_t>() < 0) {
    fail(ErrorKind::kValue, op, ": All-NaN slice encountered");
  }
}

}  // namespace ndfold
