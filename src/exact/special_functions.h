#pragma once

// Note [Special functions]
// Each function is one formula in which little cancels, evaluated with bits to spare and rounded
// once. Results of float32 are computed in float64, and those of float64 in double words. So the
// arithmetic's own errors do not count, and those of the approximations do:
//
//                                    float32    float64
//   exp                              2^-27.2    2^-62
//   exp, once 1 is taken off         2^-25.7    2^-60
//   exp(-x^2) times the fitted ratio 2^-26.2    2^-59
//   erf's series                     2^-30      2^-54.5, from summing its tail in float64
//
// No formula enlarges these, so each adds under 0.4 ulp to the last rounding's 0.5. The logarithm
// in `log1p` and `softplus` adds 0.45. A subnormal float64 rounds again, at twice the step or more,
// and stays within 1 ulp too.
//
// There is no fused multiply-add and no lookup, so every instruction set gives the same bits.

#include <cstddef>
#include <type_traits>

#include "exact/double_word.h"
#include "exact/exp_log.h"
#include "exact/special_tables.h"

namespace ndfold {

// V is float64, alone or in a vector. Rounding a function's value to T gives the result. What a NaN
// gives is arbitrary.
template <class T, class V>
class SpecialFunctions {
 public:
  static NDFOLD_INLINE V expm1(V x) {
    const Power power =
        exp_of(Wide{larger(capped(x, Tables::kExpEnd), splat<V>(-Tables::kExpEnd))});
    const V result = rounded(power.difference() / power.bottom());
    return is_tiny(x) ? x : result * (x < 0 ? splat<V>(1.0) : power.rest);
  }

  // Below -1/2, where the logarithm's bound is not stated, 1 + x is exact and the bound is log's.
  static NDFOLD_INLINE V log1p(V x) {
    const auto is_ordinary = (x > -1) & (x < kInfinity);
    const Split<V> log = logarithm_of_one_plus(is_ordinary ? x : V{});
    const V special = x == -1 ? splat<V>(-kInfinity) : x < -1 ? splat<V>(kNan) : x;
    return (is_ordinary & (x != 0)) ? log.rounded + log.error : special;
  }

  static NDFOLD_INLINE V tanh(V x) {
    const Power power = exp_of(Wide{-2 * capped(magnitude(x), 20)});
    const V result = with_sign_of(x, rounded(power.difference() / power.sum()));
    if constexpr (kIsDouble) return is_tiny(x) ? x : result;
    return result;
  }

  static NDFOLD_INLINE V erf(V x) {
    const V size = capped(magnitude(x), 6);
    const V z = size * size;
    const Wide slope = constant(kErfSlope);
    const V near = product(size, slope + slope * Wide{z * erf_series<1>(z)});
    return with_sign_of(x, size < 0.5 ? near : rounded(constant({1}) - erfc_of(Wide{size}).value));
  }

  static NDFOLD_INLINE V erfc(V x) {
    const Shrunk tail = erfc_of(Wide{capped(magnitude(x), Tables::kErfcEnd)});
    return x < 0 ? rounded(constant({2}) - tail.value) : rounded(tail.value) * tail.rest;
  }

  static NDFOLD_INLINE V sigmoid(V x) {
    const Shrunk share = sigmoid_of(x, Wide{capped(magnitude(x), Tables::kExpEnd)});
    return rounded(share.value) * share.rest;
  }

  static NDFOLD_INLINE V silu(V x) {
    const V size = capped(magnitude(x), Tables::kExpEnd);
    return gated(x, Tables::kExpEnd, sigmoid_of(x, Wide{size}));
  }

  // max(x, 0) + log1p(exp(-|x|)).
  static NDFOLD_INLINE V softplus(V x) {
    const Power power = exp_of(Wide{-capped(magnitude(x), Tables::kExpEnd)});
    const Wide small = power.top() / power.bottom();
    const V high = rounded(small);
    const Split<V> log = logarithm_of_one_plus(high);
    const V low = log.error + rounded(small - Wide{high}) / (1 + high);
    const Split<V> sum = two_sum(larger(x, V{}), log.rounded);
    const V result = sum.rounded + (sum.error + low);
    return x > Tables::kExpEnd ? x : x < 0 ? result * power.rest : result;
  }

  static NDFOLD_INLINE V gelu(V x) {
    const V size = capped(magnitude(x), Tables::kGeluEnd);
    const Shrunk tail = erfc_of(Wide{size} * constant(kHalfRootOfTwo));
    const Wide half = scaled(tail.value, splat<V>(0.5));
    return gated(x, Tables::kGeluEnd,
                 {choose(x < 0, half, constant({1}) - half), x < 0 ? tail.rest : splat<V>(1.0)});
  }

  // (1 + tanh(a)) / 2 is sigmoid(2a), in which nothing cancels.
  static NDFOLD_INLINE V gelu_tanh(V x) {
    const Wide size{capped(magnitude(x), Tables::kGeluTanhEnd)};
    const Wide argument = size * (size * size * constant(kGeluCubic) + constant(kGeluLinear));
    return gated(x, Tables::kGeluTanhEnd, sigmoid_of(x, argument));
  }

 private:
  static constexpr bool kIsDouble = std::is_same_v<T, double>;
  using Tables = SpecialTables<T>;
  using Wide = std::conditional_t<kIsDouble, DoubleWord<V>, V>;

