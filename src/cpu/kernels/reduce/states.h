#pragma once

// Kernels on arrays of states, for any reducer R.

#include "cpu/kernels.h"
#include "cpu/kernels/simd/vector_lanes.h"
#include "statistics/reducers/reducer.h"

namespace ndfold::cpu::NDFOLD_ISA {

using I64 = VectorLanes::I64;
inline constexpr int kOutputsPerVector = kLanes<std::int64_t>;

template <class State>
struct Words {
  static constexpr int kCount = sizeof(State) / sizeof(I64);
  static_assert(kCount <= kMaxStateWords);
  I64 word[kCount];
};

template <class State>
NDFOLD_INLINE State load_state(States states) {
  Words<State> words;
  NDFOLD_UNROLL
  for (int i = 0; i < Words<State>::kCount; ++i) {
    words.word[i] = load_bytes<I64>(states.words + i * states.pitch);
  }
  return reinterpret<State>(words);
}

template <class State>
NDFOLD_INLINE void store_state(States states, const State& state) {
  const auto words = reinterpret<Words<State>>(state);
  NDFOLD_UNROLL
  for (int i = 0; i < Words<State>::kCount; ++i) {
    store_bytes(states.words + i * states.pitch, words.word[i]);
  }
}

// Makes `state` the first summary in `states`, or merges it in.
template <class State>
NDFOLD_INLINE void deposit(States states, State state, bool first) {
  if (!first) {
    State merged = load_state<State>(states);
    merged.merge(state);
    state = merged;
  }
  store_state(states, state);
}

// A Block, and how many elements each of its lanes has kept.
template <class R>
struct CountedBlock {
  typename R::Block block;
  Vector<IntegerOfSize<typename R::Element>> count;
};

template <class R>
concept HasUnchecked = requires {
  typename R::Unchecked;
};

// Whether to try Note [Inexact flag] on so many elements. If so, the flag is lowered.
NDFOLD_INLINE bool starts_unchecked(std::int64_t elements, Backoff& backoff) {
  if (elements < tuning::kWorthTheFlag || !backoff.is_due()) return false;
  lower_inexact_flag();
  return true;
}

// The reducers with so little to do for each vector that a loop's own work would show.
template <class R>
concept IsLight = requires(typename R::Block block) {
  R::join(block, block);
};

template <class R, class Stored>
concept AddsTwoAtOnce = std::is_same_v<Stored, BFloat16> && requires {
  &R::add_two;
};

template <class Stored>
NDFOLD_INLINE auto keep_all_at(const std::byte* address) {
  if constexpr (kLoadsInParts<Stored>) {
    return KeepAllAt<Stored>{{}, address};
  } else {
    return KeepAll{};
  }
}

template <class State>
void clear_states(States states, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += kOutputsPerVector) store_state(states.from(i), State{});
}

template <class State>
void merge_states(States into, States from, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += kOutputsPerVector) {
    deposit(into.from(i), load_state<State>(from.from(i)), false);
  }
}

[[gnu::noinline]] inline void mark_unproven(Results& results, std::int64_t first,
                                            std::int64_t count, I64 proven) {
  proven |= lane_numbers<std::int64_t>() >= count;
  if (VectorLanes::all(proven)) return;
  for (; results.marked < first; results.marked += kOutputsPerVector) {
    store_bytes(results.proven + results.marked, ~I64{});
  }
  store_bytes(results.proven + first, proven);
  results.marked = first + smaller<std::int64_t>(count, kOutputsPerVector);
}

// Takes the verdicts on a tile's outputs, a vector at a time and in order.
class ResultSink {
 public:
  NDFOLD_INLINE explicit ResultSink(Results& results)
      : values_(results.values), as_float32_(results.as_float32), results_(results) {}

  // `count` outputs are left, from `first` on.
  template <class Value>
  NDFOLD_INLINE void put(std::int64_t first, std::int64_t count,
                         const Verdict<VectorLanes, Value>& verdict) const {
    if (!VectorLanes::all(verdict.proven)) [[unlikely]] {
      mark_unproven(results_, first, count, verdict.proven);
    }
    if constexpr (std::is_same_v<Value, VectorLanes::F64>) {
      if (as_float32_) {
        return store(first, count, __builtin_convertvector(verdict.value, FloatPart));
      }
    }
    store(first, count, verdict.value);
  }

 private:
  template <class V>
  NDFOLD_INLINE void store(std::int64_t first, std::int64_t count, V values) const {
    constexpr std::int64_t kSize = sizeof(values[0]);
    std::byte* const to = values_ + first * kSize;
    if (count >= kOutputsPerVector) [[likely]] {
      store_bytes(to, values);
    } else if (count == 1) {
      store_bytes(to, values[0]);  // A load of a masked store's bytes must wait for it.
    } else {
      store_partial(to, values, count * kSize);
    }
  }

  // Copies that the stores cannot alias.
  std::byte* values_;
  bool as_float32_;
  Results& results_;
};

template <class R>
[[gnu::noinline]] void finish_states(const Recipe& shared_recipe, States states, std::int64_t first,
                                     std::int64_t count, Results& results) {
  const Recipe recipe = shared_recipe;  // A copy that the stores below cannot alias.
  const R reducer(recipe);
  const ResultSink sink(results);
  for (std::int64_t i = 0; i < count; i += kOutputsPerVector) {
    sink.put(first + i, count - i, reducer.finish(load_state<typename R::State>(states.from(i))));
  }
}

}  // namespace ndfold::cpu::NDFOLD_ISA
