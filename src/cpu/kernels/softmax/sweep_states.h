#pragma once

// The states of Note [Stages] in memory and in registers, and the kernels that touch nothing else.

#include <cstddef>

#include "cpu/kernels/softmax/written.h"
#include "cpu/softmax/sweep_kernels.h"

namespace ndfold::cpu::NDFOLD_ISA {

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
inline constexpr bool kHasTwoSums = kTally == TallyKind::kFineSum || kTally == TallyKind::kTwoSums;

template <TallyKind kTally>
inline constexpr bool kIsSum = kTally == TallyKind::kCoarseSum || kHasTwoSums<kTally>;

template <TallyKind kTally>
void clear_tallies(States states, std::int64_t count) {
  for (std::int64_t slice = 0; slice < count; slice += kLanes<double>) {
    const StateAt<F64> at{states.from(slice)};
    if constexpr (kIsSum<kTally>) {
      at.store<kHasTwoSums<kTally>>(GridSum<F64>{});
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
      at.store<kHasTwoSums<kTally>>(sum);
    } else {
      Extremes<F64> extremes = at.extremes();
      extremes.merge<VectorLanes, kTally>(other.extremes());
      at.store(extremes);
    }
  }
}

// A tally in registers.
template <TallyKind kTally, class V = F64, class T = double>
struct Running {
  static constexpr bool kFine = kHasTwoSums<kTally>;
  static constexpr double kSecondSplitter =
      kTally == TallyKind::kTwoSums ? kCoarseSplitter : kFineSplitter;
  // A value that changes no sum. The least of a span has none, so that takes a repeat instead.
  static constexpr T kNeutral = kIsSum<kTally> ? 0 : -static_cast<T>(kInfinity);

  Extremes<V> extremes = Extremes<V>::template of_nothing<kTally, T>();
  GridBlock<F64, kFine> block = {};

  NDFOLD_INLINE void add(Split<V> value) {
    if constexpr (kTally == TallyKind::kTwoSums) {
      block.add_two(value.rounded, value.error);
    } else if constexpr (kIsSum<kTally>) {
      block.add(value);
    } else if constexpr (kTally != TallyKind::kNothing) {
      extremes.template add<VectorLanes, kTally>(value.rounded);
    }
  }

  NDFOLD_INLINE void add_first_lanes(Split<V> value, int count) {
    const auto exists = lane_numbers<IntegerOfSize<T>>() < count;
    const V filler = splat<V>(kTally == TallyKind::kSpan ? value.rounded[0] : kNeutral);
    add({exists ? value.rounded : filler, exists ? value.error : V{}});
  }

  // Each lane goes to its own slice.
  NDFOLD_INLINE void flush_across(States states, std::int64_t steps) {
    const StateAt<F64> at{states};
    if constexpr (kIsSum<kTally>) {
      GridSum<F64> sum = at.sum();
      sum.add(block, steps, kSecondSplitter);
      at.store<kFine>(sum);
    } else if constexpr (kTally != TallyKind::kNothing) {
      const auto wide = [](V x) { return VectorLanes::to_f64(x, 0); };
      Extremes<F64> all{wide(extremes.top), wide(extremes.other), wide(extremes.nan)};
      all.merge<VectorLanes, kTally>(at.extremes());
      at.store(all);
    }
  }

  // Copies only the part that is in use.
  NDFOLD_INLINE void assign(const Running& other) {
    if constexpr (kIsSum<kTally>) {
      block = other.block;
    } else {
      extremes = other.extremes;
    }
  }

  NDFOLD_INLINE void merge(const Running& other) {
    if constexpr (kIsSum<kTally>) {
      block = {block.coarse + other.block.coarse, block.fine + other.block.fine};
    } else {
      extremes.template merge<VectorLanes, kTally>(other.extremes);
    }
  }

  // Lanes kFirst, kFirst + kStep, ... of `a` followed by `b`.
  template <int kFirst, int kStep>
  static NDFOLD_INLINE Running picked(const Running& a, const Running& b) {
    const auto pick = [](auto x, auto y) { return pick_lanes<kLanes<T>, kFirst, kStep>(x, y); };
    Running result;
    if constexpr (kIsSum<kTally>) {
      result.block.coarse = pick(a.block.coarse, b.block.coarse);
      if constexpr (kFine) result.block.fine = pick(a.block.fine, b.block.fine);
    } else {
      result.extremes = {pick(a.extremes.top, b.extremes.top),
                         pick(a.extremes.other, b.extremes.other),
                         pick(a.extremes.nan, b.extremes.nan)};
    }
    return result;
  }

  // Merges even lanes with odd ones: those of `a` into the lower half, those of `b` above.
  static NDFOLD_INLINE Running paired(const Running& a, const Running& b) {
    Running even = picked<0, 2>(a, b);
    even.merge(picked<1, 2>(a, b));
    return even;
  }

  // The tallies of kRows slices, of which `count` exist, with a kRows-th of the lanes each.
  template <int kRows>
  static NDFOLD_INLINE Running side_by_side(const Running* rows, int count) {
    if constexpr (kRows == 1) {
      Running only;
      only.assign(*rows);
      return only;
    } else {
      constexpr int kHalf = kRows / 2;
      const Running lower = side_by_side<kHalf>(rows, count);
      if (count <= kHalf) return paired(lower, lower);
      return paired(lower, side_by_side<kHalf>(rows + kHalf, count - kHalf));
    }
  }

  // Each of up to a vector of tallies goes to its own slice, with all its lanes. That costs a
  // third of what flushing them one by one does.
  [[gnu::noinline]] static void flush_rows(const Running* rows, int count, States states,
                                           std::int64_t steps) {
    Running all = side_by_side<kLanes<double>>(rows, count);
    if constexpr (sizeof(T) == 4) all = paired(all, all);
    all.flush_across(states, steps * kLanes<T>);
  }

  // Puts the tally of all lanes in each.
  template <int kDistance = kLanes<T> / 2>
  NDFOLD_INLINE void merge_lanes() {
    merge(picked<kDistance, 1>(*this, *this));
    if constexpr (kDistance > 1) merge_lanes<kDistance / 2>();
  }

  // All lanes go to one slice.
  NDFOLD_INLINE void flush_along(States states, std::int64_t steps) {
    const StateAt<double> at{states};
    merge_lanes();
    if constexpr (kIsSum<kTally>) {
      GridSum<double> sum = at.sum();
      sum.add(GridBlock<double, kFine>{block.coarse[0], block.fine[0]}, steps * kLanes<T>,
              kSecondSplitter);
      at.store<kFine>(sum);
    } else if constexpr (kTally != TallyKind::kNothing) {
      Extremes<double> all = at.extremes();
      all.merge<ScalarLanes, kTally>({extremes.top[0], extremes.other[0], extremes.nan[0]});
      at.store(all);
    }
  }
};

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
