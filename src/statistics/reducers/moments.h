#pragma once

// The power sums of statistics/moments.h, about a pivot that is one of the values. That keeps them
// from cancelling when the mean is large.

#include "statistics/moments.h"
#include "statistics/reducers/reducer.h"
#include "statistics/reducers/sum.h"

namespace ndfold {

// Up to the fourth power, or with weights up to the second. float32 values take plain float64
// arithmetic, and float64 values pairs.
template <class L, class T, bool kWeighted>
struct PowerSums : ReducerBase<L, T> {
  using V = typename L::template Of<T>;
  using F64 = typename L::F64;
  using ReducerBase<L, T>::ReducerBase;
  static constexpr bool kWantsSample = true;
  static constexpr bool kTakesPairs = kWeighted;
  static constexpr bool kNarrow = std::is_same_v<T, float>;
  static constexpr int kParts = L::template kParts<T>;
  static constexpr int kOrder = kWeighted ? 2 : 4;
  using Sum = std::conditional_t<kNarrow, F64, CompensatedSum<L>>;
  using AnyBall = std::conditional_t<kNarrow, Ball<L>, WideBall<L>>;

  struct Block {
    V pivot{};
    Sum sums[kParts][kOrder + 1]{};  // Without weights, the first stays zero.
    V least_weight{};
    // For float64 only: the largest magnitude of an operand, and of a distance from the pivot.
    V peak{};
    V reach{};
  };

  struct State {
    F64 count{};
    F64 pivot{};
    F64 peak{};
    F64 reach{};
    AnyBall sums[kOrder + 1]{};

    NDFOLD_INLINE void merge(State other) {
      pivot = count == 0 ? other.pivot : pivot;
      other.pivot = other.count == 0 ? pivot : other.pivot;
      if (!L::all(pivot == other.pivot)) other.move_to(pivot);
      count += other.count;
      peak = larger(peak, other.peak);
      reach = larger(reach, other.reach);
      NDFOLD_NO_UNROLL
      for (int j = 0; j <= kOrder; ++j) sums[j] = sums[j] + other.sums[j];
    }

    // The binomial theorem, one row of Pascal's triangle in each round.
    NDFOLD_INLINE void move_to(F64 new_pivot) {
      const AnyBall shift = AnyBall::exactly(pivot) + AnyBall::exactly(-new_pivot);
      reach += magnitude(pivot - new_pivot);
      NDFOLD_NO_UNROLL
      for (int round = 1; round <= kOrder; ++round) {
        NDFOLD_NO_UNROLL
        for (int j = kOrder; j >= round; --j) sums[j] = sums[j] + shift * sums[j - 1];
      }
    }
  };

  NDFOLD_INLINE Block open(V sample) const { return {sample}; }

  template <class Keep>
  NDFOLD_INLINE void add(Block& block, V x, Keep keep) const {
    add(block, x, V{}, keep);
  }

  template <class Keep>
  NDFOLD_INLINE void add(Block& block, V x, V weight, Keep keep) const {
    x = kept_or(keep, x, block.pivot);
    if constexpr (kWeighted) {
      weight = kept_or(keep, weight, V{});
      block.least_weight = L::min(weight, block.least_weight);
    }
    if constexpr (kNarrow) {
      NDFOLD_UNROLL
      for (int part = 0; part < kParts; ++part) {
        add_plainly(block.sums[part], L::to_f64(x, part) - L::to_f64(block.pivot, part),
                    L::to_f64(weight, part));
      }
    } else {
      const Split<F64> offset = two_sum(x, -block.pivot);
      block.peak =
          L::max(kWeighted ? L::max(magnitude(x), magnitude(weight)) : magnitude(x), block.peak);
      block.reach = L::max(magnitude(offset.rounded), block.reach);
      add_in_pairs(block.sums[0], offset, weight);
    }
  }

