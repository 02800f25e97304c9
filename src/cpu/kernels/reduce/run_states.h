#pragma once

// From the blocks of runs, each spread over all lanes, to states with one run in each lane.

#include "cpu/kernels/reduce/states.h"

namespace ndfold::cpu::NDFOLD_ISA {

// Closes a block of one run into `state`, whose lanes all belong to that run.
template <class R>
[[gnu::noinline]] void close_run(const Recipe& recipe, const CountedBlock<R>& counted,
                                 std::int64_t position, std::int64_t position_stride, bool first,
                                 typename R::State& state) {
  using T = typename R::Element;
  const R reducer(recipe);
  const auto close = [&](int part) {
    const I64 lane = lane_numbers<std::int64_t>() + part * kOutputsPerVector;
    return reducer.close(counted.block, part,
                         {VectorLanes::to_f64(counted.count, part),
                          position + lane * position_stride, kLanes<T> * position_stride});
  };
  typename R::State closed = close(0);
  if constexpr (VectorLanes::kParts<T> == 2) closed.merge(close(1));
  if (first) {
    state = closed;
  } else {
    state.merge(closed);
  }
}

// Merges even lanes with odd ones: those of `first` into the lower half, those of `second` above.
template <class State>
NDFOLD_INLINE State merge_pair(const State& first, const State& second) {
  const auto a = reinterpret<Words<State>>(first);
  const auto b = reinterpret<Words<State>>(second);
  Words<State> even;
  Words<State> odd;
  NDFOLD_UNROLL
  for (int w = 0; w < Words<State>::kCount; ++w) {
    even.word[w] = pick_lanes<kOutputsPerVector, 0, 2>(a.word[w], b.word[w]);
    odd.word[w] = pick_lanes<kOutputsPerVector, 1, 2>(a.word[w], b.word[w]);
  }
  auto merged = reinterpret<State>(even);
  merged.merge(reinterpret<State>(odd));
  return merged;
}

// Turns `count` states, each spread over its lanes, into one with a run in each lane. Every round
// halves the lanes per run and the number of states.
template <class State>
[[gnu::noinline]] void merge_runs(State* runs, int count, State& merged) {
  int lanes_per_run = kOutputsPerVector;
  for (; count > 1; count = (count + 1) / 2, lanes_per_run /= 2) {
    for (int i = 0; i < count; i += 2)
      runs[i / 2] = merge_pair(runs[i], runs[smaller(i + 1, count - 1)]);
  }
  State last = runs[0];
  NDFOLD_NO_UNROLL
  for (; lanes_per_run > 1; lanes_per_run /= 2) last = merge_pair(last, last);
  merged = last;
}

template <class R>
concept HasUnboundedState = requires {
  typename R::UnboundedState;
};

template <HasUnboundedState R>
struct CountedUnbounded {
  typename R::UnboundedState unbounded;
  VectorLanes::F64 count;

  NDFOLD_INLINE void merge(const CountedUnbounded& other) {
    unbounded.merge(other.unbounded);
    count += other.count;
  }
};

// The unbounded states of kRuns blocks, of which `count` exist, with a kRuns-th of the lanes each.
// They are small enough to be merged in registers.
template <int kRuns, HasUnboundedState R>
NDFOLD_INLINE CountedUnbounded<R> merged_unbounded(const R& reducer, const CountedBlock<R>* blocks,
                                                   int count) {
  if constexpr (kRuns == 1) {
    const auto unbounded = [&](int part) __attribute__((always_inline)) {
      return CountedUnbounded<R>{reducer.unbounded(blocks->block, part),
                                 VectorLanes::to_f64(blocks->count, part)};
    };
    CountedUnbounded<R> whole = unbounded(0);
    if constexpr (VectorLanes::kParts<typename R::Element> == 2) whole.merge(unbounded(1));
    return whole;
  } else {
    constexpr int kHalf = kRuns / 2;
    const CountedUnbounded<R> lower = merged_unbounded<kHalf>(reducer, blocks, count);
    if (count <= kHalf) return merge_pair(lower, lower);
    return merge_pair(lower, merged_unbounded<kHalf>(reducer, blocks + kHalf, count - kHalf));
  }
}

// For runs of one block each: merges the lanes first, so that one closing serves them all. Unless
// they are gated, each has `length` elements.
template <HasUnboundedState R, bool kGated>
[[gnu::noinline]] void close_short_runs(const Recipe& recipe, const CountedBlock<R>* blocks,
                                        int count, std::int64_t length, typename R::State& state) {
  const R reducer(recipe);
  const CountedUnbounded<R> merged = merged_unbounded<kOutputsPerVector>(reducer, blocks, count);
  state =
      reducer.close(merged.unbounded,
                    kGated ? merged.count : splat<VectorLanes::F64>(static_cast<double>(length)));
}

}  // namespace ndfold::cpu::NDFOLD_ISA