  // value * rest. The power of two `rest` is 1 unless `value` is too small to count beside 1. It is
  // applied last, so that nothing underflows before.
  struct Shrunk {
    Wide value;
    V rest;
  };

  // An exponential, as rest * top / bottom.
  struct Power {
    Wide even;
    Wide odd;
    V scale;
    V rest;

    NDFOLD_INLINE Wide top() const { return scaled(even + odd, scale); }
    NDFOLD_INLINE Wide bottom() const { return even - odd; }
    NDFOLD_INLINE Wide sum() const { return top() + bottom(); }
    // top - bottom. Near an argument of zero the first bracket is exactly zero.
    NDFOLD_INLINE Wide difference() const {
      return (scaled(even, scale) - even) + (scaled(odd, scale) + odd);
    }
  };

  static NDFOLD_INLINE Wide constant(WideConstant c) {
    if constexpr (kIsDouble) {
      return {splat<V>(c.high), splat<V>(c.low)};
    } else {
      return splat<V>(c.high);
    }
  }

  static NDFOLD_INLINE V rounded(V x) { return x; }
  static NDFOLD_INLINE V rounded(DoubleWord<V> x) { return x.high + x.low; }

  static NDFOLD_INLINE V scaled(V x, V power) { return x * power; }
  static NDFOLD_INLINE DoubleWord<V> scaled(DoubleWord<V> x, V power) {
    return {x.high * power, x.low * power};
  }

  template <class Mask>
  static NDFOLD_INLINE Wide choose(Mask mask, Wide a, Wide b) {
    if constexpr (kIsDouble) {
      return {mask ? a.high : b.high, mask ? a.low : b.low};
    } else {
      return mask ? a : b;
    }
  }

  static NDFOLD_INLINE V capped(V x, double end) { return smaller(x, splat<V>(end)); }
  static NDFOLD_INLINE auto is_tiny(V x) { return magnitude(x) < 0x1p-500; }

  static NDFOLD_INLINE V with_sign_of(V x, V size) {
    return reinterpret<V>(bits(magnitude(size)) | (bits(x) & sign_bit<V>()));
  }

  // A double word's product fails at both ends of the range. There the factor is a constant that
  // float64 holds to 2^-56.
  static NDFOLD_INLINE V product(V x, Wide factor) {
    const V plain = x * rounded(factor);
    if constexpr (!kIsDouble) return plain;
    return (is_tiny(x) | (x > 0x1p500)) ? plain : rounded(Wide{x} * factor);
  }

  template <std::size_t kCount>
  static NDFOLD_INLINE Wide polynomial(const WideConstant (&coefficients)[kCount], Wide x) {
    Wide sum = constant(coefficients[0]);
    if constexpr (kIsDouble) {
      NDFOLD_NO_UNROLL
      for (std::size_t i = 1; i < kCount; ++i) sum = sum * x + constant(coefficients[i]);
    } else {
      NDFOLD_UNROLL
      for (std::size_t i = 1; i < kCount; ++i) sum = sum * x + constant(coefficients[i]);
    }
    return sum;
  }

  // The sum of (-1)^n z^(n - kFirst) / (n! (2n + 1)) for n from kFirst on.
  template <int kFirst>
  static NDFOLD_INLINE V erf_series(V z) {
    constexpr double kCoefficient = (1 - kFirst % 2 * 2) / (kFactorial<kFirst> * (2 * kFirst + 1));
    if constexpr (kFirst + 1 == Tables::kErfTerms) {
      return splat<V>(kCoefficient);
    } else {
      return kCoefficient + z * erf_series<kFirst + 1>(z);
    }
  }

  // With a = k ln 2 + r, for |a| <= 800.
  static NDFOLD_INLINE Power exp_of(Wide a) {
    constexpr double kSplitter = kRounder<double> + ExpLogFormat<double>::kBias;
    const auto two_to = [](V biased) { return reinterpret<V>(bits(biased) << 52); };
    const V biased = rounded(a) * 0x1.71547652b82fep0 + kSplitter;
    const V k = biased - kSplitter;
    const Wide r = a - Wide{k} * constant(kLnOfTwo);
    const Wide square = r * r;
    const Wide even = polynomial(Tables::kExpEven, square);
    const Wide odd = polynomial(Tables::kExpOdd, square) * r;
    if constexpr (!kIsDouble) return {even, odd, two_to(biased), splat<V>(1.0)};
    const V first = larger(capped(k, 200), splat<V>(-200.0));
    return {even, odd, two_to(first + kSplitter), two_to(biased - first)};
  }

  // For x >= 0.
  static NDFOLD_INLINE Shrunk erfc_of(Wide x) {
    const Power power = exp_of(-(x * x));
    return {(power.top() * polynomial(Tables::kErfcTop, x)) /
                (power.bottom() * polynomial(Tables::kErfcBottom, x)),
            power.rest};
  }

  // Of the number that has this size and the sign of x.
  static NDFOLD_INLINE Shrunk sigmoid_of(V x, Wide size) {
    const Power power = exp_of(-size);
    return {choose(x < 0, power.top(), power.bottom()) / power.sum(),
            x < 0 ? power.rest : splat<V>(1.0)};
  }

  // x * share, where the share has vanished at -end.
  static NDFOLD_INLINE V gated(V x, double end, Shrunk share) {
    return product(larger(x, splat<V>(-end)), share.value) * share.rest;
  }
};

}  // namespace ndfold
