// Cross-entropy. Each row's loss is halved, so that it cannot overflow, and stays in float64 until
// the result is rounded. It is a negated log-softmax, within 3 ulp of the larger of 1 and itself. A
// weight, the sum, the total weight and the quotient round once each, and a probability twice more.
// Smoothing rounds three times: 1 - e, its product with the plain loss, and the sum with the loss
// of the even target, whose probability e / classes takes the place of the first.

#include "ops/derivatives/losses.h"

#include <algorithm>
#include <cmath>

#include "cpu/softmax/sweep.h"
#include "cuda/backend.h"
#include "ndfold/creation.h"
#include "ndfold/elementwise.h"
#include "ndfold/joining.h"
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
#include "softmax/loss.h"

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
  std::int64_t ignored;
  double smoothing;

  bool is_soft() const { return is_floating(target.dtype()); }
  Shape rows() const { return reduced_shape(logits.shape(), AxisSet{1} << axis, false); }
  std::int64_t classes() const { return logits.shape()[axis]; }
  SweepJob job(SweepFunction function) const {
    return {function, logits, AxisSet{1} << axis, cast, result};
  }
  bool is_on_cpu() const { return logits.device().is_cpu(); }
  void sweep(const SweepJob& job) const {
    is_on_cpu() ? cpu::sweep_slices(job) : cuda::sweep_slices(job);
  }
  Tensor per_row(DType dtype = DType::kFloat64) const {
    return Tensor::empty(rows(), dtype, logits.device());
  }
  // A vector with one element for each class, in line with the logits.
  Tensor along_classes(const Tensor& vector) const {
    Shape shape = Shape::filled(logits.ndim(), 1);
    shape[axis] = classes();
    return reshape(vector, shape);
  }
};

double* values(const Tensor& packed) { return elements_of<double>(packed).data(); }

// Each row's logsumexp, as its top and the log of the rest.
struct LogSums {
  Tensor tops;
  Tensor logs;
};

LogSums log_sums(const Problem& problem) {
  LogSums sums{problem.per_row(), problem.per_row()};
  SweepJob job = problem.job(SweepFunction::kLogSumExp);
  job.constants = {nullptr, &sums.tops, &sums.logs};
  if (problem.logits.size() > 0) problem.sweep(job);
  return sums;
}

// The halved loss of each row. The same sweeps can leave its `sums`.
Tensor from_probabilities(const Problem& problem, const Tensor& probabilities,
                          const LogSums* sums = nullptr) {
  Tensor halves = problem.per_row();
  SweepJob job = problem.job(SweepFunction::kSoftTargetLoss);
  Tensor weights;
  if (problem.weight != nullptr) {
    weights = broadcast_to(problem.along_classes(*problem.weight), problem.logits.shape());
  }
  job.parameters = {&probabilities, weights.defined() ? &weights : nullptr};
  job.fallbacks = {1, 1};
  job.constants = {&halves};
  if (sums != nullptr) job.constants = {&halves, &sums->tops, &sums->logs};
  if (halves.size() > 0) problem.sweep(job);
  return halves;
}

void check_classes(const Problem& problem, const Tensor& is_wrong) {
  if (!any(is_wrong).item<bool>()) return;
  const Tensor& target = problem.target;
  const Scalar wrong = ravel(target).at({argmax(is_wrong).item<std::int64_t>()});
  const Phrase index = target.dtype() == DType::kUInt64 ? Phrase(wrong.as<std::uint64_t>())
                                                        : Phrase(wrong.as<std::int64_t>());
  fail(ErrorKind::kIndex, "class index ", index, " is out of range for ", problem.classes(),
       " classes");
}

Losses from_indices_on_gpu(const Problem& problem, const LogSums& sums) {
  Losses losses{problem.per_row(), problem.per_row()};
  const Tensor is_wrong = problem.per_row(DType::kBool);
  cuda::class_losses({problem.logits, problem.axis, problem.cast, problem.target, problem.ignored,
                      problem.weight, sums.tops, sums.logs, losses.halves, losses.shares,
                      is_wrong});
  check_classes(problem, is_wrong);
  return losses;
}

Losses from_indices(const Problem& problem, const LogSums& sums) {
  if (!problem.is_on_cpu()) return from_indices_on_gpu(problem, sums);
  const Tensor& target = problem.target;
  const Tensor counts = target != problem.ignored;
  check_classes(problem, counts & ((target < 0) | (target >= problem.classes())));
  Tensor shares = astype(counts, DType::kFloat64);
  if (problem.logits.size() == 0) return {shares, shares};

  if (problem.weight != nullptr) {
    const Tensor weights = astype(*problem.weight, DType::kFloat64);
    shares = where(counts, take(weights, target, 0, OutOfBounds::kClip), 0.0);
  }
  Tensor picked = take_along_axis(problem.logits, expand_dims(target, problem.axis), problem.axis,
                                  OutOfBounds::kClip);
  if (problem.cast != picked.dtype()) picked = astype(picked, problem.cast);
  const Tensor halves = astype(reshape(picked, problem.rows()), DType::kFloat64);

  const double* top = values(sums.tops);
  const double* log = values(sums.logs);
  const double* share = values(shares);
  double* half = values(halves);
  for (std::int64_t i = 0; i < halves.size(); ++i) {
    half[i] = half_class_loss(top[i], log[i], half[i], share[i]);
  }
  return {halves, shares};
}

