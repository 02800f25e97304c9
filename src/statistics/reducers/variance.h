#pragma once

// Variances and standard deviations, in one pass: with S and Q the sums of x - c and (x - c)^2 for
// any c, the sum of squared deviations from the mean is (NQ - S^2) / N.

#include "exact/wide_ball.h"
#include "statistics/reducers/norm2.h"
#include "statistics/reducers/reducer.h"
#include "statistics/reducers/sum.h"

namespace ndfold {

// `constant` marks the lanes whose values are known to be all equal, or fewer than two.
template <class L, class AnyBall, class Mask>
NDFOLD_INLINE Verdict<L> finish_variance(const Recipe& recipe, typename L::F64 count,
                                         const AnyBall& sum, const AnyBall& squares,
                                         Mask constant) {
  using F64 = typename L::F64;
  const AnyBall spread = squares * AnyBall::exactly(count) + -(sum * sum);
  const auto freedom = two_sum(count, splat<F64>(-recipe.ddof));
  // One division serves wherever N (N - ddof) is exact, as it is for any N below 2^26.
  const auto divisor = two_product<L>(count, freedom.rounded);
  AnyBall result =
      L::all(divisor.error == 0) ? spread / divisor.rounded : spread / count / freedom.rounded;
  if (recipe.statistic.takes_root) result = result.sqrt();

  Verdict<L> verdict = result.round(recipe.format());
  verdict.proven = verdict.proven & (freedom.error == 0) & (freedom.rounded >= 0x1p-60) &
                   (divisor.rounded <= 0x1p70);
  const auto has_freedom = freedom.rounded > 0;
  return verdict
      .overruled((!has_freedom) & (spread.estimate() > 4 * spread.radius), splat<F64>(kInfinity))
      .overruled(constant, has_freedom ? F64{} : splat<F64>(kNan));
}

// float32 and narrower. Measuring from one of the values, the pivot, keeps NQ - S^2 from cancelling
// when the mean is large, and makes Q exactly zero on constant data.
template <class L>
struct NarrowVariance : ReducerBase<L, float> {
  using V = typename L::template Of<float>;
  using F64 = typename L::F64;
  using ReducerBase<L, float>::ReducerBase;
  static constexpr int kParts = L::template kParts<float>;
  static constexpr bool kWantsSample = true;

  struct Block {
    V pivot{};
    F64 sums[kParts]{};
    F64 squares[kParts]{};
  };

  struct State {
    F64 count{};
    F64 pivot{};
    Ball<L> sum{};
    Ball<L> squares{};

    // Moving n values' pivot down by d turns S into S + nd, and Q into Q + d (S + (S + nd)).
    NDFOLD_INLINE void merge(State other) {
      pivot = count == 0 ? other.pivot : pivot;
      other.pivot = other.count == 0 ? pivot : other.pivot;
      if (!L::all(pivot == other.pivot)) {
        const Ball<L> shift = Ball<L>::exactly(other.pivot) + Ball<L>::exactly(-pivot);
        const Ball<L> moved = other.sum + shift * Ball<L>::exactly(other.count);
        other.squares = other.squares + shift * (other.sum + moved);
        other.sum = moved;
      }
      count += other.count;
      sum = sum + other.sum;
      squares = squares + other.squares;
    }
  };

  NDFOLD_INLINE Block open(V sample) const { return {sample}; }

  template <class Keep>
  NDFOLD_INLINE void add(Block& block, V x, Keep keep) const {
    x = kept_or(keep, x, block.pivot);
    NDFOLD_UNROLL
    for (int part = 0; part < kParts; ++part) {
      const F64 offset = widened<L>(x, part, keep) - L::to_f64(block.pivot, part);
      block.sums[part] =
          part == 0 ? offset + block.sums[part] : L::add_aside(offset, block.sums[part]);
      block.squares[part] = L::multiply_add(offset, offset, block.squares[part]);
    }
  }

  static NDFOLD_INLINE void join(Block& block, const Block& other) {
    NDFOLD_UNROLL
    for (int part = 0; part < kParts; ++part) {
      block.sums[part] += other.sums[part];
      block.squares[part] += other.squares[part];
    }
  }

  struct UnboundedState {
    F64 pivot, sum, squares;

    NDFOLD_INLINE void merge(const UnboundedState& other) {
      sum += other.sum;
      squares += other.squares;
    }
  };

  NDFOLD_INLINE UnboundedState unbounded(const Block& block, int part) const {
    return {L::to_f64(block.pivot, part), block.sums[part], block.squares[part]};
  }

  // An offset d rounds once, which counts twice in its square; the square may round; at most k
  // additions follow, in any order. So Q errs by at most (k + 3) u Q, and S by (k + 1) u sum|d|,
  // where sum|d| <= sqrt(kQ) by the Cauchy-Schwarz inequality.
  NDFOLD_INLINE State close(const UnboundedState& unbounded, F64 count) const {
    const F64 relative = kRoundoff * (count + 3);
    return {count,
            unbounded.pivot,
            {unbounded.sum, relative * L::sqrt(count * unbounded.squares)},
            {unbounded.squares, relative * unbounded.squares}};
  }

