#pragma once

// The last steps of cross-entropy. Losses are halved, so that they cannot overflow.

#include "softmax/stage.h"

namespace ndfold {

// The loss of the class whose logit is `x`, in a row whose logsumexp is top + log.
template <class V>
NDFOLD_INLINE V half_class_loss(V top, V log, V x, V weight) {
  const V half = (0.5 * top - 0.5 * x) + 0.5 * log;
  return weight == 0 ? V{} : weight * half;
}

NDFOLD_INLINE double whole_loss(double half) { return with_plain_nan(2 * half); }

// Where a sum overflows, the quotient of two means does not. No weight gives no mean.
NDFOLD_INLINE double mean_loss(double total, double divisor, double mean, double mean_share) {
  const bool overflowed = magnitude(total) == kInfinity || magnitude(divisor) == kInfinity;
  return divisor == 0 ? kNan : overflowed ? mean / mean_share : total / divisor;
}

}  // namespace ndfold
