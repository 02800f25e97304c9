#pragma once

// The kernel for long runs: all lanes work on one output, and are merged at the end.

#include "cpu/kernels/reduce/run_reader.h"
#include "cpu/kernels/reduce/run_states.h"

namespace ndfold::cpu::NDFOLD_ISA {

// Runs of one block each, into a state with one of them in each lane.
template <class R, class Stored, bool kGated>
NDFOLD_INLINE void read_short_runs(const Recipe& recipe, const Tile& tile, Stretches runs,
                                   typename R::State& state) {
  Uninitialised<CountedBlock<R>, kOutputsPerVector> blocks;
  read_blocks<R, Stored, kGated>(recipe, tile, runs, blocks.values);
  close_short_runs<R, kGated>(recipe, blocks.values, runs.rows, runs.length, state);
}

// One block of a longer run, into a state whose lanes all belong to that run.
template <class R, class Stored, bool kGated>
NDFOLD_INLINE void read_stretch(const Recipe& recipe, const Tile& tile, Stretches stretch,
                                Backoff& backoff, typename R::State& state) {
  const auto close = [&]<class Used>(const CountedBlock<Used>& block) {
    close_run<Used>(recipe, block, tile.position + stretch.start * tile.position_stride,
                    tile.position_stride, stretch.start == 0, state);
  };
  if constexpr (HasUnchecked<R>) {
    if (tile.columns > tuning::kUncheckedRun && starts_unchecked(stretch.length, backoff)) {
      Uninitialised<CountedBlock<typename R::Unchecked>, 1> block;
      read_blocks<typename R::Unchecked, Stored, kGated>(recipe, tile, stretch, block.values);
      if (!backoff.note(has_rounded(&block))) return close(block.values[0]);
    }
  }
  Uninitialised<CountedBlock<R>, 1> block;
  read_blocks<R, Stored, kGated>(recipe, tile, stretch, block.values);
  close(block.values[0]);
}

// Up to a vector of rows from `row` on, into a state with one of them in each lane.
template <class R, class Stored, bool kGated>
[[gnu::noinline]] void read_runs(const Recipe& recipe, const Tile& tile, std::int64_t row,
                                 Backoff& backoff, typename R::State& state) {
  constexpr std::int64_t kBlockLength = std::int64_t{kMaxBlockSteps} * kLanes<typename R::Element>;
  const auto count = static_cast<int>(smaller<std::int64_t>(kOutputsPerVector, tile.rows - row));
  const Stretches whole{row, count, 0, tile.columns};
  if constexpr (HasUnchecked<R>) {
    if (tile.columns <= tuning::kUncheckedRun && starts_unchecked(count * tile.columns, backoff)) {
      read_short_runs<typename R::Unchecked, Stored, kGated>(recipe, tile, whole, state);
      if (!backoff.note(has_rounded(&state))) return;
    }
  }
  if constexpr (HasUnboundedState<R>) {
    if (tile.columns <= smaller(kBlockLength, kMaxUnboundedCount)) {
      return read_short_runs<R, Stored, kGated>(recipe, tile, whole, state);
    }
  }
  Uninitialised<typename R::State, kOutputsPerVector> runs;
  for (int run = 0; run < count; ++run) {
    for (std::int64_t start = 0; start < tile.columns; start += kBlockLength) {
      const Stretches stretch{row + run, 1, start, smaller(kBlockLength, tile.columns - start)};
      read_stretch<R, Stored, kGated>(recipe, tile, stretch, backoff, runs.values[run]);
    }
  }
  merge_runs(runs.values, count, state);
}

template <class R, class Stored, bool kGated>
void reduce_along(const Recipe& recipe, const Tile& tile, States states, Workspace& workspace) {
  Uninitialised<typename R::State, 1> state;
  for (std::int64_t row = 0; row < tile.rows; row += kOutputsPerVector) {
    read_runs<R, Stored, kGated>(recipe, tile, row, workspace.unchecked, state.values[0]);
    deposit(states.from(row), state.values[0], tile.first);
  }
}

template <class R, class Stored, bool kGated>
void reduce_whole_runs(const Recipe& recipe, const Tile& tile, Workspace& workspace,
                       Results& results) {
  Uninitialised<typename R::State, 1> state;
  for (std::int64_t row = 0; row < tile.rows; row += kOutputsPerVector) {
    read_runs<R, Stored, kGated>(recipe, tile, row, workspace.unchecked, state.values[0]);
    finish_states<R>(recipe, {reinterpret_cast<std::int64_t*>(&state), kOutputsPerVector}, row,
                     smaller<std::int64_t>(kOutputsPerVector, tile.rows - row), results);
  }
}

}  // namespace ndfold::cpu::NDFOLD_ISA
