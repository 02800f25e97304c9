#include "ops/nn/row_losses.h"

#include "core/fail.h"
#include "ndfold/creation.h"
#include "ndfold/elementwise.h"
#include "ndfold/joining.h"
#include "ndfold/reductions.h"
#include "ops/core/copy.h"
#include "ops/core/packed.h"
#include "softmax/loss.h"

namespace ndfold {
namespace {

// The halved loss of each row. The same sweeps can leave its `sums`.
Tensor from_probabilities(const LossProblem& problem, const Tensor& probabilities,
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

// `position` counts through the target, in row-major order.
[[noreturn]] void refuse_class(const LossProblem& problem, std::int64_t position) {
  const Scalar wrong = ravel(problem.target).at({position});
  const Phrase index = wrong.dtype() == DType::kUInt64 ? Phrase(wrong.as<std::uint64_t>())
                                                       : Phrase(wrong.as<std::int64_t>());
  fail(ErrorKind::kIndex, "class index ", index, " is out of range for ", problem.classes(),
       " classes");
}

Tensor packed_as(const Tensor& x, DType dtype) {
  Tensor packed = Tensor::empty(x.shape(), dtype);
  copy_elements(x, packed);
  return packed;
}

RowLosses from_indices_on_gpu(const LossProblem& problem, const LogSums& sums) {
  RowLosses losses{problem.per_row(), problem.per_row()};
  const Tensor is_wrong = problem.per_row(DType::kBool);
  cuda::class_losses({problem.logits, problem.axis, problem.cast, problem.target, problem.ignored,
                      problem.weight, sums.tops, sums.logs, losses.halves, losses.shares,
                      is_wrong});
  if (any(is_wrong).item<bool>()) refuse_class(problem, argmax(is_wrong).item<std::int64_t>());
  return losses;
}

// A loss is linear in its target, so the smoothed one is a blend of two. A GPU leaves the blending,
// which takes a few numbers for each row, to the CPU.
RowLosses smoothed_losses(const LossProblem& problem) {
  const Device device = problem.logits.device();
  const Tensor even_share =
      full({}, problem.smoothing / static_cast<double>(problem.classes())).to(device);
  const LogSums sums{problem.per_row(), problem.per_row()};
  Tensor even = from_probabilities(problem, broadcast_to(even_share, problem.logits.shape()), &sums)
                    .to(Device::cpu());
  RowLosses losses = problem.is_soft()
                         ? RowLosses{from_probabilities(problem, problem.target), Tensor::weak(1.0)}
                         : losses_by_index(problem, sums);
  if (!problem.is_soft())
    even = where(problem.target.to(Device::cpu()) != problem.ignored, even, 0);
  if (problem.smoothing < 1)
    even = losses.halves.to(Device::cpu()) * (1 - problem.smoothing) + even;
  losses.halves = even.to(device);
  return losses;
}

}  // namespace

LogSums log_sums(const LossProblem& problem) {
  LogSums sums{problem.per_row(), problem.per_row()};
  SweepJob job = problem.job(SweepFunction::kLogSumExp);
  job.constants = {nullptr, &sums.tops, &sums.logs};
  if (problem.logits.size() > 0) problem.sweep(job);
  return sums;
}

RowClasses classes_of(const LossProblem& problem) {
  RowClasses rows{packed_as(problem.target, DType::kInt64), problem.per_row()};
  const Tensor weights =
      problem.weight != nullptr ? packed_as(*problem.weight, DType::kFloat64) : Tensor();
  const double* const weight = weights.defined() ? elements_of<double>(weights).data() : nullptr;
  // The largest unsigned indices have wrapped, and must not pass for a negative one to ignore.
  const bool can_ignore = problem.ignored >= 0 || problem.target.dtype() != DType::kUInt64;
  const std::int64_t count = problem.classes();
  const std::span classes = elements_of<std::int64_t>(rows.classes);
  const std::span shares = elements_of<double>(rows.shares);
  for (std::int64_t i = 0; i < std::ssize(classes); ++i) {
    const bool is_ignored = can_ignore && classes[i] == problem.ignored;
    if (!is_ignored && (classes[i] < 0 || classes[i] >= count)) refuse_class(problem, i);
    shares[i] = is_ignored ? 0 : weight != nullptr ? weight[classes[i]] : 1;
    if (is_ignored) classes[i] = 0;
  }
  return rows;
}

RowLosses losses_by_index(const LossProblem& problem, const LogSums& sums) {
  if (!problem.is_on_cpu()) return from_indices_on_gpu(problem, sums);
  const auto [classes, shares] = classes_of(problem);
  if (problem.logits.size() == 0) return {shares, shares};

  Tensor picked = take_along_axis(problem.logits, expand_dims(classes, problem.axis), problem.axis,
                                  OutOfBounds::kClip);
  if (problem.cast != picked.dtype()) picked = astype(picked, problem.cast);
  const Tensor halves = packed_as(reshape(picked, problem.rows()), DType::kFloat64);

  const std::span top = elements_of<double>(sums.tops);
  const std::span log = elements_of<double>(sums.logs);
  const std::span share = elements_of<double>(shares);
  const std::span half = elements_of<double>(halves);
  for (std::int64_t i = 0; i < halves.size(); ++i) {
    half[i] = half_class_loss(top[i], log[i], half[i], share[i]);
  }
  return {halves, shares};
}

RowLosses losses_of(const LossProblem& problem) {
  if (problem.smoothing > 0 && problem.logits.size() > 0) return smoothed_losses(problem);
  if (!problem.is_soft()) return losses_by_index(problem, log_sums(problem));
  return {from_probabilities(problem, problem.target), Tensor::weak(1.0)};
}

}  // namespace ndfold
