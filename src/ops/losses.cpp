// Cross-entropy. Each row's loss is halved, so that it cannot overflow, and stays in float64 until
// the result is rounded. It is a negated log-softmax, within 3 ulp of the larger of 1 and itself. A
// weight, the sum, the total weight and the quotient round once each, and a probability twice more.

#include "ops/derivatives/losses.h"

#include <algorithm>
#include <cmath>

#include "cpu/slices.h"
#include "ndfold/elementwise.h"
#include "ndfold/joining.h"
#include "ndfold/reductions.h"
#include "ndfold/softmax.h"
#include "ndfold/views.h"
#include "ops/copy.h"
#include "ops/dimensions.h"
#include "ops/floating_result.h"
#include "ops/op_forms.h"
#include "ops/registry.h"

namespace ndfold {
namespace {

enum Role : std::size_t { kLogits, kTarget, kWeight };

// The halved and weighted losses, and each row's share of the divisor of their mean.
struct Losses {
  Tensor halves;
  Tensor shares;
};

struct Problem {
  const Tensor& logits;
  const Tensor& target;
  const Tensor* weight;
  int axis;
  DType cast;
  DType result;

  Shape rows() const { return reduced_shape(logits.shape(), AxisSet{1} << axis, false); }
  std::int64_t classes() const { return logits.shape()[axis]; }
  cpu::SliceJob job(SliceFunction function) const {
    return {function, logits, AxisSet{1} << axis, cast, result};
  }
};

Losses from_probabilities(const Problem& problem) {
  const Tensor halves = Tensor::empty(problem.rows(), DType::kFloat64);
  cpu::SliceJob job = problem.job(SliceFunction::kSoftTargetLoss);
  Tensor weights;
  if (problem.weight != nullptr) {
    Shape shape = Shape::filled(problem.logits.ndim(), 1);
    shape[problem.axis] = problem.classes();
    weights = broadcast_to(reshape(*problem.weight, shape), problem.logits.shape());
  }
  job.parameters = {&problem.target, weights.defined() ? &weights : nullptr};
  job.fallbacks = {1, 1};
  job.constants = {&halves};
  if (halves.size() > 0) cpu::sweep_slices(job);
  return {halves, Tensor::weak(1.0)};
}

void check_classes(const Tensor& target, const Tensor& counts, std::int64_t classes) {
  const Tensor is_wrong = counts & ((target < 0) | (target >= classes));
  if (!any(is_wrong).item<bool>()) return;
  const Scalar wrong = ravel(target).at({argmax(is_wrong).item<std::int64_t>()});
  const Phrase index = target.dtype() == DType::kUInt64 ? Phrase(wrong.as<std::uint64_t>())
                                                        : Phrase(wrong.as<std::int64_t>());
  fail(ErrorKind::kIndex, "class index ", index, " is out of range for ", classes, " classes");
}

Losses from_indices(const Problem& problem, std::int64_t ignored) {
  const Tensor counts = problem.target != ignored;
  check_classes(problem.target, counts, problem.classes());
  Tensor shares = astype(counts, DType::kFloat64);
  if (problem.logits.size() == 0) return {shares, shares};

  const Tensor tops = Tensor::empty(problem.rows(), DType::kFloat64);
  const Tensor logs = Tensor::empty(problem.rows(), DType::kFloat64);
  cpu::SliceJob job = problem.job(SliceFunction::kLogSumExp);
  job.constants = {nullptr, &tops, &logs};
  cpu::sweep_slices(job);

  if (problem.weight != nullptr) {
    const Tensor weights = astype(*problem.weight, DType::kFloat64);
    shares = where(counts, take(weights, problem.target, 0, OutOfBounds::kClip), 0.0);
  }
  Tensor picked = take_along_axis(problem.logits, expand_dims(problem.target, problem.axis),
                                  problem.axis, OutOfBounds::kClip);
  if (problem.cast != picked.dtype()) picked = astype(picked, problem.cast);
  const Tensor halves = astype(reshape(picked, problem.rows()), DType::kFloat64);

  const auto values = [](const Tensor& t) { return reinterpret_cast<double*>(t.mutable_data()); };
  const double* top = values(tops);
  const double* log = values(logs);
  const double* share = values(shares);
  double* half = values(halves);
  for (std::int64_t i = 0; i < halves.size(); ++i) {
    half[i] = share[i] == 0 ? 0 : share[i] * ((0.5 * top[i] - 0.5 * half[i]) + 0.5 * log[i]);
  }
  return {halves, shares};
}

// Where a sum overflows, the quotient of two means does not.
double mean_of(const Losses& losses) {
  const Tensor shares = broadcast_to(losses.shares, losses.halves.shape());
  const auto total = sum(losses.halves).item<double>();
  const auto divisor = sum(shares).item<double>();
  if (!std::isinf(total) && !std::isinf(divisor)) return total / divisor;
  return mean(losses.halves).item<double>() / mean(shares).item<double>();
}

class CrossEntropy final : public KernelOp {
 public:
  constexpr CrossEntropy() : KernelOp("cross_entropy", {2, 3}) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    const Problem problem = problem_of(inputs, attributes);
    const Tensor& target = problem.target;
    const bool is_soft = is_floating(target.dtype());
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
    return {{attributes.reduction == LossReduction::kNone ? problem.rows() : Shape(),
             problem.result, problem.logits.device()}};
  }

  Tensor differentiate(const Backward& call) const override {
    return cross_entropy_gradient(call, problem_of(call.inputs, call.attributes).axis);
  }

 private:
  static Problem problem_of(Inputs inputs, const Attributes& attributes) {
    const Tensor& logits = inputs[kLogits];
    if (logits.ndim() == 0) fail(ErrorKind::kValue, "logits need an axis of classes");
    const std::int64_t axis =
        attributes.axis.is_all() ? std::min(logits.ndim() - 1, 1) : single_axis(attributes.axis);
    return {logits,
            inputs[kTarget],
            inputs.size() > kWeight ? &inputs[kWeight] : nullptr,
            resolve_axis(axis, logits.ndim()),
            cast_dtype(logits, attributes),
            floating_result(inputs, attributes)};
  }

  void run(Inputs inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const override {
    require_cpu(inputs[kLogits]);
    const Problem problem = problem_of(inputs, attributes);
    const Losses losses = is_floating(problem.target.dtype())
                              ? from_probabilities(problem)
                              : from_indices(problem, attributes.ignore_index);
    Tensor result = losses.halves;
    if (attributes.reduction == LossReduction::kSum) result = sum(result);
    if (attributes.reduction == LossReduction::kMean) {
      result = astype(mean_of(losses), DType::kFloat64);
    }
    for (double& half :
         std::span(reinterpret_cast<double*>(result.mutable_data()), result.size())) {
      half = with_plain_nan(2 * half);
    }
    copy_elements(result, outputs[0]);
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
                              .ignore_index = options.ignore_index};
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
