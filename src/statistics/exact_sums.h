#pragma once

#include <cstdint>

#include "exact/lanes.h"
#include "exact/rounding.h"
#include "exact/wide_accumulator.h"
#include "statistics/recipe.h"

namespace ndfold {

// The terms of a sum that are not finite, as bits.
enum Special : std::uint8_t { kSawNan = 1, kSawPositiveInfinity = 2, kSawNegativeInfinity = 4 };

// Zero for a finite value.
NDFOLD_SHARED unsigned special_bit(double x) {
  if (is_nan(x)) return kSawNan;
  if (x == kInfinity) return kSawPositiveInfinity;
  return x == -kInfinity ? kSawNegativeInfinity : 0;
}

// The term that a pair stands for, if it holds a NaN or an infinity.
inline double special_term(Second second, double x, double y) {
  switch (second) {
    case Second::kFactor:
      return x * y;
    case Second::kWeight:
      return special_bit(y) != 0 ? kNan : x * y;
    case Second::kGivenMean:
      return magnitude(x - y);
    case Second::kImaginaryPart:
    case Second::kNone:
      break;
  }
  return kNan;
}

// Calls `add` with terms that sum to the product of `a` and `b`.
template <class Add>
NDFOLD_SHARED void for_product(const Term& a, const Term& b, Add&& add) {
  const auto product = static_cast<unsigned __int128>(a.significand) * b.significand;
  const int exponent = a.exponent + b.exponent;
  add(Term{static_cast<std::uint64_t>(product), exponent, a.negative != b.negative});
  add(Term{static_cast<std::uint64_t>(product >> 64), exponent + 64, a.negative != b.negative});
}

// The same for `first` times x, kTimes over.
template <int kTimes, class Add>
NDFOLD_SHARED void for_powers(const Term& first, const Term& x, const Add& add) {
  if constexpr (kTimes == 0) {
    add(first);
  } else {
    for_product(first, x, [&](const Term& part) { for_powers<kTimes - 1>(part, x, add); });
  }
}

// The sums of one operand or of two, with no error at all, and the results that follow from them.
template <int kOperands>
struct ExactSums {
  WideSumAccumulator linear[kOperands];
  WideSquareAccumulator quadratic[kOperands * (kOperands + 1) / 2];
  std::int64_t count = 0;
  unsigned specials = 0;

  // No statistic needs both Σx and Σ|x|, so they share an accumulator.
  template <Summed kWhich>
  NDFOLD_SHARED auto& of() {
    static_assert(kOperands == 2 || kWhich == kSumX || kWhich == kSumAbsX || kWhich == kSumXX);
    if constexpr (kWhich == kSumXX || kWhich == kSumXY || kWhich == kSumYY) {
      return quadratic[kWhich == kSumXX ? 0 : kWhich == kSumXY ? 1 : 2];
    } else {
      return linear[kWhich == kSumY ? 1 : 0];
    }
  }

  // The bits of the float64 result, or the int64 of a truncated mean. Adds the initial value, so it
  // is called once. `ratio` is working space.
  NDFOLD_SHARED std::int64_t finish(const Recipe& recipe, ExactRatio& ratio) {
    if (recipe.has_initial) {
      specials |= special_bit(recipe.initial_real);
      if (specials == 0) of<kSumX>().add(Term::of(recipe.initial_real));
    }
    bool negative = false;
    bool negative_divisor = false;
    switch (recipe.statistic.finish) {
      case Finish::kTotal:
      case Finish::kMean:
        negative = load_only_sum(recipe.statistic.sums, ratio.numerator);
        ratio.denominator.set(Term::of(recipe.statistic.finish == Finish::kMean ? count : 1));
        break;
      case Finish::kVariance:
        if (specials != 0) return bits(kNan);
        set_spread<kSumX, kSumXX>(ratio.numerator, ratio);
        set_divisor(count, recipe.ddof, larger<std::int64_t>(count, 1), ratio);
        break;
      case Finish::kWeightedMean:
        if constexpr (kOperands == 2) {
          negative = load(of<kSumXY>(), ratio.numerator);
          negative_divisor = load(of<kSumY>(), ratio.denominator);
          if (ratio.denominator.is_zero()) return bits(kNan);
        }
        break;
      case Finish::kMeanSquareDistance:
        if constexpr (kOperands == 2) set_square_distances(ratio);
        set_divisor(count / recipe.parts, recipe.ddof, 1, ratio);
        break;
      case Finish::kComplexVariance:
        if constexpr (kOperands == 2) set_complex_spread(ratio);
        set_divisor(count, recipe.ddof, larger<std::int64_t>(count, 1), ratio);
        break;
      case Finish::kTruncatedMean:
        return truncated_mean(ratio.numerator);
      case Finish::kWrappedTotal:
      case Finish::kCount:
      case Finish::kNanCount:
      case Finish::kInfCount:
      case Finish::kAll:
      case Finish::kAsFound:
      case Finish::kValueAtEnd:
      case Finish::kPositionOfEnd:
      case Finish::kWeightedVariance:
      case Finish::kSkewness:
      case Finish::kKurtosis:
        return 0;  // The fast pass and the cells settle these by themselves.
    }
    return bits(quotient(recipe, negative, negative_divisor, ratio));
  }

