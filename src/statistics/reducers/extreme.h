#pragma once

// Minima, maxima, infinity norms and the positions of extremes. All search for the largest value,
// after a change of bits that puts the wanted order on signed lanes.

#include "statistics/reducers/reducer.h"

namespace ndfold {

template <class L, class T>
class Ordering {
 public:
  using V = typename L::template Of<T>;
  using F64 = typename L::F64;
  using I64 = typename L::I64;
  using Bits = IntegerOfSize<T>;
  static constexpr bool kFloating = std::is_floating_point_v<T>;
  static constexpr Bits kSign = sizeof(T) == 4 ? INT32_MIN : static_cast<Bits>(kLowestInt64);

  NDFOLD_INLINE Ordering(const Recipe& recipe, Reducer reducer, Merge seeks)
      : descending_(seeks == Merge::kLeast) {
    if (reducer == Reducer::kExtremeMagnitude) keep_ = ~kSign;
    if (descending_) flip_ = kFloating ? kSign : ~Bits{0};
    if (recipe.input == (sizeof(T) == 4 ? DType::kUInt32 : DType::kUInt64) && !kFloating) {
      flip_ ^= kSign;
    }
  }

  NDFOLD_INLINE V orient(V x) const { return reinterpret<V>((bits(x) & keep_) ^ flip_); }

  static NDFOLD_INLINE V bottom() {
    if constexpr (kFloating) {
      return splat<V>(static_cast<T>(-kInfinity));
    } else {
      return splat<V>(kSign);
    }
  }

  // An int64 that orders as oriented values do, with -0 below +0 and positive NaN on top.
  static NDFOLD_INLINE I64 key(V oriented, int part) {
    if constexpr (kFloating) {
      return mirror_negatives(bits(L::to_f64(oriented, part)));
    } else {
      return L::to_i64(oriented, part);
    }
  }

  // The float64 or int64 behind a key. The lowest key of a float stands for NaN.
  NDFOLD_INLINE auto value(I64 key) const {
    if constexpr (kFloating) {
      const auto oriented = reinterpret<F64>(mirror_negatives(key));
      return with_canonical_nan(descending_ ? -oriented : oriented);
    } else {
      return key ^ static_cast<std::int64_t>(flip_);
    }
  }

  // The inverse of `value`.
  NDFOLD_INLINE I64 key_of(double real) const {
    return mirror_negatives(bits(splat<F64>(is_nan(real) ? kNan : descending_ ? -real : real)));
  }
  NDFOLD_INLINE I64 key_of(std::int64_t integer) const {
    return splat<I64>(static_cast<std::int64_t>(static_cast<Bits>(integer) ^ flip_));
  }

 private:
  static NDFOLD_INLINE I64 mirror_negatives(I64 x) { return x < 0 ? x ^ kHighestInt64 : x; }

  Bits keep_ = ~Bits{0};
  Bits flip_ = 0;
  bool descending_;
};

// With nothing to compare, a float gives NaN. An integer's recipe always has an initial value.
template <class L, class T>
struct Extreme : ReducerBase<L, T> {
  using Order = Ordering<L, T>;
  using V = typename L::template Of<T>;
  using I64 = typename L::I64;

  struct Block {
    V best = Order::bottom();
    // `max` passes over NaN and takes either zero, so floats track both apart.
    MaskOf<V> saw_nan{};
    BitsOf<V> common_bits = ~BitsOf<V>{};
  };

  struct State {
    I64 key = splat<I64>(kLowestInt64);

    NDFOLD_INLINE void merge(const State& other) { key = larger(key, other.key); }
  };

  Order order;

  // A Summary gives constants here, which spares registers that a GPU lacks.
  NDFOLD_INLINE Extreme(const Recipe& recipe, Reducer reducer, Merge seeks)
      : ReducerBase<L, T>(recipe), order(recipe, reducer, seeks) {}
  NDFOLD_INLINE explicit Extreme(const Recipe& recipe)
      : Extreme(recipe, recipe.statistic.reducer, recipe.statistic.merge) {}

  NDFOLD_INLINE Block open(V /*sample*/) const { return {}; }

  template <class Keep>
  NDFOLD_INLINE void add(Block& block, V x, Keep keep) const {
    x = kept_or(keep, order.orient(x), Order::bottom());
    block.best = L::max(x, block.best);
    if constexpr (Order::kFloating) {
      block.saw_nan |= is_nan(x);
      block.common_bits &= bits(x);
    }
  }

