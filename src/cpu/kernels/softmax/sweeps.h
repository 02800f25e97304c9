#pragma once

// One stage over one tile of T, along slices or across them.

#include "cpu/kernels/softmax/sweep_states.h"

namespace ndfold::cpu::NDFOLD_ISA {

// Independent vectors in each turn of a loop.
inline constexpr int kInterleaved = 4;

struct Place {
  std::int64_t row;
  std::int64_t column;
};

// A tile's elements, a vector of float64 at a time. Only a partial vector minds `count`.
template <class S, class T>
struct TileCursor {
  // Copies that the stores cannot alias.
  Tile tile;
  WrittenRows written;

  template <class Stored, bool kPartial>
  static NDFOLD_INLINE F64 read(const Rows& rows, std::int64_t row, std::int64_t column,
                                int count) {
    const std::byte* at = rows.data + row * rows.stride + column * std::int64_t{sizeof(Stored)};
    if constexpr (kPartial) {
      return VectorLanes::to_f64(load_partial<Stored, Stored>(at, count, rows.readable_end), 0);
    }
    return sizeof(Stored) == 4 ? VectorLanes::load_as_f64(at, 0) : load_bytes<F64>(at);
  }

  template <bool kPartial>
  NDFOLD_INLINE F64 parameter(int which, std::int64_t row, std::int64_t column, int count) const {
    const Rows& rows = which == 0 ? tile.second : tile.third;
    if constexpr (!S::kTakesParameters) return F64{};
    if (tile.one_per_row[which])
      return splat<F64>(load_bytes<double>(rows.data + row * rows.stride));
    if (sizeof(T) == 4 && tile.is_float32[which]) {
      return read<float, kPartial>(rows, row, column, count);
    }
    return read<double, kPartial>(rows, row, column, count);
  }

  template <bool kPartial>
  NDFOLD_INLINE Split<F64> value(const SliceConstants<F64>& constants, std::int64_t row,
                                 std::int64_t column, int count = 0) const {
    const F64 x = read<T, kPartial>(tile.values, row, column, count);
    if constexpr (S::kSurveys) {
      return whole(x);
    } else {
      return S::value(constants, {x, parameter<kPartial>(0, row, column, count),
                                  parameter<kPartial>(1, row, column, count)});
    }
  }

  // Takes `turns` times kInterleaved whole vectors from `first` on, along a row or down a column.
  template <bool kAlong>
  NDFOLD_INLINE void take_turns(const SliceConstants<F64>& constants, Running<S::kTally>& running,
                                Place first, std::int64_t turns) const {
    const auto place = [first](std::int64_t n) {
      return kAlong ? Place{first.row, first.column + n * kLanes<double>}
                    : Place{first.row + n, first.column};
    };
    if (turns == 0) return;
    const auto first_step = [&](std::int64_t n) {
      if constexpr (S::kHasTwoSteps) {
        return S::first_step(constants,
                             read<T, false>(tile.values, place(n).row, place(n).column, 0));
      } else {
        return n;
      }
    };
    decltype(first_step(0)) begun[kInterleaved];
    NDFOLD_UNROLL
    for (int i = 0; i < kInterleaved; ++i) begun[i] = first_step(i);
    const std::int64_t last = (turns - 1) * kInterleaved;
    for (std::int64_t n = 0; n <= last; n += kInterleaved) {
      if constexpr (!kAlong) {
        NDFOLD_UNROLL
        for (int i = 0; i < kInterleaved; ++i)
          prefetch(place(n + i).row, first.column, kLanes<double>);
      } else if constexpr (kIsSum<S::kTally> || S::kTakesParameters) {
        prefetch(first.row, place(n).column, kInterleaved * kLanes<double>);
      }
      Split<F64> values[kInterleaved];
      if constexpr (S::kHasTwoSteps) {
        decltype(first_step(0)) next[kInterleaved];
        const std::int64_t ahead = smaller(n + kInterleaved, last);
        NDFOLD_UNROLL
        for (int i = 0; i < kInterleaved; ++i) next[i] = first_step(ahead + i);
        NDFOLD_UNROLL
        for (int i = 0; i < kInterleaved; ++i) {
          values[i] = whole(begun[i].normal_exponential());
          begun[i] = next[i];
        }
      } else {
        NDFOLD_UNROLL
        for (int i = 0; i < kInterleaved; ++i) {
          values[i] = value<false>(constants, place(n + i).row, place(n + i).column);
        }
      }
      F64 results[kInterleaved];
      NDFOLD_UNROLL
      for (int i = 0; i < kInterleaved; ++i) {
        running.add(values[i]);
        results[i] = S::kMendsNan ? mended(values[i].rounded) : values[i].rounded;
        if constexpr (!kAlong) write<false>(values[i].rounded, place(n + i).row, first.column);
      }
      if constexpr (kAlong && S::kWrites) {
        write_vectors(written.data + first.row * written.stride, dtype(), place(n).column, results);
      }
    }
  }

