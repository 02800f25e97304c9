#pragma once

// Skewness, kurtosis and the weighted variance, from the power sums s[j] = Σ w (x - c)^j about any
// c. Without weights, w is 1. The formulas are written once, for balls and for exact numbers.

#include "exact/wide_ball.h"
#include "statistics/recipe.h"

namespace ndfold::moments {

// Which of a cell's sums holds s[j]. Without weights, s[0] is the count.
NDFOLD_INLINE constexpr Summed sum_of_order(int order, bool weighted) {
  constexpr Summed kPlain[] = {kSumX, kSumXX, kSumXXX, kSumXXXX};
  constexpr Summed kWeighted[] = {kSumY, kSumXY, kSumXXY};
  return weighted ? kWeighted[order] : kPlain[order - 1];
}

template <class Number>
struct Quotient {
  Number dividend;
  Number divisor;
};

// `whole(n)` makes a Number. Below, N is s[0], and m2, m3 and m4 are the central moments.
template <class Number, class Whole>
struct Formulas {
  const Number* s;
  Whole whole;

  // N^2 m2
  NDFOLD_INLINE Number second() const { return s[0] * s[2] - s[1] * s[1]; }

  // N^3 m3
  NDFOLD_INLINE Number third(const Number& second) const {
    return s[0] * (s[0] * s[3] - s[1] * s[2]) - (s[1] + s[1]) * second;
  }

  // N^4 m4
  NDFOLD_INLINE Number fourth(const Number& second) const {
    return s[0] * s[0] * (s[0] * s[4] - whole(4) * s[1] * s[3]) +
           whole(3) * s[1] * s[1] * (s[0] * s[2] + second);
  }

  // m3^2 / m2^3. The correction multiplies that by N (N - 1) / (N - 2)^2.
  NDFOLD_INLINE Quotient<Number> squared_skewness(const Number& second, const Number& third,
                                                  bool corrects) const {
    const Number lost = corrects ? s[0] - whole(2) : whole(1);
    return {third * third * (corrects ? s[0] * (s[0] - whole(1)) : whole(1)),
            second * second * second * (lost * lost)};
  }

  // With k = m4 / m2^2, the excess is k - 3, or corrected (N - 1) ((N + 1) k - 3 (N - 1)) over
  // (N - 2) (N - 3).
  NDFOLD_INLINE Quotient<Number> kurtosis(const Number& second, bool corrects, bool fisher) const {
    const Number square = second * second;
    const Number above = corrects ? s[0] + whole(1) : whole(1);
    const Number below = corrects ? s[0] - whole(1) : whole(1);
    const Number lost = corrects ? (s[0] - whole(2)) * (s[0] - whole(3)) : whole(1);
    const Number normal = fisher ? below * below : below * below - lost;
    return {above * below * fourth(second) - whole(3) * normal * square, lost * square};
  }
};

// The highest j that a statistic needs. SciPy corrects for bias only from so many values on.
NDFOLD_INLINE constexpr int order_of(Finish finish) {
  return finish == Finish::kKurtosis ? 4 : finish == Finish::kSkewness ? 3 : 2;
}

// `constant` marks the lanes whose values are known to be all equal, or fewer than two.
template <class L, class Mask>
NDFOLD_INLINE Verdict<L> prove_weighted_variance(const Recipe& recipe, typename L::F64 count,
                                                 const WideBall<L>* s, Mask constant) {
  using F64 = typename L::F64;
  using Wide = WideBall<L>;
  const Wide freedom = s[0] - Wide::exactly(splat<F64>(recipe.ddof));
  const Wide variance = Formulas<Wide, int>{s, 0}.second() / (s[0] * freedom);
  Verdict<L> verdict = (recipe.statistic.takes_root ? variance.sqrt() : variance)
                           .round(recipe.format())
                           .overruled(constant, F64{});
  verdict.proven = verdict.proven & (s[0].estimate() > 2 * s[0].radius) &
                   (freedom.estimate() > 2 * freedom.radius);
  return verdict.overruled(count == 0, splat<F64>(kNan));
}

// Skewness or kurtosis. Too few values for the correction are left to the redo.
template <class L, class Mask>
NDFOLD_INLINE Verdict<L> prove_shape(const Recipe& recipe, typename L::F64 count,
                                     const WideBall<L>* sums, Mask constant) {
  using F64 = typename L::F64;
  using Wide = WideBall<L>;
  const auto whole = [](double n) __attribute__((always_inline)) {
    return Wide::exactly(splat<F64>(n));
  };
  // Neither result depends on the unit. One near the deviation keeps their powers in range.
  Wide s[5] = {sums[0], sums[1], sums[2], sums[3], sums[4]};
  const F64 size = s[2].estimate();
  if (!L::all(((size > 0x1p-100) & (size < 0x1p100)) | constant)) {
    const Wide scale = Wide::exactly(1 / reinterpret<F64>(bits(L::sqrt(size)) & bits(kInfinity)));
    NDFOLD_NO_UNROLL
    for (int round = 1; round <= 4; ++round) {
      NDFOLD_NO_UNROLL
      for (int j = round; j <= 4; ++j) s[j] = s[j] * scale;
    }
  }
  const Formulas<Wide, decltype(whole)> formulas{s, whole};
  const Wide second = formulas.second();
  const bool is_skewness = recipe.statistic.finish == Finish::kSkewness;
  const Wide third = formulas.third(second);
  const auto [dividend, divisor] = is_skewness
                                       ? formulas.squared_skewness(second, third, !recipe.bias)
                                       : formulas.kurtosis(second, !recipe.bias, recipe.fisher);
  const Wide quotient = dividend / divisor;
  // A root that is proven is clear of zero, and then so is `third`.
  Verdict<L> verdict = (is_skewness ? quotient.sqrt() : quotient).round(recipe.format());
  if (is_skewness) verdict.value = third.estimate() < 0 ? -verdict.value : verdict.value;
  if (!recipe.bias) verdict.proven = verdict.proven & (count > 3);
  return verdict.overruled(constant, splat<F64>(kNan));
}

}  // namespace ndfold::moments
