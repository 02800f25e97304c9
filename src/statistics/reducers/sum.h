#pragma once

// Sums, means and 1-norms.

#include "exact/wide_ball.h"
#include "statistics/reducers/reducer.h"

namespace ndfold {

// The largest magnitude in a block, and a value at or just below the smallest one that is not zero.
//
// Note [Span proof]
// A value m of precision p is a multiple of a power of two above m 2^-p, and so is every larger
// value, every sum of them and every rounding error of such sums. Multiples of q add without
// rounding while they stay within 2^53 q. So if all partial sums are at most least * 2^(53 - p),
// nothing rounded.
template <class L, class T>
struct Span {
  using V = typename L::template Of<T>;

  V peak{};
  V least = splat<V>(static_cast<T>(kInfinity));

  // One step down turns zero into a quiet NaN, which a minimum passes over.
  NDFOLD_INLINE void add(V x) {
    if constexpr (requires { L::max_magnitude(x, peak); }) {
      peak = L::max_magnitude(x, peak);
      least = L::min_magnitude(L::step_down(x), least);
    } else {
      const V size = magnitude(x);
      peak = L::max(size, peak);
      least = L::min(reinterpret<V>(bits(size) - 1), least);
    }
  }

  NDFOLD_INLINE void join(const Span& other) {
    peak = L::max(peak, other.peak);
    least = L::min(least, other.least);
  }
};

// `total` includes the initial value. Any finish but these two is left to the redo.
template <class L, class AnyBall>
NDFOLD_INLINE Verdict<L> finish_sum(const Recipe& recipe, const AnyBall& total,
                                    typename L::F64 count) {
  using F64 = typename L::F64;
  if (recipe.statistic.finish == Finish::kTotal) return total.round(recipe.format());
  if (recipe.statistic.finish != Finish::kMean) return {F64{}, MaskOf<F64>{}};
  return total.round_quotient(count, recipe.format()).overruled(count == 0, splat<F64>(kNan));
}

template <class AnyBall>
NDFOLD_INLINE AnyBall plus_initial(const AnyBall& total, const Recipe& recipe) {
  if (!recipe.has_initial) return total;
  return total + AnyBall::exactly(splat<typename AnyBall::V>(recipe.initial_real));
}

template <class L>
struct CountedTotal {
  typename L::F64 count{};
  Ball<L> total{};

  NDFOLD_INLINE void merge(const CountedTotal& other) {
    count += other.count;
    total = total + other.total;
  }
};

// float32 and narrower, in plain float64 lanes, on the word of its caller that nothing rounds.
template <class L, bool kMagnitudes>
struct UncheckedSum : ReducerBase<L, float> {
  using V = typename L::template Of<float>;
  using F64 = typename L::F64;
  using State = CountedTotal<L>;
  using ReducerBase<L, float>::ReducerBase;
  static constexpr int kParts = L::template kParts<float>;

  struct Block {
    F64 sums[kParts]{};
  };

  NDFOLD_INLINE Block open(V /*sample*/) const { return {}; }

  template <class Keep>
  static NDFOLD_INLINE void add(Block& block, V x, Keep keep) {
    x = kept_or(keep, x, V{});
    NDFOLD_UNROLL
    for (int part = 0; part < kParts; ++part) {
      const F64 wide = widened<L>(x, part, keep);
      block.sums[part] = L::add_aside(kMagnitudes ? magnitude(wide) : wide, block.sums[part]);
    }
  }

  // For values so short that two seldom round even in float32. That halves the widening.
  static NDFOLD_INLINE void add_two(Block& block, V x, V y) {
    add(block, kMagnitudes ? magnitude(x) + magnitude(y) : x + y, KeepAll{});
  }

  static NDFOLD_INLINE void join(Block& block, const Block& other) {
    NDFOLD_UNROLL
    for (int part = 0; part < kParts; ++part) block.sums[part] += other.sums[part];
  }

  struct UnboundedState {
    F64 sum;

    NDFOLD_INLINE void merge(const UnboundedState& other) { sum += other.sum; }
  };

  NDFOLD_INLINE UnboundedState unbounded(const Block& block, int part) const {
    return {block.sums[part]};
  }

  NDFOLD_INLINE State close(const UnboundedState& unbounded, F64 count) const {
    return {count, Ball<L>::exactly(unbounded.sum)};
  }