  // Values that a later stage reads stay in float64.
  NDFOLD_INLINE DType dtype() const {
    return S::kTally == TallyKind::kNothing ? written.rounded_to : DType::kFloat64;
  }

  template <bool kPartial>
  NDFOLD_INLINE void write(F64 value, std::int64_t row, std::int64_t column, int count = 0) const {
    if constexpr (S::kWrites) {
      write_vector<kPartial>(written.data + row * written.stride, dtype(), column,
                             S::kMendsNan ? mended(value) : value, count);
    }
  }

  NDFOLD_INLINE void prefetch(std::int64_t row, std::int64_t column, int columns) const {
    const auto at = reinterpret_cast<std::uintptr_t>(tile.values.data) + row * tile.values.stride +
                    column * sizeof(T);
    NDFOLD_UNROLL
    for (std::size_t byte = 0; byte < columns * sizeof(T); byte += tuning::kCacheLine) {
      Lookahead::prefetch_line(at + byte + tile.values.lookahead.distance);
      if (kIsSum<S::kTally>) Lookahead::prefetch_line(at + byte + tile.values.lookahead.to_results);
    }
  }
};

// Extremes need no widening.
template <TallyKind kTally, class T>
NDFOLD_INLINE Running<kTally, Vector<T>, T> survey_row(const std::byte* at, std::int64_t left,
                                                       const std::byte* readable_end) {
  using V = Vector<T>;
  Running<kTally, V, T> even;
  Running<kTally, V, T> odd;
  const auto vector = [&](int i) { return load_bytes<V>(at + i * sizeof(V)); };
  for (; left >= 4 * kLanes<T>; left -= 4 * kLanes<T>, at += 4 * sizeof(V)) {
    even.extremes.template add<VectorLanes, kTally>(vector(0), vector(1));
    odd.extremes.template add<VectorLanes, kTally>(vector(2), vector(3));
  }
  for (; left >= kLanes<T>; left -= kLanes<T>, at += sizeof(V)) even.add(whole(vector(0)));
  if (left > 0) {
    odd.add_first_lanes(whole(load_partial<T, T>(at, left, readable_end)), static_cast<int>(left));
  }
  even.merge(odd);
  return even;
}

// Calls tally_of(row) for each row, and flushes what it gives.
template <class Tally, class TallyOf>
NDFOLD_INLINE void tally_rows(std::int64_t rows, States states, std::int64_t steps,
                              const TallyOf& tally_of) {
  Uninitialised<Tally, kLanes<double>> tallies;
  for (std::int64_t first = 0; first < rows; first += kLanes<double>) {
    const auto count = static_cast<int>(smaller<std::int64_t>(kLanes<double>, rows - first));
    for (int i = 0; i < count; ++i) tallies.values[i].assign(tally_of(first + i));
    Tally::flush_rows(tallies.values, count, states.from(first), steps);
  }
}

template <TallyKind kTally, class T>
[[gnu::flatten]] void survey_along(const Tile& tile, const WrittenRows& /*written*/,
                                   States states) {
  const Rows values = tile.values;
  const std::int64_t columns = tile.columns;
  tally_rows<Running<kTally, Vector<T>, T>>(tile.rows, states, 0, [&](std::int64_t row) {
    return survey_row<kTally, T>(values.data + row * values.stride, columns, values.readable_end);
  });
}

template <bool kOffset, class S, class T>
NDFOLD_INLINE void sweep_rows(const TileCursor<S, T> cursor, States states) {
  using Tally = Running<S::kTally>;
  constexpr int kStep = kLanes<double>;
  const std::int64_t columns = cursor.tile.columns;
  // A tally takes only so many terms. All blocks of a row but its last are flushed at once.
  const std::int64_t last_block =
      kIsSum<S::kTally> ? (columns - 1) / kGridBlockTerms * kGridBlockTerms : 0;
  const auto sweep_row = [&](std::int64_t row) {
    const auto one = StateAt<double>{states.from(row)}.constants();
    const SliceConstants<F64> constants{
        splat<F64>(one.result), splat<F64>(one.shift),  splat<F64>(kOffset ? one.offset : 0),
        splat<F64>(one.scale),  splat<F64>(one.factor), splat<F64>(one.factor_tail)};
    Tally running;
    std::int64_t column = 0;
    while (true) {
      const bool is_last = column == last_block;
      const std::int64_t turns =
          (is_last ? columns - column : kGridBlockTerms) / (kInterleaved * kStep);
      cursor.template take_turns<true>(constants, running, {row, column}, turns);
      column += turns * kInterleaved * kStep;
      if (is_last || !kIsSum<S::kTally>) break;
      running.flush_along(states.from(row), kGridBlockTerms / kStep);
      running = {};
    }
    for (; column < columns; column += kStep) {
      const auto count = static_cast<int>(smaller<std::int64_t>(kStep, columns - column));
      const Split<F64> value = cursor.template value<true>(constants, row, column, count);
      running.add_first_lanes(value, count);
      cursor.template write<true>(value.rounded, row, column, count);
    }
    return running;
  };
  if constexpr (S::kTally == TallyKind::kNothing) {
    for (std::int64_t row = 0; row < cursor.tile.rows; ++row) sweep_row(row);
  } else {
    const std::int64_t steps = divide_up<std::int64_t>(columns - last_block, kStep);
    tally_rows<Tally>(cursor.tile.rows, states, steps, sweep_row);
  }
}

template <class S, class T>
[[gnu::flatten]] void sweep_along(const Tile& tile, const WrittenRows& written, States states) {
  TileCursor<S, T> cursor{tile, written};
  if constexpr (S::kWrites && S::kTakesParameters && sizeof(T) == 4) {
    // The commonest case gets a loop that has no offsets, and need not ask about its parameters.
    Tile& own = cursor.tile;
    std::int64_t offsets = 0;
    for (std::int64_t row = 0; row < tile.rows; ++row) {
      offsets |= bits(StateAt<double>{states.from(row)}.constants().offset);
    }
    if (!(own.one_per_row[0] || own.one_per_row[1] || own.is_float32[0] || own.is_float32[1]) &&
        offsets == 0) {
      own.one_per_row[0] = own.one_per_row[1] = own.is_float32[0] = own.is_float32[1] = false;
      return sweep_rows<false>(cursor, states);
    }
  }
  sweep_rows<true>(cursor, states);
}

template <class S, class T>
[[gnu::flatten]] void sweep_across(const Tile& tile, const WrittenRows& written, States states) {
  constexpr int kStep = kLanes<double>;
  const TileCursor<S, T> cursor{tile, written};
  const std::int64_t rows = tile.rows;
  for (std::int64_t column = 0; column < cursor.tile.columns; column += kStep) {
    const auto count = static_cast<int>(smaller<std::int64_t>(kStep, cursor.tile.columns - column));
    const SliceConstants<F64> constants = StateAt<F64>{states.from(column)}.constants();
    Running<S::kTally> running;
    const std::int64_t turns = count == kStep ? rows / kInterleaved : 0;
    cursor.template take_turns<false>(constants, running, {0, column}, turns);
    std::int64_t row = turns * kInterleaved;
    const auto take = [&]<bool kPartial>() {
      cursor.prefetch(row, column, kStep);
      const Split<F64> value = cursor.template value<kPartial>(constants, row, column, count);
      running.add(value);
      cursor.template write<kPartial>(value.rounded, row, column, count);
    };
    for (; count == kStep && row < rows; ++row) take.template operator()<false>();
    for (; row < rows; ++row) take.template operator()<true>();
    running.flush_across(states.from(column), rows);
  }
}

}  // namespace ndfold::cpu::NDFOLD_ISA
