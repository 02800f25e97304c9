#pragma once

// The stages of the normalisations: y = z weight + bias, with z = (x - mean) / sqrt(var + eps). See
// Note [Stages]. Wide elements are first multiplied by `scale`, a power of two, so that nothing
// overflows. The mean is `shift` + `offset`.
//
// Let s be the root mean square of z. If the elements lie close together, they lie on the grid, and
// their sum is exact. If not, the grid moves the mean by 2^-51 of a peak that is at most 2^26 times
// the range (wide: 2^-102 and 2^48), and by less than 2^-40 (2^-70) standard deviations.
//
// Narrow: the sum of squares is within 2^-29, and all but the last rounding make under 0.1 ulp.
// Wide: x - mean, its square and `factor` are kept to twice the precision. z then has the roundings
// of one product and one sum, 1 ulp in all, or 2u of itself. Weight and bias add u and half an ulp:
// 3.5 ulp. Both are measured against the largest of |y|, |z weight| and |s weight|.

#include "softmax/stage.h"

namespace ndfold {

template <class L, Precision kPrecision, bool kCentred>
struct NormalizationStages {
  using V = typename L::F64;
  using Constants = SliceConstants<V>;
  using Element = SliceElement<V>;
  using State = SliceState<V>;

  static constexpr bool kWide = kPrecision == Precision::kWide;
  static constexpr bool kFine = kPrecision != Precision::kNarrow;

  static NDFOLD_INLINE Split<V> average(const GridSum<V>& grid, double length) {
    const Split<V> sum = grid.template value<kFine>();
    const V quotient = sum.rounded / length;
    const V remainder = remainder_of<L>(sum.rounded, quotient, splat<V>(length));
    return two_sum(quotient, (remainder + sum.error) / length);
  }

  // A wide x - mean, in the units of `scale`.
  static NDFOLD_INLINE Split<V> deviation(const Constants& constants, V x) {
    if constexpr (!kCentred) return whole(x * constants.scale);
    const Split<V> rough = two_sum(x * constants.scale, -constants.shift);
    return two_sum(rough.rounded, rough.error - constants.offset);
  }

  // Until the squares are summed, `factor` takes the largest deviation into [1/2, 1). A subnormal
  // peak needs both it and `scale` for that.
  struct Span : Stage {
    static constexpr TallyKind kTally = TallyKind::kSpan;
    static constexpr bool kSurveys = true;

    static NDFOLD_INLINE void settle(State& state, SliceNumbers /*numbers*/) {
      const V peak = state.extremes.peak();
      const V scale = unit_scale(peak);
      state.constants.scale = scale;
      state.constants.factor = 0.5 * (kWide ? unit_scale(peak * scale) : scale);
    }
  };

  struct Mean : Stage {
    static constexpr TallyKind kTally = kSumFor<kPrecision>;

    static NDFOLD_INLINE Split<V> value(const Constants& constants, Element element) {
      return whole(element.x * constants.scale);
    }
    static NDFOLD_INLINE void settle(State& state, SliceNumbers numbers) {
      Constants& constants = state.constants;
      const V top = state.extremes.top * constants.scale;
      const V least = state.extremes.other * constants.scale;
      const Split<V> mean = average(state.sum, numbers.length);
      const V unit = kWide ? splat<V>(1.0) : 1 / constants.scale;
      constants.shift = (top == least ? top + 0.0 : mean.rounded) * unit;
      constants.offset = (top == least ? V{} : mean.error) * unit;
      constants.factor = 0.5 * unit_scale((top - least) * unit);
    }
  };

  struct Squares : Stage {
    static constexpr TallyKind kTally = kSumFor<kPrecision>;

    static NDFOLD_INLINE Split<V> value(const Constants& constants, Element element) {
      if constexpr (kWide) {
        const Split<V> d = deviation(constants, element.x);
        const V high = d.rounded * constants.factor;
        const Split<V> square = two_product<L>(high, high);
        if constexpr (!kCentred) return square;
        return {square.rounded, square.error + (high + high) * (d.error * constants.factor)};
      } else {
        const V d = (kCentred ? element.x - constants.shift : element.x) * constants.factor;
        return whole(d * d);
      }
    }

