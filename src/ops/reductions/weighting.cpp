// `vecdot` and `average`: NumPy's ways of lining up the operands of two paired ops.

#include "ops/reductions/weighting.h"

#include <algorithm>

#include "core/fail.h"
#include "ndfold/elementwise.h"
#include "ndfold/paired.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"
#include "ops/derivatives/tools.h"

namespace ndfold {
namespace {

Outputs define_vecdot(Inputs inputs, const Attributes& attributes) {
  if (attributes.axis.list().size() != 1) fail(ErrorKind::kType, "axis must be one integer");
  if (inputs[0].ndim() == 0 || inputs[1].ndim() == 0)
    fail(ErrorKind::kValue, "an input is a scalar, not a vector");
  const Tensor a = moveaxis(inputs[0], attributes.axis, -1);
  const Tensor b = moveaxis(inputs[1], attributes.axis, -1);
  if (a.shape().back() != b.shape().back()) {
    fail(ErrorKind::kValue, "the vectors have different lengths, ", a.shape().back(), " and ",
         b.shape().back());
  }
  const Tensor products =
      call(find_op("sum_of_products"), {a, b},
           {.axis = -1, .dtype = attributes.dtype, .round_to = attributes.round_to});
  return {attributes.keepdims ? expand_dims(products, attributes.axis) : products};
}

// Of {x}, {x, weights} or {x, weights, where}.
template <Skip kSkip>
Outputs define_average(Inputs inputs, const Attributes& attributes) {
  const Tensor& x = inputs[0];
  const Attributes shared{.axis = attributes.axis,
                          .keepdims = attributes.keepdims,
                          .round_to = attributes.round_to,
                          .skip = kSkip,
                          .where_inverted = attributes.where_inverted,
                          .allows_zero_total = attributes.allows_zero_total};
  const bool is_weighted = inputs.size() > 1;
  const Tensor weights =
      is_weighted ? place_weights(inputs[1], x, attributes.axis) : Tensor::weak(1);
  Outputs operands{x};
  if (is_weighted) operands.push_back(weights);
  if (inputs.size() > 2) operands.push_back(inputs[2]);
  Outputs outputs = apply(find_op(is_weighted ? "weighted_mean" : "mean"), operands, shared);
  if (!attributes.with_total) return outputs;

  const Tensor spread = broadcast_to(weights, x.shape());
  const Attributes summing{.axis = attributes.axis,
                           .keepdims = attributes.keepdims,
                           .round_to = real_dtype(outputs[0].dtype())};
  ReducedAxes slices(x.shape(), attributes.axis);
  if (inputs.size() > 2) slices.keep_only(inputs[2], attributes.where_inverted);
  slices.skip(x, kSkip);
  const Tensor total = slices.kept().defined()
                           ? call(find_op("sum"), {spread, slices.kept()}, summing)
                           : call(find_op("sum"), {spread}, summing);
  outputs.push_back(astype(total, outputs[0].dtype()));
  return outputs;
}

constexpr CompositeOp kVecdot{"vecdot", {2}, define_vecdot};
constexpr CompositeOp kAverage{"average", {1, 3}, define_average<Skip::kNothing>};
constexpr CompositeOp kNanAverage{"nanaverage", {1, 3}, define_average<Skip::kNan>};

}  // namespace

bool lie_along_axes(const Tensor& weights, const Tensor& x, const Axes& axes) {
  resolve_axes(axes, x.ndim());
  Shape along;
  for (const std::int64_t axis : axes.list())
    along.push_back(x.shape()[resolve_axis(axis, x.ndim())]);
  if (!along.empty() && weights.shape() != x.shape() && weights.shape() == along) return true;
  broadcast_strides(weights, x.shape(), "weights");
  return false;
}

Tensor place_weights(const Tensor& weights, const Tensor& x, const Axes& axes) {
  if (!lie_along_axes(weights, x, axes)) return weights;
  Shape along = weights.shape();
  Dims leading;
  while (leading.size() < along.size())
    leading.push_back(static_cast<std::int64_t>(leading.size()));
  while (along.size() < x.shape().size()) along.push_back(1);
  return moveaxis(reshape(weights, along), Axes(leading), axes);
}

void check_weights_are_taken(const Declarations& rows, bool has_weights) {
  const auto* weighted = std::ranges::find_if(
      rows, [](const StatisticDeclaration* row) { return row->statistic.takes_pairs(); });
  if (weighted != rows.end() && !has_weights) {
    fail(ErrorKind::kValue, "'", (*weighted)->name, "' needs weights");
  }
  if (weighted == rows.end() && has_weights) {
    fail(ErrorKind::kValue,
         "only 'average', 'weighted_sum', 'weighted_var', 'weighted_std' and their nan forms take "
         "weights, and none was asked for");
  }
}

void list_weighting(std::vector<const Op*>& ops) {
  ops.insert(ops.end(), {&kVecdot, &kAverage, &kNanAverage});
}

Tensor vecdot(const Tensor& a, const Tensor& b, std::int64_t axis) {
  return call(kVecdot, {a, b}, {.axis = axis});
}

Tensor average(const Tensor& x, const Tensor& weights, const PairOptions& options) {
  return call(kAverage, {x, weights}, {.axis = options.axis, .keepdims = options.keepdims});
}

Tensor nanaverage(const Tensor& x, const Tensor& weights, const PairOptions& options) {
  return call(kNanAverage, {x, weights}, {.axis = options.axis, .keepdims = options.keepdims});
}

}  // namespace ndfold
