#pragma once

#include <cstdint>

namespace ndfold::cuda {

inline constexpr int kWarp = 32;
inline constexpr int kMaxBlockThreads = 256;

// Left to itself, the compiler spills registers to fit more blocks than this on a multiprocessor.
inline constexpr int kResidentBlocks = 2;

// The GPU's tuning numbers. They change speed and never a result.
struct LaunchShape {
  int block_threads = kMaxBlockThreads;  // A power of two, from kWarp on.
  // Outputs are split between blocks until there are this many per multiprocessor.
  int blocks_per_multiprocessor = 32;
  // The most elements that a thread takes between two summaries: a multiple of 8, up to 256.
  int steps_per_piece = 128;
  // Threads join a run only while each still gets this many loads of it.
  int loads_per_thread = 8;
  // The most threads of a block that lie side by side across columns, if there are rows for the
  // rest.
  int column_threads = 64;
  std::int64_t max_blocks = INT32_MAX;
};

// The shape in use. Tests and tuning change it, while no other thread is reducing.
LaunchShape& launch_shape();

}  // namespace ndfold::cuda