// A loss is linear in its target, so the smoothed one is a blend of two. A GPU leaves the blending,
// which takes a few numbers for each row, to the CPU.
Losses smoothed_losses(const Problem& problem) {
  const Device device = problem.logits.device();
  const Tensor even_share =
      full({}, problem.smoothing / static_cast<double>(problem.classes())).to(device);
  const LogSums sums{problem.per_row(), problem.per_row()};
  Tensor even = from_probabilities(problem, broadcast_to(even_share, problem.logits.shape()), &sums)
                    .to(Device::cpu());
  Losses losses = problem.is_soft()
                      ? Losses{from_probabilities(problem, problem.target), Tensor::weak(1.0)}
                      : from_indices(problem, sums);
  if (!problem.is_soft())
    even = where(problem.target.to(Device::cpu()) != problem.ignored, even, 0);
  if (problem.smoothing < 1)
    even = losses.halves.to(Device::cpu()) * (1 - problem.smoothing) + even;
  losses.halves = even.to(device);
  return losses;
}

Losses losses_of(const Problem& problem) {
  if (problem.smoothing > 0 && problem.logits.size() > 0) return smoothed_losses(problem);
  if (!problem.is_soft()) return from_indices(problem, log_sums(problem));
  return {from_probabilities(problem, problem.target), Tensor::weak(1.0)};
}

Tensor made_whole(Tensor halves) {
  if (!halves.device().is_cpu()) {
    cuda::make_losses_whole(halves);
  } else {
    for (double& half : std::span(values(halves), halves.size())) half = whole_loss(half);
  }
  return halves;
}

Tensor whole_mean(const Losses& losses) {
  const Device device = losses.halves.device();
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
    *values(total) =
        whole_loss(mean_loss(*values(total), *values(divisor), *values(mean), *values(mean_share)));
  }
  return total;
}

Tensor reduced(const Losses& losses, LossReduction reduction) {
  if (reduction == LossReduction::kMean) return whole_mean(losses);
  return made_whole(reduction == LossReduction::kSum ? sum(losses.halves) : losses.halves);
}

// Products with such weights could leave the range, or bring to light the terms below 2^-500 that
// narrow sweeps do not tell apart. Narrow weights can do neither to a narrow result.
bool has_extreme_weights(const Problem& problem) {
  if (problem.weight == nullptr || problem.logits.size() == 0) return false;
  if (problem.weight->dtype() != DType::kFloat64 && problem.result != DType::kFloat64) return false;
  const Tensor weights = astype(problem.weight->to(Device::cpu()), DType::kFloat64);
  return std::ranges::any_of(elements_of<double>(weights), [](double weight) {
    return weight != 0 && (std::abs(weight) < 0x1p-64 || std::abs(weight) > 0x1p64);
  });
}

// Whether the products in a sum or a mean may have left the range, though the weights are moderate.
bool is_doubtful(const Problem& problem, const Tensor& loss) {
  if (problem.weight == nullptr || problem.result != DType::kFloat64) return false;
  if (loss.ndim() > 0 || problem.logits.size() == 0) return false;
  const double size = std::abs(loss.item<double>());
  return size < 0x1p-800 || size == kInfinity;
}

// The halved loss of every class of every row, times its smoothed probability.
UnweightedLosses terms_of_all_classes(const Problem& problem, const LogSums& sums,
                                      const Tensor& weights) {
  const int axis = problem.axis;
  const Tensor logits = astype(astype(problem.logits, problem.cast), DType::kFloat64);
  const Tensor halves =
      (0.5 * expand_dims(sums.tops, axis) - 0.5 * logits) + 0.5 * expand_dims(sums.logs, axis);
  Tensor given = problem.target;
  Tensor counts = Tensor::weak(true);
  if (!problem.is_soft()) {
    const Tensor classes = expand_dims(problem.target, axis);
    counts = classes != problem.ignored;
    given = counts & (classes == problem.along_classes(arange(0, problem.classes())));
  }
  const double even_share = problem.smoothing / static_cast<double>(problem.classes());
  const Tensor smoothed = astype(given, DType::kFloat64) * (1 - problem.smoothing) + even_share;
  return {where(counts & (smoothed != 0), smoothed * halves, 0), problem.along_classes(weights),
          problem.is_soft() ? Tensor() : given, axis};
}

// Slower, and only on the CPU.
Tensor with_exact_weights(const Problem& given, LossReduction reduction) {
  Problem problem = given;
  problem.weight = nullptr;
  problem.result = DType::kFloat64;
  const Tensor weights = astype(*given.weight, DType::kFloat64);
  const LogSums sums = log_sums(problem);
  if (!problem.is_soft()) {
    const auto [halves, counts] = from_indices(problem, sums);
    if (problem.smoothing == 0) {
      const Tensor own = where(counts, take(weights, problem.target, 0, OutOfBounds::kClip), 0.0);
      const UnweightedLosses of_rows{expand_dims(halves, -1), expand_dims(own, -1),
                                     Tensor::weak(true), -1};
      return made_whole(weigh_exactly(of_rows, reduction));
    }
  }
  return made_whole(weigh_exactly(terms_of_all_classes(problem, sums, weights), reduction));
}

class CrossEntropy final : public KernelOp {
 public:
  constexpr CrossEntropy() : KernelOp("cross_entropy", {2, 3}) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    const Problem problem = problem_of(inputs, attributes);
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
            floating_result(inputs, attributes),
            attributes.ignore_index,
            attributes.label_smoothing};
  }

  void run(Inputs inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const override {
    const Problem problem = problem_of(inputs, attributes);
    if (!has_extreme_weights(problem)) {
      const Tensor loss = reduced(losses_of(problem), attributes.reduction);
      if (!is_doubtful(problem, loss)) return copy_elements(loss, outputs[0]);
    }
    SmallVector<Tensor, 3> on_cpu;
    for (const Tensor& input : inputs) on_cpu.push_back(input.to(Device::cpu()));
    const Tensor loss = with_exact_weights(problem_of(on_cpu, attributes), attributes.reduction);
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
