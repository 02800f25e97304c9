// A row's loss is the sum of w t (-log p), where class indices stand for a t of ones and zeros.
// Smoothing replaces t by (1 - e) t + e / classes. See Note [Derivatives].

#include "ops/derivatives/losses.h"

#include "ndfold/elementwise.h"
#include "ndfold/joining.h"
#include "ndfold/reductions.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"
#include "ops/derivatives/tools.h"

namespace ndfold {
namespace {

// True at each row's class, if the row counts.
Tensor one_hot(const Tensor& given, const Tensor& counts, const Shape& shape_of_row) {
  // Taking refuses a class out of range, also where the loss itself is never computed.
  const std::int64_t count = size_of(shape_of_row);
  const Tensor classes =
      take(positions_in({count}),
           where(counts, where(given < 0, count, astype(given, DType::kInt64)), 0));
  return (classes == positions_in(shape_of_row)) & counts;
}

}  // namespace

Tensor cross_entropy_gradient(const Backward& call, int axis) {
  const Attributes& attributes = call.attributes;
  const Tensor logits = cast_input(call);
  const ReducedAxes rows(logits.shape(), AxisSet{1} << axis);
  const bool is_soft = is_floating(call.inputs[1].dtype());
  const bool is_mean = attributes.reduction == LossReduction::kMean;
  const double smoothing = attributes.label_smoothing;
  const double even_share = smoothing / static_cast<double>(logits.shape()[axis]);

  Tensor target = call.inputs[1];
  Tensor is_kept = Tensor::weak(true);
  if (!is_soft) {
    const Tensor given = rows.aligned(target);
    is_kept = given != attributes.ignore_index;
    target = one_hot(given, is_kept, rows.shape_of_one());
  }

  const Tensor given_weight = call.inputs.size() > 2
                                  ? widened(reshape(call.inputs[2], rows.shape_of_one()))
                                  : widened(Tensor::weak(1));
  const Tensor weighted = given_weight * target;
  const Tensor row_weight = rows.reduce("sum", weighted);
  Tensor gradient = widened(call.gradient());
  if (attributes.reduction == LossReduction::kNone) gradient = rows.aligned(gradient);
  if (is_mean) gradient = gradient / row_weight.size();

  // Only the ratios of the weights count in a mean by class index, so they are taken first.
  const bool is_relative = is_mean && !is_soft;
  const Tensor scale = is_relative ? scale_for(abs(mean(row_weight))) : Tensor();
  const Tensor inverse = is_relative ? 1 / mean(row_weight * scale) : Tensor();
  const auto relative = [&](const Tensor& x) { return is_relative ? x * scale * inverse : x; };
  const Tensor weight = relative(given_weight);

  if (call.input == 0) {
    // A row that does not count may hold anything.
    const Tensor counts = smoothing == 0 ? any(weighted != 0, {.axis = axis, .keepdims = true})
                                         : is_kept & any(given_weight != 0);
    const Tensor shares = rows.reduce("softmax", where(counts, logits, 0));
    // A class index's share less 1 would cancel. It is what the others have.
    Tensor slope = is_soft
                       ? gradient * (shares * row_weight - weighted)
                       : gradient * relative(row_weight) *
                             where(target, -rows.reduce("sum", where(target, 0, shares)), shares);
    if (smoothing > 0) {
      slope = slope * (1 - smoothing) +
              gradient * (shares * (mean(weight) * smoothing) - weight * even_share);
    }
    return where(counts, slope, 0);
  }
  const Tensor surprise = -rows.reduce("log_softmax", logits);
  if (call.input == 1) {
    return gradient * (1 - smoothing) * weight * where(weight == 0, 0, surprise);
  }
  const Tensor smoothed =
      smoothing == 0 ? target : where(is_kept, widened(target) * (1 - smoothing) + even_share, 0);
  Tensor by_weight = smoothed * where(smoothed == 0, 0, surprise);
  if (is_relative) {
    const Tensor loss = mean(rows.reduce("sum", where(smoothed == 0, 0, weight) * by_weight));
    by_weight = by_weight - target * loss;
  }
  const ReducedAxes classes(logits.shape(), ~(AxisSet{1} << axis));
  return reshape(relative(classes.reduce("sum", gradient * by_weight)), call.operand().shape());
}

}  // namespace ndfold