  // Let M bound the magnitudes of a sum's k terms, added up. For even powers that is the sum
  // itself, unless a weight is negative, which is left to the redo. For odd ones it is the
  // geometric mean of its neighbours, by the Cauchy-Schwarz inequality.
  //
  // A plain term has rounded at most 7 times, and k additions follow: (k + 7) u M.
  //
  // A pair's low part is at most 7u of its high part, and the pair is within 51u^2 of its term (see
  // `times`). Two-sum's errors total at most k u M, so the low sum stays within (k + 7) u M. It
  // takes 2k additions, which makes under 2 (k + 7)^2 u^2 M in all.
  // What underflow loses of one power is multiplied by a distance on the way to the next.
  NDFOLD_INLINE State close(const Block& block, int part, const BlockInfo<L>& info) const {
    State state{info.count, L::to_f64(block.pivot, part), L::to_f64(block.peak, part),
                L::to_f64(block.reach, part)};
    const F64 steps = kRoundoff * (info.count + 7);
    const F64 relative = kNarrow ? steps : 2 * steps * steps;
    F64 losses[kOrder + 1];
    F64 sizes[kOrder + 1];
    NDFOLD_UNROLL
    for (int j = 0; j <= kOrder; ++j) {
      losses[j] =
          j < 2 ? splat<F64>(kNarrow ? 0 : kUnderflowLoss) : losses[j - 1] * (1 + state.reach);
      if constexpr (kNarrow) {
        state.sums[j] = AnyBall::exactly(block.sums[part][j]);
      } else {
        state.sums[j] = {block.sums[part][j].high, block.sums[part][j].low};
      }
      if (j == 0 && !kWeighted) state.sums[0] = AnyBall::exactly(info.count);
      sizes[j] = state.sums[j].estimate() + losses[j];
    }
    const auto has_negative_weight = L::to_f64(block.least_weight, part) < 0;
    NDFOLD_UNROLL
    for (int j = kWeighted ? 0 : 1; j <= kOrder; ++j) {
      const F64 size = j % 2 == 0 ? sizes[j] : L::sqrt(sizes[j - 1]) * L::sqrt(sizes[j + 1]);
      state.sums[j].radius =
          has_negative_weight ? splat<F64>(kInfinity) : relative * size + losses[j];
    }
    return state;
  }

  // Below a peak of 2^200 nothing overflows, so a sum that is not finite has such an operand.
  NDFOLD_INLINE Verdict<L> finish(const State& state) const {
    WideBall<L> sums[kOrder + 1];
    NDFOLD_UNROLL
    for (int j = 0; j <= kOrder; ++j) {
      if constexpr (kNarrow) {
        sums[j] = WideBall<L>::from(state.sums[j]);
      } else {
        sums[j] = state.sums[j];
      }
    }
    const auto is_finite = magnitude(sums[2].high) < kInfinity;
    const F64 spread = kNarrow ? magnitude(sums[2].high) + sums[2].radius : state.reach;
    const auto constant = ((spread == 0) | (state.count < 2)) & is_finite;
    Verdict<L> verdict;
    if constexpr (kWeighted) {
      verdict = moments::prove_weighted_variance<L>(this->recipe, state.count, sums, constant);
    } else {
      verdict = moments::prove_shape<L>(this->recipe, state.count, sums, constant);
    }
    const auto special = ((!is_finite) & (state.peak < 0x1p200)) | (state.peak == kInfinity);
    return unless_rounded_on_load(verdict, this->recipe, state.peak)
        .overruled(special, splat<F64>(kNan));
  }

 private:
  static NDFOLD_INLINE void add_plainly(F64* sums, F64 offset, F64 weight) {
    if constexpr (kWeighted) {
      sums[0] += weight;
      sums[1] += weight * offset;
      sums[2] = L::multiply_add(weight * offset, offset, sums[2]);
    } else {
      const F64 square = offset * offset;
      sums[1] += offset;
      sums[2] += square;
      sums[3] = L::multiply_add(square, offset, sums[3]);
      sums[4] = L::multiply_add(square, square, sums[4]);
    }
  }

  // If the low part of `a` is at most cu of its high part, that of the product is at most (c + 2)
  // u. Leaving out the product of the low parts costs c u^2, and the roundings (3c + 5) u^2. From
  // c = 1, three such products err by 9 + 17 + 25 = 51 u^2.
  static NDFOLD_INLINE Split<F64> times(Split<F64> a, Split<F64> offset) {
    const Split<F64> product = two_product<L>(a.rounded, offset.rounded);
    return {product.rounded,
            L::multiply_add(a.error, offset.rounded,
                            L::multiply_add(a.rounded, offset.error, product.error))};
  }

  static NDFOLD_INLINE void add_in_pairs(CompensatedSum<L>* sums, Split<F64> offset, F64 weight) {
    Split<F64> term = kWeighted ? Split<F64>{weight, F64{}} : offset;
    NDFOLD_UNROLL
    for (int j = kWeighted ? 0 : 1; j <= kOrder; ++j) {
      sums[j].merge({term.rounded, term.error});
      term = times(term, offset);
    }
  }
};

// As visit_reducer, for Reducer::kMoments.
template <class L, class Visitor>
auto visit_moments_reducer(const Recipe& recipe, Visitor visitor) {
  using std::type_identity;
  if (recipe.statistic.takes_pairs()) {
    return recipe.is_narrow() ? visitor(type_identity<PowerSums<L, float, true>>{})
                              : visitor(type_identity<PowerSums<L, double, true>>{});
  }
  return recipe.is_narrow() ? visitor(type_identity<PowerSums<L, float, false>>{})
                            : visitor(type_identity<PowerSums<L, double, false>>{});
}

}  // namespace ndfold