  NDFOLD_INLINE State close(const Block& block, int part, const BlockInfo<L>& info) const {
    return close(unbounded(block, part), info.count);
  }
};

// The same sums, with a span that bounds their errors.
template <class L, bool kMagnitudes>
struct NarrowSum : ReducerBase<L, float> {
  using V = typename L::template Of<float>;
  using F64 = typename L::F64;
  using Unchecked = UncheckedSum<L, kMagnitudes>;
  using State = CountedTotal<L>;

  struct Block {
    typename Unchecked::Block plain{};
    Span<L, float> span{};
  };

  // Of Note [Span proof]. A CPU's loops would otherwise look the format up for every result.
  double exact_span;

  NDFOLD_INLINE explicit NarrowSum(const Recipe& recipe)
      : ReducerBase<L, float>(recipe), exact_span(exact_span_of(recipe)) {}

  static NDFOLD_INLINE double exact_span_of(const Recipe& recipe) {
    return power_of_two(53 - format_of(recipe.input).precision);
  }

  NDFOLD_INLINE Block open(V /*sample*/) const { return {}; }

  template <class Keep>
  NDFOLD_INLINE void add(Block& block, V x, Keep keep) const {
    block.span.add(kept_or(keep, x, V{}));
    Unchecked::add(block.plain, x, keep);
  }

  static NDFOLD_INLINE void join(Block& block, const Block& other) {
    block.span.join(other.span);
    Unchecked::join(block.plain, other.plain);
  }

  struct UnboundedState {
    F64 sum, peak, least;

    NDFOLD_INLINE void merge(const UnboundedState& other) {
      *this = {sum + other.sum, L::max(peak, other.peak), L::min(least, other.least)};
    }
  };

  NDFOLD_INLINE UnboundedState unbounded(const Block& block, int part) const {
    return {block.plain.sums[part], L::to_f64(block.span.peak, part),
            L::to_f64(block.span.least, part)};
  }

  // In any order, each of the k partial sums is at most k * peak, and rounds by at most u times
  // that, unless Note [Span proof] applies.
  NDFOLD_INLINE State close(const UnboundedState& unbounded, F64 count) const {
    const F64 reach = count * unbounded.peak;
    // A GPU has no registers to spare for keeping it.
    const double span = std::is_same_v<L, ScalarLanes> ? exact_span_of(this->recipe) : exact_span;
    const F64 radius = reach <= unbounded.least * span ? F64{} : kRoundoff * count * reach;
    return {count, {unbounded.sum, radius}};
  }

  NDFOLD_INLINE State close(const Block& block, int part, const BlockInfo<L>& info) const {
    return close(unbounded(block, part), info.count);
  }

  // float64 lanes cannot overflow here, so a total that is not finite is IEEE 754's answer.
  NDFOLD_INLINE Verdict<L> finish(const State& state) const {
    const Ball<L> total = plus_initial(state.total, this->recipe);
    return finish_sum<L>(this->recipe, total, state.count)
        .overruled(!(magnitude(total.centre) < kInfinity), with_canonical_nan(total.centre));
  }
};

// A float64 sum, and the float64 sum of its rounding errors.
template <class L>
struct CompensatedSum {
  using V = typename L::F64;

  V high{};
  V low{};

  NDFOLD_INLINE void add(V x) {
    const auto sum = two_sum_aside<L>(high, x);
    high = sum.rounded;
    low = L::add_aside(sum.error, low);
  }

  NDFOLD_INLINE void merge(const CompensatedSum& other) {
    add(other.high);
    low += other.low;
  }

  // After k terms of at most `peak`, in any order, `high` has stayed within k * peak, each of its k
  // errors within u times that, and so `low` within u k^2 peak.
  static NDFOLD_INLINE V reach_of_low(V count, V peak) { return kRoundoff * count * count * peak; }

  // Only the k additions of those errors round, each by at most u times its reach.
  static NDFOLD_INLINE V error_bound(V count, V peak) {
    return kRoundoff * count * reach_of_low(count, peak) + kUnderflowLoss;
  }
};

// float64, in pairs of float64 lanes.
template <class L, bool kMagnitudes>
struct WideSum : ReducerBase<L, double> {
  using F64 = typename L::F64;
  using ReducerBase<L, double>::ReducerBase;

  struct Block {
    CompensatedSum<L> sum{};
    Span<L, double> span{};
  };

  struct State {
    F64 count{};
    WideBall<L> total{};
    F64 peak{};

    NDFOLD_INLINE void merge(const State& other) {
      count += other.count;
      total = total + other.total;
      peak = larger(peak, other.peak);
    }
  };

  NDFOLD_INLINE Block open(F64 /*sample*/) const { return {}; }

