// `linear`, `dot` and `tensordot`: other ways of lining up the operands of `matmul`.

#include "core/fail.h"
#include "ndfold/elementwise.h"
#include "ndfold/matmul.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"

namespace ndfold {
namespace {

Attributes rounding_of(const Attributes& attributes) {
  return {.dtype = attributes.dtype, .round_to = attributes.round_to};
}

[[noreturn]] void refuse_extents(const Tensor& a, int axis_of_a, const Tensor& b, int axis_of_b) {
  fail(ErrorKind::kValue, "shapes ", a.shape(), " and ", b.shape(),
       " not aligned: ", a.shape()[axis_of_a], " (dim ", axis_of_a, ") != ", b.shape()[axis_of_b],
       " (dim ", axis_of_b, ")");
}

Outputs define_linear(Inputs inputs, const Attributes& attributes) {
  const Tensor& x = inputs[0];
  const Tensor& weight = inputs[1];
  if (x.ndim() == 0 || weight.ndim() == 0 || weight.ndim() > 2) {
    fail(ErrorKind::kValue, "x must have an axis, and weight one or two, but the shapes are ",
         x.shape(), " and ", weight.shape());
  }
  if (x.shape().back() != weight.shape().back()) {
    refuse_extents(x, x.ndim() - 1, weight, weight.ndim() - 1);
  }
  Outputs operands{x, transpose(weight)};
  if (inputs.size() > 2) operands.push_back(inputs[2]);
  return apply(find_op("matmul"), operands, rounding_of(attributes));
}

// One operand of a contraction, as a matrix with the summed axes on its inner side.
Tensor flattened(const Tensor& x, const Dims& summed, bool is_left, Shape& result) {
  const AxisSet set = resolve_axes(Axes(summed), x.ndim());
  Dims order = is_left ? Dims() : summed;
  std::int64_t outer = 1;
  std::int64_t depth = 1;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    (contains(set, axis) ? depth : outer) *= x.shape()[axis];
    if (contains(set, axis)) continue;
    order.push_back(axis);
    result.push_back(x.shape()[axis]);
  }
  for (const std::int64_t axis : is_left ? summed : Dims()) order.push_back(axis);
  return reshape(permute_dims(x, Axes(order)), is_left ? Shape{outer, depth} : Shape{depth, outer});
}

// The axes of the first input are `axis`, and their partners `destination`.
Outputs define_tensordot(Inputs inputs, const Attributes& attributes) {
  const Tensor& a = inputs[0];
  const Tensor& b = inputs[1];
  const Dims& own = attributes.axis.list();
  const Dims& partners = attributes.destination.list();
  if (own.size() != partners.size()) {
    fail(ErrorKind::kValue, "shape-mismatch for sum: the axes ", own, " of shape ", a.shape(),
         " cannot pair with the axes ", partners, " of shape ", b.shape());
  }
  for (std::size_t i = 0; i < own.size(); ++i) {
    const int axis = resolve_axis(own[i], a.ndim());
    const int partner = resolve_axis(partners[i], b.ndim());
    if (a.shape()[axis] != b.shape()[partner]) refuse_extents(a, axis, b, partner);
  }
  Shape shape;
  const Tensor left = flattened(a, own, true, shape);
  const Tensor right = flattened(b, partners, false, shape);
  return {reshape(call(find_op("matmul"), {left, right}, rounding_of(attributes)), shape)};
}

Outputs define_dot(Inputs inputs, const Attributes& attributes) {
  const bool has_scalar = inputs[0].ndim() == 0 || inputs[1].ndim() == 0;
  if (!has_scalar && inputs[1].ndim() <= 2) {
    return apply(find_op("matmul"), inputs, rounding_of(attributes));
  }
  Attributes contraction = rounding_of(attributes);
  contraction.axis = has_scalar ? Axes::none() : Axes(-1);
  contraction.destination = has_scalar ? Axes::none() : Axes(-2);
  return define_tensordot(inputs, contraction);
}

constexpr CompositeOp kLinear{"linear", {2, 3}, define_linear};
constexpr CompositeOp kDot{"dot", {2}, define_dot};
constexpr CompositeOp kTensordot{"tensordot", {2}, define_tensordot};

}  // namespace

void list_contractions(std::vector<const Op*>& ops) {
  ops.insert(ops.end(), {&kLinear, &kDot, &kTensordot});
}

Tensor linear(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias) {
  return bias ? call(kLinear, {x, weight, *bias}) : call(kLinear, {x, weight});
}

Tensor dot(const Tensor& a, const Tensor& b) { return call(kDot, {a, b}); }

Tensor tensordot(const Tensor& a, const Tensor& b, const Axes& axes_of_a, const Axes& axes_of_b) {
  return call(kTensordot, {a, b}, {.axis = axes_of_a, .destination = axes_of_b});
}

}  // namespace ndfold