    static NDFOLD_INLINE void settle(State& state, SliceNumbers numbers) {
      Constants& constants = state.constants;
      const V peak = state.extremes.peak();
      Split<V> variance = {state.sum.template value<kFine>().rounded / numbers.length, V{}};
      Split<V> factor = {};
      if constexpr (kWide) {
        variance = average(state.sum, numbers.length);
        // In these units neither the variance nor eps overflows.
        const V units = unit_scale(larger(peak, L::sqrt(splat<V>(numbers.eps))));
        const V ratio = units / constants.scale;
        const V unit = ratio / constants.factor;
        const Split<V> sum = two_sum(variance.rounded * unit * unit, numbers.eps * units * units);
        factor = inverse_root({sum.rounded, sum.error + variance.error * unit * unit});
        // Where eps dwarfs the elements, z would underflow before a weight could lift it. Then it
        // stays too large, by a power of two that `result` takes off after the weight.
        const V held = larger(ratio, splat<V>(0x1p-800));
        constants.result = units / held / constants.scale;
        factor = {factor.rounded * held, factor.error * held};
      } else {
        V sum = variance.rounded / (constants.factor * constants.factor);
        if constexpr (kCentred) sum -= constants.offset * constants.offset;
        factor.rounded = 1 / L::sqrt(sum + numbers.eps);
      }
      const auto is_finite = peak + state.extremes.nan < kInfinity;
      const auto is_flat = variance.rounded == 0;
      const V flat_factor = splat<V>(numbers.eps > 0 ? 0.0 : kNan);
      constants.factor = is_finite ? (is_flat ? flat_factor : factor.rounded) : splat<V>(kNan);
      constants.factor_tail = is_flat ? V{} : factor.error;
    }

    // One step of Newton's method doubles the precision.
    static NDFOLD_INLINE Split<V> inverse_root(Split<V> a) {
      const V root = 1 / L::sqrt(a.rounded);
      const Split<V> square = two_product<L>(root, root);
      const Split<V> one = two_product<L>(a.rounded, square.rounded);
      const V excess =
          ((one.rounded - 1) + one.error) + (a.rounded * square.error + a.error * square.rounded);
      return {root, -0.5 * root * excess};
    }
  };

  // In place of the three stages above, for narrow slices: two sums in one sweep, about the middle
  // of the range. Scaled, the range is at least 1 and the squared deviations sum to at least 1/2.
  // Grid and roundings move that sum by less than n 2^-48.5, so the root is within 2^-28.5.
  struct Middle : Span {
    static NDFOLD_INLINE void settle(State& state, SliceNumbers /*numbers*/) {
      state.constants.shift = 0.5 * (state.extremes.top + state.extremes.other) + 0.0;
      // Only a constant slice has a range below the least float32. Its products must not overflow.
      const V range = state.extremes.top - state.extremes.other;
      state.constants.scale = unit_scale(larger(range, splat<V>(0x1p-149)));
    }
  };

  struct Moments : Stage {
    static constexpr TallyKind kTally = TallyKind::kTwoSums;

    static NDFOLD_INLINE Split<V> value(const Constants& constants, Element element) {
      // Both products are exact, so fusing changes nothing.
      const V d = L::multiply_add(element.x, constants.scale, -constants.shift * constants.scale);
      return {d, d * d};
    }
    static NDFOLD_INLINE void settle(State& state, SliceNumbers numbers) {
      Constants& constants = state.constants;
      const V unit = 1 / constants.scale;
      const V mean = state.sum.coarse.value(0x1p-50, 0).rounded / numbers.length;
      const V square = state.sum.fine.value(0x1p-50, 0).rounded / numbers.length;
      const V variance = (square - mean * mean) * unit * unit;
      const auto is_finite = state.extremes.peak() + state.extremes.nan < kInfinity;
      // Within 2^10 standard deviations of zero, rounding the mean moves it by 2^-43 of one. It
      // then needs no offset, which saves a sweep a subtraction.
      const V rounded = constants.shift + mean * unit;
      const auto is_near = rounded * rounded <= 0x1p20 * variance;
      constants.shift = is_near ? rounded : constants.shift;
      constants.offset = is_near ? V{} : mean * unit;
      constants.factor = is_finite ? 1 / L::sqrt(variance + numbers.eps) : splat<V>(kNan);
    }
  };

  struct Normalized : Stage {
    static constexpr bool kMendsNan = true;
    static constexpr bool kWrites = true;
    static constexpr bool kTakesParameters = true;

    static NDFOLD_INLINE Split<V> value(const Constants& constants, Element element) {
      if constexpr (kWide) {
        const Split<V> d = deviation(constants, element.x);
        V tail = d.rounded * constants.factor_tail;
        if constexpr (kCentred) tail += d.error * constants.factor;
        const V z = d.rounded * constants.factor + tail;
        return whole(z * element.first * constants.result + element.second);
      } else {
        const V d = kCentred ? (element.x - constants.shift) - constants.offset : element.x;
        return whole(d * constants.factor * element.first + element.second);
      }
    }
  };
};

}  // namespace ndfold
