#pragma once

// exp and log within 1 ulp, for float or double, alone or in vectors. They use no fused
// multiply-add and no table, so every instruction set and device gives the same bits.
//
// Below, u is half the gap above 1: an ulp of the results in [1/2, 1).

#include <type_traits>

#include "exact/error_free.h"
#include "exact/lanes.h"

namespace ndfold {

template <class T>
struct ExpLogFormat;

// The high part of ln 2 ends in enough zeros that its product with any exponent is exact.
template <>
struct ExpLogFormat<double> {
  static constexpr int kFractionBits = 52;
  static constexpr int kBias = 1023;
  static constexpr double kLn2High = 0x1.62e42fefa4p-1;
  static constexpr double kLn2Low = -0x1.8432a1b0e2634p-43;
  static constexpr double kVanishesBelow = -745.2;
  static constexpr double kOverflowsAbove = 710;
  static constexpr int kExpDegree = 13;
  static constexpr int kLogTerms = 10;
};

template <>
struct ExpLogFormat<float> {
  static constexpr int kFractionBits = 23;
  static constexpr int kBias = 127;
  static constexpr float kLn2High = 0x1.62e4p-1F;
  static constexpr float kLn2Low = 0x1.7f7d1cp-20F;
  static constexpr float kVanishesBelow = -104;
  static constexpr float kOverflowsAbove = 89;
  static constexpr int kExpDegree = 7;
  static constexpr int kLogTerms = 4;
};

template <class V>
struct LaneType {
  using Type = V;
};

template <class V>
requires(!std::is_arithmetic_v<V>) struct LaneType<V> {
  using Type = std::remove_cvref_t<decltype(V{}[0])>;
};

template <class V>
using LaneOf = typename LaneType<V>::Type;

template <int kN>
inline constexpr double kFactorial = kN* kFactorial<kN - 1>;
template <>
inline constexpr double kFactorial<0> = 1;

// The sum of r^(n - kFirst) / n! for n from kFirst to kLast.
template <int kFirst, int kLast, class V>
NDFOLD_INLINE V exp_series(V r) {
  constexpr auto kCoefficient = static_cast<LaneOf<V>>(1 / kFactorial<kFirst>);
  if constexpr (kFirst == kLast) {
    return splat<V>(kCoefficient);
  } else {
    return kCoefficient + r * exp_series<kFirst + 1, kLast>(r);
  }
}

// The sum of 2 z^(n - kFirst) / (2n + 1) for n from kFirst to kLast.
template <int kFirst, int kLast, class V>
NDFOLD_INLINE V atanh_series(V z) {
  constexpr auto kCoefficient = static_cast<LaneOf<V>>(2.0 / (2 * kFirst + 1));
  if constexpr (kFirst == kLast) {
    return splat<V>(kCoefficient);
  } else {
    return kCoefficient + z * atanh_series<kFirst + 1, kLast>(z);
  }
}

// With x = k ln 2 + r and |r| <= 0.347, exp(x) = 2^k (1 + r + t), where t = r^2 (1/2 + r/6 + ...).
// `high` and the split of 1 + high are exact, so only t is in error before the last addition. It is
// worst at r = -0.347, where t = 0.054: 0.07u from rounding r, 0.15u from the products, 0.09u from
// the terms left out and 0.06u from two additions. With the last rounding that makes 0.87 ulp. A
// subnormal result rounds again at twice the step or more: 0.87 / 2 + 0.5.
//
// The argument is x + tail, where `tail` is what rounding x left out.
template <class V>
NDFOLD_INLINE V exponential(V x, V tail) {
  using T = LaneOf<V>;
  using Format = ExpLogFormat<T>;
  // Adding this rounds to an integer, which then stands in the low bits.
  constexpr T kRounder = static_cast<T>(std::int64_t{3} << (Format::kFractionBits - 1));

  // Underflow is slow on many processors, so lanes that will be zero compute exp(0).
  const auto is_live = x >= Format::kVanishesBelow;
  const V bounded = is_live ? smaller(x, splat<V>(Format::kOverflowsAbove)) : V{};
  const V k_in_bits = bounded * static_cast<T>(0x1.71547652b82fep0) + kRounder;
  const V k = k_in_bits - kRounder;
  const V high = bounded - k * Format::kLn2High;
  const V low = k * Format::kLn2Low - tail;
  const V r = high - low;
  const V t = r * r * exp_series<2, Format::kExpDegree>(r) - low;
  const V sum = 1 + high;
  const V unscaled = sum + (((1 - sum) + high) + t);

  // 2^k itself may be out of range. Its two halves are not, and the first goes into the exponent.
  const auto whole = bits(k_in_bits);
  const auto half = bits(k * static_cast<T>(0.5) + kRounder);
  const V result = reinterpret<V>(bits(unscaled) + (half << Format::kFractionBits)) *
                   reinterpret<V>((whole - half + Format::kBias) << Format::kFractionBits);
  return is_live ? result : is_nan(x) ? splat<V>(static_cast<T>(kNan)) : V{};
}

template <class V>
NDFOLD_INLINE V exponential(V x) {
  return exponential(x, V{});
}

// kShortExponentialScale exp(x) for x <= 0, in float64 lanes, for a result that is rounded to
// float32. Its relative error is below 2^-28.9: that of the minimax polynomial for 2^f on [-1/2,
// 1/2]. Made monic, whence the scale, and in Knuth's adapted form, that takes three products. NaN
// and what lies below 2^-500 count as 2^-500, so that nothing underflows.
inline constexpr double kShortExponentialScale = 0x1.9746f94e75a60p+0;

template <class L>
NDFOLD_INLINE typename L::F64 short_exponential(typename L::F64 x) {
  using V = typename L::F64;
  constexpr double kRounder = 0x1.8p52 - 12;  // The polynomial is 2^12 times too large.
  const V y = L::max(x * 0x1.71547652b82fep0, splat<V>(-500.0));
  const V k_in_bits = y + kRounder;
  const V f = y - (k_in_bits - kRounder);
  const V z = (f + 0x1.1ffb132f59209p+1) * f + 0x1.12c15879aa6a7p+4;
  const V w = (f + 0x1.9dbb592ad2f51p+0) * z + 0x1.8bab4b88ff636p+8;
  const V unscaled = ((z - 0x1.5a5d1f984c2e4p+9) + w) * w + 0x1.ba7b43dffb15ep+16;
  return reinterpret<V>(bits(unscaled) + (bits(k_in_bits) << 52));
}

// With x = 2^k (1 + f), 1 + f in [0.707, 1.415) and s = f / (2 + f),
//   log(1 + f) = 2 atanh(s) = f - (h - s (h + R)), where h = f^2 / 2 and R = 2s^2/3 + 2s^4/5 + ...
// f and the split of k ln 2 + f are exact. The bracket is worst at f = 0.414, where an ulp of the
// result is u/2: u/16 from h, u/16 from the difference, and 0.08u from s (h + R) = 0.018 and the
// terms left out. With the last rounding that makes 0.91 ulp.
//
// This gives k ln 2 + log(1 + f) + tail as the two terms of that last addition.
template <class V>
NDFOLD_INLINE Split<V> reduced_logarithm(V k, V f, V tail) {
  using T = LaneOf<V>;
  using Format = ExpLogFormat<T>;
  const V s = f / (2 + f);
  const V z = s * s;
  const V h = static_cast<T>(0.5) * f * f;
  const V bracket =
      h - (s * (h + z * atanh_series<1, Format::kLogTerms>(z)) + (k * Format::kLn2Low + tail));
  const V high = k * Format::kLn2High;
  const V sum = high + f;
  return {sum, ((high - sum) + f) - bracket};
}

template <class V>
struct Factored {
  V k;
  V f;
};

// A normal, positive x as 2^k (1 + f).
template <class V>
NDFOLD_INLINE Factored<V> factored(V x) {
  using T = LaneOf<V>;
  using Format = ExpLogFormat<T>;
  constexpr auto kFractionMask = (IntegerOfSize<T>{1} << Format::kFractionBits) - 1;
  constexpr auto kWhole = static_cast<T>(kFractionMask + 1);
  constexpr auto kRootOfHalf = static_cast<T>(0x1.6a09e667f3bcdp-1);
  // This carries into the exponent just where the significand reaches the root of two.
  const auto shifted = bits(x) + (bits(T{1}) - bits(kRootOfHalf));
  const V biased = reinterpret<V>((shifted >> Format::kFractionBits) | bits(kWhole));
  return {biased - (kWhole + Format::kBias),
          reinterpret<V>((shifted & kFractionMask) + bits(kRootOfHalf)) - 1};
}

template <class V>
NDFOLD_INLINE V logarithm(V x) {
  using T = LaneOf<V>;
  constexpr int kFractionBits = ExpLogFormat<T>::kFractionBits;
  constexpr auto kWhole = IntegerOfSize<T>{1} << kFractionBits;
  constexpr auto kInf = static_cast<T>(kInfinity);

  const auto is_ordinary = (x > 0) & (x < kInf);
  const auto is_subnormal = bits(x) < kWhole;
  const V lift = is_subnormal ? splat<V>(static_cast<T>(kWhole)) : splat<V>(T{1});
  const auto [k, f] = factored((is_ordinary ? x : splat<V>(T{1})) * lift);
  const V lifted_by = is_subnormal ? splat<V>(static_cast<T>(kFractionBits)) : V{};
  const auto [sum, rest] = reduced_logarithm(k - lifted_by, f, -V{});

  const V special = x == 0 ? splat<V>(-kInf) : x == kInf ? x : splat<V>(static_cast<T>(kNan));
  return is_ordinary ? sum + rest : special;
}

// log(1 + t) for a finite t >= -1/2, as two terms that add up to it within 0.45 ulp.
template <class V>
NDFOLD_INLINE Split<V> logarithm_of_one_plus(V t) {
  const auto [x, lost] = two_sum(splat<V>(LaneOf<V>{1}), t);
  const auto [k, f] = factored(x);
  return reduced_logarithm(k, k == 0 ? t : f, k == 0 ? V{} : lost / x);
}

}  // namespace ndfold
