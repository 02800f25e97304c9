#pragma once

// The 2-norm and its square.

#include "exact/wide_ball.h"
#include "statistics/reducers/reducer.h"

namespace ndfold {

// float32 and narrower. Their squares are exact in float64, and can neither overflow nor underflow.
template <class L>
struct NarrowNorm2 : ReducerBase<L, float> {
  using V = typename L::template Of<float>;
  using F64 = typename L::F64;
  using ReducerBase<L, float>::ReducerBase;
  static constexpr int kParts = L::template kParts<float>;

  struct Block {
    F64 squares[kParts]{};
  };

  struct State {
    Ball<L> squares{};

    NDFOLD_INLINE void merge(const State& other) { squares = squares + other.squares; }
  };

  NDFOLD_INLINE Block open(V /*sample*/) const { return {}; }

  template <class Keep>
  NDFOLD_INLINE void add(Block& block, V x, Keep keep) const {
    x = kept_or(keep, x, V{});
    NDFOLD_UNROLL
    for (int part = 0; part < kParts; ++part) {
      const F64 wide = widened<L>(x, part, keep);
      block.squares[part] = L::multiply_add(wide, wide, block.squares[part]);
    }
  }

  static NDFOLD_INLINE void join(Block& block, const Block& other) {
    NDFOLD_UNROLL
    for (int part = 0; part < kParts; ++part) block.squares[part] += other.squares[part];
  }

  struct UnboundedState {
    F64 squares;

    NDFOLD_INLINE void merge(const UnboundedState& other) { squares += other.squares; }
  };

  NDFOLD_INLINE UnboundedState unbounded(const Block& block, int part) const {
    return {block.squares[part]};
  }

  // No partial sum passes the total, so each of the k roundings is at most u times that.
  NDFOLD_INLINE State close(const UnboundedState& unbounded, F64 count) const {
    return {{unbounded.squares, kRoundoff * count * unbounded.squares}};
  }

  NDFOLD_INLINE State close(const Block& block, int part, const BlockInfo<L>& info) const {
    return close(unbounded(block, part), info.count);
  }

  NDFOLD_INLINE Verdict<L> finish(const State& state) const {
    const F64 plain = state.squares.centre;
    return (this->recipe.statistic.takes_root ? state.squares.sqrt() : state.squares)
        .round(this->recipe.format())
        .overruled(!(plain < kInfinity), with_canonical_nan(plain));
  }
};

// A float64 sum of squares, and the float64 sum of the errors of its products and additions.
template <class L>
struct CompensatedSquares {
  using F64 = typename L::F64;

  F64 high{};
  F64 low{};

  NDFOLD_INLINE void add(F64 x) {
    const auto square = two_product<L>(x, x);
    const auto sum = two_sum(high, square.rounded);
    high = sum.rounded;
    low = L::add_aside(sum.error + square.error, low);
  }

  // Its two additions to `low` count as two steps.
  NDFOLD_INLINE void merge(const CompensatedSquares& other) {
    const auto sum = two_sum(high, other.high);
    high = sum.rounded;
    low += sum.error + other.low;
  }

  // The steps of `count` terms in merged lanes. A lane's first step is exact, and a merge rounds
  // only if both sides have terms.
  static NDFOLD_INLINE F64 steps_with_merges(F64 count) { return 2 * count; }

  // With H the final `high`, the k errors of the additions total at most k u H and those of the
  // products u H. So a step's two errors sum to at most 2u H, and `low` stays within (k + 1) u H.
  // The k steps round by at most k (k + 3) u^2 H in all. Tiny squares underflow.
  NDFOLD_INLINE WideBall<L> ball(F64 count, F64 peak) const {
    const F64 bound = kRoundoff * kRoundoff * count * (count + 3) * high + kUnderflowLoss;
    return {high, low, peak == 0 ? F64{} : bound};
  }
};

template <class L>
struct WideNorm2 : ReducerBase<L, double> {
  using F64 = typename L::F64;
  using ReducerBase<L, double>::ReducerBase;

  struct Block {
    CompensatedSquares<L> squares{};
    F64 peak{};
  };

  struct State {
    WideBall<L> squares{};
    F64 peak{};

    NDFOLD_INLINE void merge(const State& other) {
      squares = squares + other.squares;
      peak = larger(peak, other.peak);
    }
  };

  NDFOLD_INLINE Block open(F64 /*sample*/) const { return {}; }

  template <class Keep>
  NDFOLD_INLINE void add(Block& block, F64 x, Keep keep) const {
    x = kept_or(keep, x, F64{});
    block.squares.add(x);
    block.peak = L::max(magnitude(x), block.peak);
  }

  struct UnboundedState : Block {
    NDFOLD_INLINE void merge(const UnboundedState& other) {
      this->squares.merge(other.squares);
      this->peak = L::max(this->peak, other.peak);
    }
  };

  NDFOLD_INLINE UnboundedState unbounded(const Block& block, int /*part*/) const { return {block}; }

  NDFOLD_INLINE State close(const UnboundedState& merged, F64 count) const {
    const F64 steps = CompensatedSquares<L>::steps_with_merges(count);
    return {merged.squares.ball(steps, merged.peak), merged.peak};
  }

  NDFOLD_INLINE State close(const Block& block, int /*part*/, const BlockInfo<L>& info) const {
    return {block.squares.ball(info.count, block.peak), block.peak};
  }

  // Overflow can make the plain sum of squares infinite, but only NaN can make it NaN.
  NDFOLD_INLINE Verdict<L> finish(const State& state) const {
    const F64 plain = state.squares.high;
    const WideBall<L> result =
        this->recipe.statistic.takes_root ? state.squares.sqrt() : state.squares;
    const Verdict<L> verdict = result.round(this->recipe.format());
    return unless_rounded_on_load(verdict, this->recipe, state.peak)
        .overruled(is_nan(plain) | (state.peak == kInfinity), with_canonical_nan(plain));
  }
};

}  // namespace ndfold