  NDFOLD_INLINE State close(const Block& block, int part, const BlockInfo<L>& info) const {
    return close(unbounded(block, part), info.count);
  }

  NDFOLD_INLINE Verdict<L> finish(const State& state) const {
    const auto constant =
        (magnitude(state.squares.centre) + state.squares.radius == 0) | (state.count < 2);
    return finish_variance<L>(this->recipe, state.count, state.sum, state.squares, constant)
        .overruled(!(magnitude(state.squares.centre) < kInfinity), splat<F64>(kNan));
  }
};

// float64. A pivot would round, so the sums are taken from zero with twice the precision, and the
// extremes tell constant data.
template <class L>
struct WideVariance : ReducerBase<L, double> {
  using F64 = typename L::F64;
  using ReducerBase<L, double>::ReducerBase;

  struct Range {
    F64 lowest = splat<F64>(kInfinity);
    F64 highest = splat<F64>(-kInfinity);

    NDFOLD_INLINE F64 peak() const { return larger(larger(highest, -lowest), F64{}); }

    NDFOLD_INLINE void merge(const Range& other) {
      *this = {smaller(lowest, other.lowest), larger(highest, other.highest)};
    }
  };

  struct Block {
    CompensatedSum<L> sum{};
    CompensatedSquares<L> squares{};
    Range range{};
  };

  struct State {
    F64 count{};
    WideBall<L> sum{};
    WideBall<L> squares{};
    Range range{};

    NDFOLD_INLINE void merge(const State& other) {
      count += other.count;
      sum = sum + other.sum;
      squares = squares + other.squares;
      range.merge(other.range);
    }
  };

  NDFOLD_INLINE Block open(F64 /*sample*/) const { return {}; }

  template <class Keep>
  NDFOLD_INLINE void add(Block& block, F64 x, Keep keep) const {
    const F64 or_nan = kept_or(keep, x, splat<F64>(kNan));
    block.range = {L::min(or_nan, block.range.lowest), L::max(or_nan, block.range.highest)};
    x = kept_or(keep, x, F64{});
    block.sum.add(x);
    block.squares.add(x);
  }

  struct UnboundedState : Block {
    NDFOLD_INLINE void merge(const UnboundedState& other) {
      this->sum.merge(other.sum);
      this->squares.merge(other.squares);
      this->range.merge(other.range);
    }
  };

  NDFOLD_INLINE UnboundedState unbounded(const Block& block, int /*part*/) const { return {block}; }

  static NDFOLD_INLINE State state_of(const Block& block, F64 count, F64 steps) {
    const F64 peak = block.range.peak();
    return {count,
            {block.sum.high, block.sum.low, CompensatedSum<L>::error_bound(count, peak)},
            block.squares.ball(steps, peak),
            block.range};
  }

  NDFOLD_INLINE State close(const UnboundedState& merged, F64 count) const {
    return state_of(merged, count, CompensatedSquares<L>::steps_with_merges(count));
  }

  NDFOLD_INLINE State close(const Block& block, int /*part*/, const BlockInfo<L>& info) const {
    return state_of(block, info.count, info.count);
  }

  NDFOLD_INLINE Verdict<L> finish(const State& state) const {
    const F64 peak = state.range.peak();
    const auto constant = state.range.lowest >= state.range.highest;
    const auto special = is_nan(state.squares.high) | (peak == kInfinity);
    const Verdict<L> verdict =
        finish_variance<L>(this->recipe, state.count, state.sum, state.squares, constant);
    return unless_rounded_on_load(verdict, this->recipe, peak).overruled(special, splat<F64>(kNan));
  }
};

// Integers of 8 bits, whose blocks of squares cannot overflow 32-bit lanes.
template <class L>
struct ByteVariance : ReducerBase<L, std::int32_t> {
  using V = typename L::template Of<std::int32_t>;
  using ReducerBase<L, std::int32_t>::ReducerBase;

  struct Block {
    V sum{};
    V squares{};
  };

  struct State {
    typename L::F64 count{};
    Ball<L> sum{};
    Ball<L> squares{};

    NDFOLD_INLINE void merge(const State& other) {
      count += other.count;
      sum = sum + other.sum;
      squares = squares + other.squares;
    }
  };

  NDFOLD_INLINE Block open(V /*sample*/) const { return {}; }

  template <class Keep>
  NDFOLD_INLINE void add(Block& block, V x, Keep keep) const {
    x = kept_or(keep, x, V{});
    block.sum += x;
    block.squares += x * x;
  }

  NDFOLD_INLINE State close(const Block& block, int part, const BlockInfo<L>& info) const {
    return {info.count, Ball<L>::exactly(L::to_f64(block.sum, part)),
            Ball<L>::exactly(L::to_f64(block.squares, part))};
  }

  NDFOLD_INLINE Verdict<L> finish(const State& state) const {
    return finish_variance<L>(this->recipe, state.count, WideBall<L>::from(state.sum),
                              WideBall<L>::from(state.squares), state.count < 2);
  }
};

}  // namespace ndfold
