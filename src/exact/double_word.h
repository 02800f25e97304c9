#pragma once

// Arithmetic on sums of two float64, alone or in vectors. An operation errs by under 2^-74 of its
// operands, or of their product or quotient, unless that is below 2^-940. It uses no fused
// multiply-add, so every instruction set gives the same bits.

#include "exact/error_free.h"
#include "exact/lanes.h"

namespace ndfold {

// `low` may grow to some ulps of `high`, which costs less than keeping it below one.
template <class V>
struct DoubleWord {
  V high;
  V low = {};

  friend NDFOLD_INLINE DoubleWord operator-(DoubleWord a) { return {-a.high, -a.low}; }
  friend NDFOLD_INLINE DoubleWord operator-(DoubleWord a, DoubleWord b) { return a + -b; }

  friend NDFOLD_INLINE DoubleWord operator+(DoubleWord a, DoubleWord b) {
    const Split<V> sum = two_sum(a.high, b.high);
    return {sum.rounded, sum.error + (a.low + b.low)};
  }

  // The upper parts have 26 bits and the rest 27, so only the last and least product rounds.
  friend NDFOLD_INLINE DoubleWord operator*(DoubleWord a, DoubleWord b) {
    const V product = a.high * b.high;
    const V a_upper = upper_part(a.high);
    const V b_upper = upper_part(b.high);
    const V error = (a_upper * b_upper - product) + a_upper * (b.high - b_upper);
    return {product, error + (((a.high - a_upper) + a.low) * b.high + a.high * b.low)};
  }

  friend NDFOLD_INLINE DoubleWord operator/(DoubleWord a, DoubleWord b) {
    const V inverse = 1 / (b.high + b.low);
    const V quotient = (a.high + a.low) * inverse;
    const DoubleWord back = b * DoubleWord{quotient};
    return {quotient, ((a.high - back.high) + (a.low - back.low)) * inverse};
  }

 private:
  static NDFOLD_INLINE V upper_part(V x) {
    return reinterpret<V>(bits(x) & -(std::int64_t{1} << 27));
  }
};

}  // namespace ndfold