  static NDFOLD_INLINE void join(Block& block, const Block& other) {
    block.best = L::max(other.best, block.best);
    block.saw_nan |= other.saw_nan;
    block.common_bits &= other.common_bits;
  }

  using UnboundedState = State;

  NDFOLD_INLINE State unbounded(const Block& block, int part) const {
    V best = block.best;
    if constexpr (Order::kFloating) {
      // The largest value is negative only if all are.
      best = reinterpret<V>(bits(best) & (block.common_bits | ~sign_bit<V>()));
      best = block.saw_nan ? splat<V>(static_cast<T>(kNan)) : best;
    }
    return {Order::key(best, part)};
  }

  NDFOLD_INLINE State close(const State& found, typename L::F64 count) const {
    return {count == 0 ? State{}.key : found.key};
  }

  NDFOLD_INLINE State close(const Block& block, int part, const BlockInfo<L>& info) const {
    return close(unbounded(block, part), info.count);
  }

  NDFOLD_INLINE auto finish(State state) const {
    const Recipe& recipe = this->recipe;
    if (recipe.has_initial) {
      state.merge({Order::kFloating ? order.key_of(recipe.initial_real)
                                    : order.key_of(recipe.initial_integer)});
    }
    return Verdict<L, decltype(order.value(state.key))>::certain(order.value(state.key));
  }
};

// The first position of the extreme, or of NaN; -1 with nothing to compare. Within a Block,
// positions must rise with each step.
template <class L, class T>
struct ArgExtreme : ReducerBase<L, T> {
  using Order = Ordering<L, T>;
  using V = typename L::template Of<T>;
  using Steps = BitsOf<V>;
  using I64 = typename L::I64;
  static constexpr IntegerOfSize<T> kNever = kMaxBlockSteps;

  struct Block {
    V best = Order::bottom();
    Steps best_step{};
    Steps nan_step = splat<Steps>(kNever);
    Steps step{};
  };

  struct State {
    I64 key = splat<I64>(kLowestInt64);
    I64 position = splat<I64>(kHighestInt64);

    NDFOLD_INLINE void merge(const State& other) {
      const auto yields = (other.key > key) | ((other.key == key) & (other.position < position));
      key = yields ? other.key : key;
      position = yields ? other.position : position;
    }
  };

  Order order;

  NDFOLD_INLINE explicit ArgExtreme(const Recipe& recipe)
      : ReducerBase<L, T>(recipe), order(recipe, Reducer::kPosition, recipe.statistic.merge) {}

  NDFOLD_INLINE Block open(V /*sample*/) const { return {}; }

  // Until a value beats `bottom`, `best_step` rests on the first step that was kept.
  template <class Keep>
  NDFOLD_INLINE void add(Block& block, V x, Keep keep) const {
    x = kept_or(keep, order.orient(x), Order::bottom());
    block.best_step = x > block.best ? block.step : block.best_step;
    block.best = L::max(x, block.best);
    if constexpr (Order::kFloating) {
      block.nan_step = is_nan(x) ? smaller(block.step, block.nan_step) : block.nan_step;
    }
    if constexpr (!kKeepsAll<Keep>) {
      block.best_step =
          ((!keep) & (block.best_step == block.step)) ? block.step + 1 : block.best_step;
    }
    block.step += 1;
  }

  NDFOLD_INLINE State close(const Block& block, int part, const BlockInfo<L>& info) const {
    V best = block.best;
    Steps step = block.best_step;
    if constexpr (Order::kFloating) {
      const auto saw_nan = block.nan_step != kNever;
      best = saw_nan ? splat<V>(static_cast<T>(kNan)) : best + T{0};  // -0 ties with +0.
      step = saw_nan ? block.nan_step : step;
    }
    const auto empty = info.count == 0;
    return {empty ? State{}.key : Order::key(best, part),
            empty ? State{}.position : info.origin + L::to_i64(step, part) * info.stride};
  }

  NDFOLD_INLINE Verdict<L, I64> finish(const State& state) const {
    return Verdict<L, I64>::certain(state.position == kHighestInt64 ? ~I64{} : state.position);
  }
};

}  // namespace ndfold