  template <class Keep>
  NDFOLD_INLINE void add(Block& block, F64 x, Keep keep) const {
    x = kept_or(keep, kMagnitudes ? magnitude(x) : x, F64{});
    block.span.add(x);
    block.sum.add(x);
  }

  struct UnboundedState : Block {
    NDFOLD_INLINE void merge(const UnboundedState& other) {
      this->sum.merge(other.sum);
      this->span.join(other.span);
    }
  };

  NDFOLD_INLINE UnboundedState unbounded(const Block& block, int /*part*/) const { return {block}; }

  // Note [Span proof], with p = 53, applied to `low`. Should its reach underflow, `low` is
  // subnormal and adds exactly anyway.
  NDFOLD_INLINE State close(const Block& block, F64 count) const {
    const F64 peak = block.span.peak;
    const auto exact = 2 * CompensatedSum<L>::reach_of_low(count, peak) <= block.span.least;
    const F64 radius = exact ? F64{} : CompensatedSum<L>::error_bound(count, peak);
    return {count, {block.sum.high, block.sum.low, radius}, peak};
  }

  NDFOLD_INLINE State close(const Block& block, int /*part*/, const BlockInfo<L>& info) const {
    return close(block, info.count);
  }

  // A plain sum that is not finite may come from overflow. NaN is the answer if no 2^63 terms could
  // overflow. Infinity is if some term was infinite, since one of the other sign would have given
  // NaN.
  NDFOLD_INLINE Verdict<L> finish(const State& state) const {
    const WideBall<L> total = plus_initial(state.total, this->recipe);
    const F64 peak = larger(splat<F64>(magnitude(this->recipe.initial_real)), state.peak);
    const auto special = (is_nan(total.high) & (peak < 0x1p950)) |
                         ((magnitude(total.high) == kInfinity) & (peak == kInfinity));
    const Verdict<L> verdict = finish_sum<L>(this->recipe, total, state.count);
    return unless_rounded_on_load(verdict, this->recipe, state.peak)
        .overruled(special, with_canonical_nan(total.high));
  }
};

// Integers of up to 16 bits, whose blocks cannot overflow 32-bit lanes.
template <class L>
struct SmallIntegerSum : ReducerBase<L, std::int32_t> {
  using V = typename L::template Of<std::int32_t>;
  using Block = V;
  using State = CountedTotal<L>;
  using ReducerBase<L, std::int32_t>::ReducerBase;

  NDFOLD_INLINE Block open(V /*sample*/) const { return V{}; }

  template <class Keep>
  NDFOLD_INLINE void add(Block& block, V x, Keep keep) const {
    block += kept_or(keep, x, V{});
  }

  NDFOLD_INLINE State close(const Block& block, int part, const BlockInfo<L>& info) const {
    return {info.count, Ball<L>::exactly(L::to_f64(block, part))};
  }

  NDFOLD_INLINE Verdict<L> finish(const State& state) const {
    const auto total = plus_initial(WideBall<L>::from(state.total), this->recipe);
    return finish_sum<L>(this->recipe, total, state.count);
  }
};

// Integer sums modulo 2^64. Storing them in a narrower dtype wraps them further.
template <class L, class T>
struct WrappingSum : ReducerBase<L, T> {
  using V = typename L::template Of<T>;
  using I64 = typename L::I64;
  using U64 = typename L::template Of<std::uint64_t>;
  using ReducerBase<L, T>::ReducerBase;
  static constexpr int kParts = L::template kParts<T>;

  struct Block {
    U64 sums[kParts]{};
  };

  struct State {
    U64 total{};

    NDFOLD_INLINE void merge(const State& other) { total += other.total; }
  };

  NDFOLD_INLINE Block open(V /*sample*/) const { return {}; }

  template <class Keep>
  NDFOLD_INLINE void add(Block& block, V x, Keep keep) const {
    x = kept_or(keep, x, V{});
    NDFOLD_UNROLL
    for (int part = 0; part < kParts; ++part) {
      block.sums[part] += reinterpret<U64>(L::to_i64(x, part));
    }
  }

  NDFOLD_INLINE State close(const Block& block, int part, const BlockInfo<L>& /*info*/) const {
    return {block.sums[part]};
  }

  NDFOLD_INLINE Verdict<L, I64> finish(const State& state) const {
    const U64 total = state.total + static_cast<std::uint64_t>(this->recipe.initial_integer);
    return Verdict<L, I64>::certain(reinterpret<I64>(total));
  }
};

}  // namespace ndfold
