// Cross-entropy. Each row's loss is halved, so that it cannot overflow, and stays in float64 until
// the result is rounded. It is a negated log-softmax, within 3 ulp of the larger of 1 and itself. A
// weight, the sum, the total weight and the quotient round once each, and a probability twice more.
// Smoothing rounds three times: 1 - e, its product with the plain loss, and the sum with the loss
// of the even target, whose probability e / classes takes the place of the first.

#include "ops/derivatives/losses.h"

#include <algorithm>

#include "cuda/backend.h"
#include "ndfold/creation.h"
#include "ndfold/reductions.h"
#include "ndfold/softmax.h"
#include "ndfold/views.h"
#include "ops/core/copy.h"
#include "ops/core/dimensions.h"
#include "ops/core/floating_result.h"
#include "ops/core/op_forms.h"
#include "ops/core/packed.h"
#include "ops/core/registry.h"
#include "ops/nn/exact_weighting.h"
#include "ops/nn/row_losses.h"
#include "softmax/loss.h"

namespace ndfold {
namespace {

enum Role : std::size_t { kLogits, kTarget, kWeight };

Tensor made_whole(Tensor halves) {
  if (!halves.device().is_cpu()) {
    cuda::make_losses_whole(halves);
  } else {
    for (double& half : elements_of<double>(halves)) half = whole_loss(half);
  }
  return halves;
}

Tensor whole_mean(const RowLosses& losses) {
  const Device device = losses.halves.device();
  if (device.is_cpu() && !losses.shares.weak_kind()) {
    Tensor total = sum(losses.halves);
    double& half = elements_of<double>(total)[0];
    const auto divisor = sum(losses.shares).item<double>();
    // Only an overflow needs the means.
    if (magnitude(half) < kInfinity && magnitude(divisor) < kInfinity) {
      half = whole_loss(mean_loss(half, divisor, 0, 0));
      return total;
    }
  }
  const Tensor share =
      losses.shares.weak_kind() ? full({}, losses.shares, {.device = device}) : losses.shares;
  const auto of_halves = describe(losses.halves, {"sum", "mean"});
  const auto of_shares = describe(broadcast_to(share, losses.halves.shape()), {"sum", "mean"});
  Tensor total = of_halves[0].second;
  const Tensor& mean = of_halves[1].second;
  const Tensor& divisor = of_shares[0].second;
  const Tensor& mean_share = of_shares[1].second;
  if (!device.is_cpu()) {
    cuda::make_mean_loss_whole(total, divisor, mean, mean_share);
  } else {
    elements_of<double>(total)[0] =
        whole_loss(mean_loss(elements_of<double>(total)[0], elements_of<double>(divisor)[0],
                             elements_of<double>(mean)[0], elements_of<double>(mean_share)[0]));
  }
  return total;
}

Tensor reduced(const RowLosses& losses, LossReduction reduction) {
  if (reduction == LossReduction::kMean) return whole_mean(losses);
  return made_whole(reduction == LossReduction::kSum ? sum(losses.halves) : losses.halves);
}

class CrossEntropy final : public KernelOp {
 public:
  constexpr CrossEntropy() : KernelOp("cross_entropy", {2, 3}) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    const LossProblem problem = problem_of(inputs, attributes);
    const Tensor& target = problem.target;
    const bool is_soft = problem.is_soft();
    if (!is_soft && !is_integer(target.dtype())) {
      fail(ErrorKind::kType, "target must hold class indices or probabilities, got ",
           target.dtype());
    }
    const Shape shape = is_soft ? problem.logits.shape() : problem.rows();
    if (target.shape() != shape) {
      fail(ErrorKind::kValue, "a target of ", is_soft ? "probabilities" : "class indices",
           " must have shape ", shape, ", got ", target.shape());
    }
    if (problem.weight != nullptr && problem.weight->shape() != Shape{problem.classes()}) {
      fail(ErrorKind::kValue, "weight has shape ", problem.weight->shape(), " but there are ",
           problem.classes(), " classes");
    }
    if (!(problem.smoothing >= 0 && problem.smoothing <= 1)) {
      fail(ErrorKind::kValue, "label_smoothing must lie in [0, 1], got ", problem.smoothing);
    }
    return {{attributes.reduction == LossReduction::kNone ? problem.rows() : Shape(),
             problem.result, problem.logits.device()}};
  }

  Tensor differentiate(const Backward& call) const override {
    return cross_entropy_gradient(call, problem_of(call.inputs, call.attributes).axis);
  }

 private:
  static LossProblem problem_of(Inputs inputs, const Attributes& attributes) {
    const Tensor& logits = inputs[kLogits];
    if (logits.ndim() == 0) fail(ErrorKind::kValue, "logits need an axis of classes");
    const std::int64_t axis =
        attributes.axis.is_all() ? std::min(logits.ndim() - 1, 1) : single_axis(attributes.axis);
    return {logits,
            inputs[kTarget],
            inputs.size() > kWeight ? &inputs[kWeight] : nullptr,
            resolve_axis(axis, logits.ndim()),
            cast_dtype(logits, attributes),
            floating_result(inputs, attributes),
            attributes.ignore_index,
            attributes.label_smoothing};
  }

  void run(Inputs inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const override {
    const LossProblem problem = problem_of(inputs, attributes);
    if (!has_extreme_weights(problem)) {
      const Tensor loss = reduced(losses_of(problem), attributes.reduction);
      if (!is_doubtful(problem, loss)) return copy_elements(loss, outputs[0]);
    }
    SmallVector<Tensor, 3> on_cpu;
    for (const Tensor& input : inputs) on_cpu.push_back(input.to(Device::cpu()));
    const Tensor loss = made_whole(
        half_loss_with_exact_weights(problem_of(on_cpu, attributes), attributes.reduction));
    copy_elements(loss.to(outputs[0].device()), outputs[0]);
  }
};

constexpr CrossEntropy kCrossEntropy;

Outputs per_row(Inputs inputs, const Attributes& given) {
  Attributes attributes = given;
  attributes.axis = -1;
  attributes.reduction = LossReduction::kNone;
  return apply(kCrossEntropy, inputs, attributes);
}

constexpr CompositeOp kCrossEntropyRows("cross_entropy_rows", {2, 3}, per_row);

Tensor call_loss(const Op& op, const Tensor& logits, const Tensor& target,
                 const CrossEntropyOptions& options) {
  const Attributes attributes{.axis = axis_or_all(options.axis),
                              .dtype = options.dtype,
                              .reduction = options.reduction,
                              .ignore_index = options.ignore_index,
                              .label_smoothing = options.label_smoothing};
  const Tensor* out = address_of(options.out);
  return options.weight ? call(op, {logits, target, *options.weight}, attributes, out)
                        : call(op, {logits, target}, attributes, out);
}

}  // namespace

void list_losses(std::vector<const Op*>& ops) {
  ops.insert(ops.end(), {&kCrossEntropy, &kCrossEntropyRows});
}

Tensor cross_entropy(const Tensor& logits, const Tensor& target,
                     const CrossEntropyOptions& options) {
  return call_loss(kCrossEntropy, logits, target, options);
}

Tensor cross_entropy_rows(const Tensor& logits, const Tensor& target,
                          const CrossEntropyOptions& options) {
  return call_loss(kCrossEntropyRows, logits, target, options);
}

}  // namespace ndfold
