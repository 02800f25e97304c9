#include "ops/nn/exact_weighting.h"

#include <algorithm>
#include <cmath>

#include "core/float_format.h"
#include "ndfold/creation.h"
#include "ndfold/elementwise.h"
#include "ndfold/linalg.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "softmax/stage.h"

namespace ndfold {
namespace {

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

}  // namespace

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

}  // namespace ndfold
