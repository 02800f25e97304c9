#pragma once

#include "exact/lanes.h"

namespace ndfold {

// A rounded result and what the rounding left out: their sum is exact.
template <class V>
struct Split {
  V rounded;
  V error;
};

// Knuth's two-sum. Exact unless the sum overflows, in which case the error is NaN.
template <class V>
NDFOLD_INLINE Split<V> two_sum(V a, V b) {
  const V sum = a + b;
  const V b_share = sum - a;
  return {sum, (a - (sum - b_share)) + (b - b_share)};
}

// The same, with two of its six additions set aside.
template <class L>
NDFOLD_INLINE Split<typename L::F64> two_sum_aside(typename L::F64 a, typename L::F64 b) {
  const auto sum = a + b;
  const auto share = sum - a;
  return {sum, L::add_aside(a - (sum - share), L::add_aside(-share, b))};
}

// Exact if the product is finite, and is zero or above 2^-969.
template <class L>
NDFOLD_INLINE Split<typename L::F64> two_product(typename L::F64 a, typename L::F64 b) {
  const auto product = a * b;
  return {product, L::product_error(a, b, product)};
}

// target - a * b, where a is target / b or b = a is its square root, correctly rounded. Such a
// remainder is a float64, and both subtractions are exact, wherever two_product is.
template <class L>
NDFOLD_INLINE typename L::F64 remainder_of(typename L::F64 target, typename L::F64 a,
                                           typename L::F64 b) {
  const auto product = two_product<L>(a, b);
  return (target - product.rounded) - product.error;
}

}  // namespace ndfold
