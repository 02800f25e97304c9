#pragma once

// Note [Two stacks]
// A window is cut at a boundary. Its front, before the boundary, is summarised from the boundary
// backwards, which gives a part for each start to come. Its back grows by one value at each step. A
// result merges one part of each. When the start passes the boundary, the window *flips*: all of it
// becomes the front. So each value is added twice, whatever the window, and none is subtracted: a
// value that has left leaves no trace. This is the method of van Herk, and of Gil and Werman.
//
// Each lane slides along a series of its own, and all have the same windows.

#include <cstdint>

#include "core/float_format.h"
#include "cpu/tiles/tile.h"

namespace ndfold::cpu {

// How a window is summarised. See window_parts.h.
enum class Summary : std::uint8_t {
  kCount,
  kExtreme,
  kNarrowSum,
  kWideSum,
  kNarrowVariance,
  kWideVariance,
};

struct WindowRecipe {
  FloatFormat format = {};
  double min_count = 0;
  double ddof = 0;
  bool takes_mean = false;
  bool takes_root = false;
  bool takes_least = false;
  bool has_wide_integers = false;
  bool has_exact_divisor = false;  // Whether n (n - ddof) is a float64 for every window.
};

// The bits that stand for a result to redo. They are a NaN that no result is.
inline constexpr std::int64_t kUnprovenBits = -1;

// The most values that one call of a kernel adds to a part, and that it adds before it tidies it.
inline constexpr std::int64_t kMaxWindowSteps = 256;
inline constexpr std::int64_t kUntidySteps = 16;

// Equal runs of memory that will be needed next. A kernel fetches a line at each step, so that
// memory is busy while it computes.
struct Upcoming {
  std::uintptr_t run = 0;
  std::int64_t run_bytes = 0;
  std::int64_t stride = 0;
  std::int64_t runs = 0;
  std::int64_t fetched = 0;

  NDFOLD_INLINE void fetch_line() {
    if (runs == 0) return;
    Lookahead::prefetch_line(run + fetched);
    fetched += tuning::kCacheLine;
    if (fetched >= run_bytes) *this = {run + stride, run_bytes, stride, runs - 1};
  }
};

// Packed rows in padded buffers: one for each position, with a column for each series.
struct WindowTile {
  const double* values = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  // The window of output i runs from row `starts[i] - origin` to row `entering + i`, or to the
  // last.
  const std::int64_t* starts = nullptr;
  std::int64_t origin = 0;
  std::int64_t entering = 0;
  std::int64_t outputs = 0;
  double* results = nullptr;
  Upcoming upcoming[2] = {};
};

// What outlasts a tile, for windows that are longer. Each holds whole vectors of columns.
struct Stacks {
  std::byte* fronts = nullptr;  // kMaxWindowSteps + 1 parts for each column.
  std::byte* backs = nullptr;   // One part. All bits zero is an empty one.
  double* pivots = nullptr;     // NaN at a flip.
};

struct SlideKernels {
  int part_bytes;  // For each column.
  // Adds at most kMaxWindowSteps rows to `parts`, from the last to the first. With `keeps_steps`
  // each step is kept in the fronts.
  void (*fold)(const WindowRecipe&, const WindowTile&, std::byte* parts, const Stacks&,
               bool keeps_steps);
  // Gives the results, and tells whether all are proven. With backs, the starts count in the fronts
  // that `fold` left, and there are at most kMaxWindowSteps outputs. Without, no window is longer
  // than that, and the fronts of one vector of columns are working space.
  bool (*slide)(const WindowRecipe&, const WindowTile&, const Stacks&);
};

// The keys at one rank of a window and at the next, and the number of its values.
struct RankedPair {
  std::int64_t lower;
  std::int64_t upper;
  std::int64_t count;
};

struct WindowKernels {
  SlideKernels (*sliding)(Summary);
  // Keeps each window of a tile of `reads` sorted, and gives a pair in place of each result. A
  // window of n values wants rank `ranks[n]`. None has more than kMaxWindowSteps positions.
  void (*sort)(const WindowTile&, DType reads, const std::int64_t* ranks, RankedPair* pairs);
  int lanes;
};

}  // namespace ndfold::cpu
