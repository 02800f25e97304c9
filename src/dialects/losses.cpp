#include "dialects/losses.h"

#include <array>
#include <utility>

#include "core/fail.h"
#include "ndfold/elementwise.h"
#include "ndfold/joining.h"
#include "ndfold/promotion.h"
#include "ndfold/reductions.h"
#include "ndfold/views.h"
#include "ops/core/floating_result.h"
#include "ops/core/op_forms.h"

namespace ndfold::dialects {
namespace {

Tensor loss_with(const Tensor& target, Inputs inputs, Attributes attributes) {
  SmallVector<Tensor, 3> operands{inputs[0], target};
  if (inputs.size() > 2) operands.push_back(inputs[2]);
  const bool keeps_axis =
      std::exchange(attributes.keepdims, false) && attributes.reduction == LossReduction::kNone;
  const Tensor loss = apply(find_op("cross_entropy"), operands, attributes)[0];
  return keeps_axis ? expand_dims(loss, attributes.axis) : loss;
}

// The average of the weights with each row's target, before smoothing.
Tensor weights_of_rows(const Tensor& target, const Tensor& weights, const Attributes& attributes) {
  if (!is_floating(target.dtype())) return take(weights, target, 0, OutOfBounds::kClip);
  return call(find_op("vecdot"), {moveaxis(target, attributes.axis, -1), weights}, {.axis = -1});
}

Tensor loss_with_row_weights(const Tensor& target, Inputs inputs, const Attributes& attributes) {
  Attributes of_rows = attributes;
  of_rows.keepdims = false;
  of_rows.reduction = LossReduction::kNone;
  of_rows.round_to = DType::kFloat64;
  infer(find_op("cross_entropy"), std::array{inputs[0], target, inputs[2]}, of_rows);
  const Tensor losses = loss_with(target, inputs.first(2), of_rows);

  const double smoothing = attributes.label_smoothing;
  const Tensor of_classes = astype(inputs[2], DType::kFloat64);
  Tensor weights = weights_of_rows(target, of_classes, attributes) * (1 - smoothing) +
                   mean(of_classes) * smoothing;
  if (!is_floating(target.dtype())) weights = where(target != attributes.ignore_index, weights, 0);

  const Attributes rounding{.round_to = floating_result(inputs, attributes),
                            .allows_zero_total = true};
  if (attributes.reduction == LossReduction::kSum) {
    return call(find_op("sum_of_products"), {losses, weights}, rounding);
  }
  if (attributes.reduction == LossReduction::kMean) {
    return where(any(weights), call(find_op("weighted_mean"), {losses, weights}, rounding), 0);
  }
  const Tensor each = astype(losses * weights, floating_result(inputs, attributes));
  return attributes.keepdims ? expand_dims(each, attributes.axis) : each;
}

}  // namespace

Outputs cross_entropy_of_classes(Inputs inputs, const Attributes& attributes) {
  if (is_inexact(inputs[1].dtype())) {
    fail(ErrorKind::kValue, "the labels must be integer classes, got ", inputs[1].dtype());
  }
  // Paddle's smoothed loss keeps the axis of the classes, even if the labels lack it.
  const bool has_axis = attributes.keepdims && inputs[1].ndim() == inputs[0].ndim();
  const Tensor classes = has_axis ? squeeze(inputs[1], attributes.axis) : inputs[1];
  if (inputs.size() > 2 && attributes.label_smoothing != 0) {
    return {loss_with_row_weights(classes, inputs, attributes)};
  }
  if (attributes.reduction == LossReduction::kMean && attributes.ignore_index < 0 &&
      inputs.size() == 2) {
    Attributes of_rows = attributes;
    of_rows.reduction = LossReduction::kNone;
    return {mean(loss_with(classes, inputs, of_rows))};
  }
  const Tensor loss = loss_with(classes, inputs, attributes);
  if (attributes.reduction != LossReduction::kMean) return {loss};
  return {where(any(astype(classes, DType::kInt64) != attributes.ignore_index), loss, 0)};
}

Outputs cross_entropy_of_shares(Inputs inputs, const Attributes& attributes) {
  const Tensor shares =
      is_inexact(inputs[1].dtype()) ? inputs[1] : astype(inputs[1], inputs[0].dtype());
  return {inputs.size() > 2 ? loss_with_row_weights(shares, inputs, attributes)
                            : loss_with(shares, inputs, attributes)};
}

Outputs promoting_cross_entropy(Inputs inputs, const Attributes& given) {
  Attributes attributes = given;
  if (is_floating(inputs[1].dtype())) {
    attributes.round_to = result_type(floating_result(inputs, given), result_type(inputs));
  }
  return apply(find_op("cross_entropy"), inputs, attributes);
}

}  // namespace ndfold::dialects
