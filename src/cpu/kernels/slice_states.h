#pragma once

// The states of Note [Stages] in memory, and the kernels that touch nothing else.

#include <cstddef>

#include "cpu/kernels/vector_lanes.h"
#include "cpu/slice_kernels.h"

namespace ndfold::cpu::NDFOLD_ISA {

using F64 = VectorLanes::F64;

// The members of SliceState, each with the number of its first word.
template <template <class> class Member>
inline constexpr int kFirstWord = 0;
template <>
inline constexpr int kFirstWord<Extremes> = offsetof(SliceState<double>, extremes) / 8;
template <>
inline constexpr int kFirstWord<GridSum> = offsetof(SliceState<double>, sum) / 8;

// Reads and writes words as V: a double for one slice, or a vector for several neighbours.
template <class V>
struct StateAt {
  States states;

  template <class W = V>
  NDFOLD_INLINE W word(int number) const {
    return load_bytes<W>(states.words + number * states.pitch);
  }

  template <class... W>
  NDFOLD_INLINE void set(int number, W... words) const {
    (store_bytes(states.words + number++ * states.pitch, words), ...);
  }

  NDFOLD_INLINE SliceConstants<V> constants() const {
    return {word(0), word(1), word(2), word(3), word(4), word(5)};
  }

  NDFOLD_INLINE Extremes<V> extremes() const {
    constexpr int kAt = kFirstWord<Extremes>;
    return {word(kAt), word(kAt + 1), word(kAt + 2)};
  }

  NDFOLD_INLINE GridSum<V> sum() const {
    constexpr int kAt = kFirstWord<GridSum>;
    using W = BitsOf<V>;
    return {{word<W>(kAt), word<W>(kAt + 1)}, {word<W>(kAt + 2), word<W>(kAt + 3)}};
  }

  NDFOLD_INLINE void store(const SliceConstants<V>& c) const {
    set(0, c.result, c.shift, c.offset, c.scale, c.factor, c.factor_tail);
  }

  NDFOLD_INLINE void store(const Extremes<V>& e) const {
    set(kFirstWord<Extremes>, e.top, e.other, e.nan);
  }

  template <bool kFine>
  NDFOLD_INLINE void store(const GridSum<V>& s) const {
    set(kFirstWord<GridSum>, s.coarse.high, s.coarse.low);
    if constexpr (kFine) set(kFirstWord<GridSum> + 2, s.fine.high, s.fine.low);
  }
};

template <TallyKind kTally>
inline constexpr bool kIsSum = kTally == TallyKind::kCoarseSum || kTally == TallyKind::kFineSum;

template <TallyKind kTally>
void clear_tallies(States states, std::int64_t count) {
  for (std::int64_t slice = 0; slice < count; slice += kLanes<double>) {
    const StateAt<F64> at{states.from(slice)};
    if constexpr (kIsSum<kTally>) {
      at.store<kTally == TallyKind::kFineSum>(GridSum<F64>{});
    } else {
      at.store(Extremes<F64>::of_nothing<kTally>());
    }
  }
}

template <TallyKind kTally>
void merge_tallies(States into, States from, std::int64_t count) {
  for (std::int64_t slice = 0; slice < count; slice += kLanes<double>) {
    const StateAt<F64> at{into.from(slice)};
    const StateAt<F64> other{from.from(slice)};
    if constexpr (kIsSum<kTally>) {
      GridSum<F64> sum = at.sum();
      sum.merge(other.sum());
      at.store<kTally == TallyKind::kFineSum>(sum);
    } else {
      Extremes<F64> extremes = at.extremes();
      extremes.merge<VectorLanes, kTally>(other.extremes());
      at.store(extremes);
    }
  }
}

template <class S>
[[gnu::flatten]] void settle_states(States states, std::int64_t count, SliceNumbers numbers) {
  for (std::int64_t slice = 0; slice < count; slice += kLanes<double>) {
    const StateAt<F64> at{states.from(slice)};
    SliceState<F64> state{at.constants(), at.extremes(), at.sum()};
    S::settle(state, numbers);
    at.store(state.constants);
  }
}

}  // namespace ndfold::cpu::NDFOLD_ISA