 private:
  // Sets `size` to a sum's magnitude, and tells whether the sum is negative.
  template <class Wide>
  static NDFOLD_SHARED bool load(const Wide& sum, Dyadic& size) {
    sum.magnitude(size);
    return sum.is_negative();
  }

  NDFOLD_SHARED bool load_only_sum(SumSet sums, Dyadic& size) {
    if constexpr (kOperands == 2) {
      if (sums.has(kSumXY)) return load(of<kSumXY>(), size);
    }
    return sums.has(kSumXX) ? load(of<kSumXX>(), size) : load(of<kSumX>(), size);
  }

  NDFOLD_SHARED double quotient(const Recipe& recipe, bool negative, bool negative_divisor,
                                ExactRatio& ratio) const {
    const double sign = negative_divisor ? -1 : 1;
    if (specials == kSawPositiveInfinity) return sign * kInfinity;
    if (specials != 0) return specials == kSawNegativeInfinity ? -sign * kInfinity : kNan;
    if (ratio.denominator.is_zero()) return ratio.numerator.is_zero() ? kNan : kInfinity;
    if (ratio.numerator.is_zero()) return 0;
    ratio.root = recipe.statistic.takes_root;
    return (negative ? -sign : sign) * ratio.round(recipe.format());
  }

  // NQ - S^2, for the sums S and Q of one operand and its squares.
  template <Summed kLinear, Summed kQuadratic>
  NDFOLD_SHARED void set_spread(Dyadic& spread, ExactRatio& ratio) {
    const Dyadic& n = ratio.spare[0].set(Term::of(count));
    const Dyadic& scaled = ratio.spare[1].set_product(n, of<kQuadratic>().magnitude(spread));
    const Dyadic& total = of<kLinear>().magnitude(spread);
    spread.set_sum(scaled, -1, ratio.spare[2].set_product(total, total));
  }

  NDFOLD_SHARED void set_complex_spread(ExactRatio& ratio) {
    Dyadic parts[2];
    set_spread<kSumX, kSumXX>(parts[0], ratio);
    set_spread<kSumY, kSumYY>(parts[1], ratio);
    ratio.numerator.set_sum(parts[0], 1, parts[1]);
  }

  NDFOLD_SHARED void set_square_distances(ExactRatio& ratio) {
    auto& [first, second, third] = ratio.spare;
    third.set_sum(of<kSumXX>().magnitude(first), 1, of<kSumYY>().magnitude(second));
    const std::int64_t sign = load(of<kSumXY>(), first) ? 1 : -1;
    ratio.numerator.set_sum(third, sign, second.set_sum(first, 1, first));
  }

  // scale * max(values - ddof, 0).
  static NDFOLD_SHARED void set_divisor(std::int64_t values, double ddof, std::int64_t scale,
                                        ExactRatio& ratio) {
    Dyadic& n = ratio.spare[0].set(Term::of(values));
    const Dyadic& lost = ratio.spare[1].set(Term::of(ddof));
    if (ddof >= 0 && compare(n, lost) <= 0) {
      ratio.denominator.set({});
    } else {
      const Dyadic& freedom = ratio.spare[2].set_sum(n, ddof < 0 ? 1 : -1, lost);
      ratio.denominator.set_product(n.set(Term::of(scale)), freedom);
    }
  }

  // The mean of nothing is NaN, which an integer cast turns into 0.
  NDFOLD_SHARED std::int64_t truncated_mean(Dyadic& total) {
    if (count == 0) return 0;
    const bool negative = load(of<kSumX>(), total);
    const std::uint64_t size = truncated_quotient(total, count);
    return static_cast<std::int64_t>(negative ? 0 - size : size);
  }
};

}  // namespace ndfold
