// A row's loss is the sum of w t (-log p), where class indices stand for a t of ones and zeros.
// Smoothing replaces t by (1 - e) t + e / classes. See Note [Derivatives].

#include "ops/derivatives/losses.h"

#include "cpu/softmax/gradients.h"
#include "ndfold/elementwise.h"
#include "ndfold/joining.h"
#include "ndfold/reductions.h"
#include "ndfold/views.h"
#include "ops/core/copy.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/core/packed.h"
#include "ops/derivatives/rows.h"
#include "ops/derivatives/tools.h"
#include "ops/nn/row_losses.h"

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

Tensor gradient_from_ops(const Backward& call, int axis) {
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

// The gradient by the logits, for class indices and no smoothing. Its inputs are those of the loss,
// and then the cotangent.
class ClassLossBackward final : public DefinedOp {
 public:
  constexpr ClassLossBackward() : DefinedOp("cross_entropy_backward", {3, 4}) {}

  OutputSpecs infer(Inputs inputs, const Attributes& /*attributes*/) const override {
    return {inputs[0].spec()};
  }

  Outputs define(Inputs inputs, const Attributes& attributes) const override {
    const Backward call{inputs.first(inputs.size() - 1), attributes, {}, inputs.last(1), 0};
    return {gradient_from_ops(call, static_cast<int>(single_axis(attributes.axis)))};
  }

 private:
  void run(Inputs inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const override {
    const Tensor& logits = inputs[0];
    const LossProblem problem{logits,
                              inputs[1],
                              inputs.size() > 3 ? &inputs[2] : nullptr,
                              static_cast<int>(single_axis(attributes.axis)),
                              logits.dtype(),
                              logits.dtype(),
                              attributes.ignore_index,
                              0};
    const RowClasses rows = classes_of(problem);
    const bool is_mean = attributes.reduction == LossReduction::kMean;
    const double divisor = is_mean ? sum(rows.shares).item<double>() : 1;
    const Tensor factors = problem.per_row();
    copy_elements(broadcast_to(inputs.back(), factors.shape()), factors);

    const std::span classes = elements_of<std::int64_t>(rows.classes);
    const std::span share = elements_of<double>(rows.shares);
    const std::span factor = elements_of<double>(factors);
    for (std::size_t i = 0; i < factor.size(); ++i) {
      factor[i] *= share[i] / divisor;
      if (share[i] == 0) classes[i] = -1;  // Such a row may hold anything.
    }
    const std::int64_t length = problem.classes();
    cpu::class_loss_gradient({as_rows(logits, length), nullptr, as_rows(outputs[0], length)},
                             classes, factor);
  }
};

constexpr ClassLossBackward kClassLossBackward;

}  // namespace

Tensor cross_entropy_gradient(const Backward& call, int axis) {
  const Attributes& attributes = call.attributes;
  // A wide weight could lift what the kernel's exponentials take for zero.
  const bool has_kernel = call.input == 0 && !is_floating(call.inputs[1].dtype()) &&
                          attributes.label_smoothing == 0 &&
                          (call.inputs.size() < 3 || is_narrow_float(call.inputs[2].dtype())) &&
                          has_narrow_rows(call, AxisSet{1} << axis);
  if (!has_kernel) return gradient_from_ops(call, axis);
  SmallVector<Tensor, 4> operands(call.inputs.begin(), call.inputs.end());
  operands.push_back(call.gradient());
  return apply(kClassLossBackward, operands,
               {.axis = axis,
                .reduction = attributes.reduction,
                .ignore_index = attributes.ignore_index})[0];
}

}  // namespace ndfold
