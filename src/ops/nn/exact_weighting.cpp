#include "ops/nn/exact_weighting.h"

#include <algorithm>
#include <cmath>

#include "core/float_format.h"
#include "ndfold/creation.h"
#include "ndfold/elementwise.h"
#include "ndfold/joining.h"
#include "ndfold/linalg.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/core/packed.h"
#include "softmax/stage.h"

namespace ndfold {
namespace {

// The terms of some rows' losses, in float64 on the CPU. The other two tensors broadcast to them.
struct UnweightedLosses {
  Tensor terms;
  Tensor weights;
  // Bool: the weights whose sum divides a mean. If undefined, the number of rows does.
  Tensor counted;
  int axis;  // The terms of one row lie along it.
};

struct WeightedShare {
  double fraction = 0;
  int exponent = 0;
};

// The sum of w x over that of |w|. Unlike the first sum it cannot overflow, and with x lifted to
// the top of the range it does not underflow.
WeightedShare weighted_share(const Tensor& x, const Tensor& weights) {
  const auto peak = linalg::vector_norm(x, kInfinity).item<double>();
  const int lift = std::clamp(1022 - exponent_of(peak), 0, 1022);
  const Tensor share =
      call(find_op("weighted_mean"), {x * sign(weights) * power_of_two(lift), abs(weights)},
           {.allows_zero_total = true});
  WeightedShare split;
  split.fraction = std::frexp(share.item<double>(), &split.exponent);
  split.exponent = std::isfinite(split.fraction) ? split.exponent - lift : 0;
  return split;
}

// A weight of zero adds nothing, whatever its term.
Tensor weigh_exactly(const UnweightedLosses& losses, LossReduction reduction) {
  const Tensor& weights = losses.weights;
  const Tensor terms = where(weights != 0, losses.terms, 0);
  const auto weighted_sum = [&](const Tensor& x, const Axes& axes = {}) {
    return call(find_op("sum_of_products"), {x, weights}, {.axis = axes});
  };
  if (reduction == LossReduction::kNone) return weighted_sum(terms, losses.axis);
  if (reduction == LossReduction::kSum) return weighted_sum(terms);
  if (!losses.counted.defined()) {
    const std::int64_t rows = terms.size() / terms.shape()[resolve_axis(losses.axis, terms.ndim())];
    const Tensor total = weighted_sum(terms);
    return isinf(total).item<bool>() ? weighted_sum(terms / rows) : total / rows;
  }

  const Tensor counted = astype(broadcast_to(losses.counted, terms.shape()), DType::kFloat64);
  if (weighted_sum(counted).item<double>() == 0) return full({}, kNan);
  const WeightedShare total = weighted_share(terms, weights);
  const WeightedShare divisor = weighted_share(counted, weights);
  const double loss =
      std::ldexp(total.fraction / divisor.fraction, total.exponent - divisor.exponent);
  return full({}, with_plain_nan(loss));
}

// The halved loss of every class of every row, times its smoothed probability.
UnweightedLosses terms_of_all_classes(const LossProblem& problem, const LogSums& sums,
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

}  // namespace

bool has_extreme_weights(const LossProblem& problem) {
  if (problem.weight == nullptr || problem.logits.size() == 0) return false;
  if (problem.weight->dtype() != DType::kFloat64 && problem.result != DType::kFloat64) return false;
  const Tensor weights = astype(problem.weight->to(Device::cpu()), DType::kFloat64);
  return std::ranges::any_of(elements_of<double>(weights), [](double weight) {
    return weight != 0 && (std::abs(weight) < 0x1p-64 || std::abs(weight) > 0x1p64);
  });
}

bool is_doubtful(const LossProblem& problem, const Tensor& loss) {
  if (problem.weight == nullptr || problem.result != DType::kFloat64) return false;
  if (loss.ndim() > 0 || problem.logits.size() == 0) return false;
  const double size = std::abs(loss.item<double>());
  return size < 0x1p-800 || size == kInfinity;
}

Tensor half_loss_with_exact_weights(const LossProblem& given, LossReduction reduction) {
  LossProblem problem = given;
  problem.weight = nullptr;
  problem.result = DType::kFloat64;
  const Tensor weights = astype(*given.weight, DType::kFloat64);
  const LogSums sums = log_sums(problem);
  if (!problem.is_soft()) {
    const auto [halves, counts] = losses_by_index(problem, sums);
    if (problem.smoothing == 0) {
      const Tensor own = where(counts, take(weights, problem.target, 0, OutOfBounds::kClip), 0.0);
      const UnweightedLosses of_rows{expand_dims(halves, -1), expand_dims(own, -1),
                                     Tensor::weak(true), -1};
      return weigh_exactly(of_rows, reduction);
    }
  }
  return weigh_exactly(terms_of_all_classes(problem, sums, weights), reduction);
}

}  // namespace ndfold
