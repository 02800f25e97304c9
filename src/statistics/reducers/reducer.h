#pragma once

// Note [Reducers]
// A reducer is the arithmetic of one family of statistics, with no loops in it. Access patterns,
// threads and CUDA are written once, over any reducer. Each lane reduces on its own (Note [Lanes]).
//
//   Element                   float, double, int32_t or int64_t: what the input is widened to.
//   Block                     The registers that take up to kMaxBlockSteps elements per lane.
//   State                     A summary of any number of elements: 64-bit lanes only, so that it
//                             can be moved as words. State{} is empty; merge() joins two, in any
//                             order.
//   open(sample)              An empty Block. If kWantsSample, `sample` is one of the elements to
//                             come where there is one, else zero.
//   add(block, x, keep)       Takes x in the lanes where `keep`, a mask or KeepAll, is set.
//                             If kTakesPairs, it is add(block, x, y, keep).
//   close(block, part, info)  The State of one part of a Block's lanes.
//   finish(state)             A Verdict: float64 or int64 results, and which of them are proven.
//                             The redo computes the rest from exact sums.
//
// States are slow to merge, as each merge bounds its own error. So a reducer may close in two
// steps, between which the lanes of a short run are merged with plain arithmetic:
//
//   unbounded(block, part)    An UnboundedState: 64-bit lanes with no error bounds yet. merge()
//                             joins two whose Blocks were opened with the same sample.
//   close(unbounded, count)   Its State, given its number of elements: kMaxUnboundedCount at most.
//
// Two more members are optional:
//
//   join(block, other)        Takes in a Block that was opened with the same sample. With it, a
//                             loop can feed several Blocks in turn and wait for none of them.
//   Unchecked                 A cheaper reducer with the same State, which is right only if none of
//                             its additions rounds. See Note [Inexact flag].

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "exact/ball.h"
#include "exact/lanes.h"
#include "statistics/recipe.h"

namespace ndfold {

// Error bounds grow with a Block's length, and 32-bit integer lanes must not overflow within one.
// Neither is so tight that a kernel may not add one more step, for the edges of an unaligned run.
inline constexpr int kMaxBlockSteps = 256;
// The most for which Note [Balls] lets a bound drop its higher terms.
inline constexpr std::int64_t kMaxUnboundedCount = 1024;

inline constexpr std::int64_t kLowestInt64 = INT64_MIN;
inline constexpr std::int64_t kHighestInt64 = INT64_MAX;

// For a recipe that has reached reducers which cannot compute it. That is a fault of its op.
[[noreturn]] void refuse_recipe();

// What the caller knows about the elements of a Block.
template <class L>
struct BlockInfo {
  typename L::F64 count;   // How many were kept.
  typename L::I64 origin;  // The position of the first step.
  std::int64_t stride;     // The distance in position between steps.
};

// A mask that is known to be all true.
struct KeepAll {};

// The same, for lanes that were loaded from adjacent elements.
template <class Element>
struct KeepAllAt : KeepAll {
  using Stored = Element;
  const std::byte* address;
};

template <class Keep>
inline constexpr bool kKeepsAll = std::is_base_of_v<KeepAll, Keep>;

// One part of float32 lanes as float64. Widening from memory spares the processor's shuffle port.
template <class L, class V, class Keep>
NDFOLD_INLINE typename L::F64 widened(V x, int part, Keep keep) {
  if constexpr (requires { keep.address; }) {
    return L::template load_as_f64<typename Keep::Stored>(keep.address, part);
  } else {
    return L::to_f64(x, part);
  }
}

template <class Keep, class V>
NDFOLD_INLINE V kept_or(Keep keep, V x, V neutral) {
  if constexpr (kKeepsAll<Keep>) {
    return x;
  } else {
    return keep ? x : neutral;
  }
}

// Tells the values that a Skip leaves in. It compares values and not bits, because a GPU's `abs`
// may leave a NaN its sign.
template <class L, class T>
class Gate {
 public:
  using V = typename L::template Of<T>;

  NDFOLD_INLINE explicit Gate(Skip skip) {
    if constexpr (std::is_floating_point_v<T>) {
      largest_ =
          splat<V>(skip == Skip::kNonFinite ? largest_finite<T>() : static_cast<T>(kInfinity));
      keeps_nan_ = splat<V>(static_cast<T>(skip == Skip::kNothing)) != 0;
    }
  }

  NDFOLD_INLINE MaskOf<V> passes(V x) const {
    if constexpr (std::is_floating_point_v<T>) {
      return (magnitude(x) <= largest_) | keeps_nan_;
    } else {
      return V{} == V{};
    }
  }

 private:
  V largest_{};
  decltype(V{} == V{}) keeps_nan_{};
};

// The names that every reducer uses.
template <class L, class T>
struct ReducerBase {
  using Lanes = L;
  using Element = T;
  static constexpr bool kWantsSample = false;
  static constexpr bool kTakesPairs = false;
  // Whether one State may be finished for several recipes.
  static constexpr bool kServesSeveral = false;

  NDFOLD_INLINE explicit ReducerBase(const Recipe& recipe) : recipe(recipe) {}

  const Recipe& recipe;
};

// Wide integers reach float64 lanes rounded from 2^53 on, and then prove nothing.
template <class L>
NDFOLD_INLINE Verdict<L> unless_rounded_on_load(Verdict<L> verdict, const Recipe& recipe,
                                                typename L::F64 peak) {
  if (recipe.has_wide_integers()) verdict.proven = verdict.proven & (peak < 0x1p53);
  return verdict;
}

template <class V>
NDFOLD_INLINE V with_canonical_nan(V x) {
  return is_nan(x) ? splat<V>(kNan) : x;
}

}  // namespace ndfold
