#pragma once

#include <cstdint>

namespace ndfold::cuda {

inline constexpr int kWarp = 32;
inline constexpr int kMaxBlockThreads = 256;

// Left to itself, the compiler spills registers to fit more blocks than this on a multiprocessor.
inline constexpr int kResidentBlocks = 2;

// How many loads a thread issues before it waits for the first.
inline constexpr int kRunLoadsInFlight = 8;
inline constexpr int kColumnLoadsInFlight = 16;

// The GPU's tuning numbers, chosen on an H200. They change speed and never a result.
struct LaunchShape {
  int block_threads = 256;  // A power of two, from kWarp to kMaxBlockThreads.
  // Outputs are shared between threads and blocks until they fill the GPU this many times.
  int waves = 1;
  // The most elements that a thread takes between two summaries: a multiple of 8, up to 256.
  int steps_per_piece = 256;
  // Threads join an output only while each still gets this many loads of it.
  int loads_per_thread = 16;
  // The threads on a run even where fewer would fill the GPU, so that their reads are adjacent.
  int run_threads = 32;
  // The most threads of a block that lie side by side across columns, if there are rows for the
  // rest.
  int column_threads = 32;
  std::int64_t max_blocks = INT32_MAX;
};

// The shape in use. Tests and tuning change it, while no other thread is reducing.
LaunchShape& launch_shape();

}  // namespace ndfold::cuda
