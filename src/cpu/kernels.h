#pragma once

// The functions that are compiled once per instruction set, from the sources in kernels/.

#include <cstddef>
#include <cstdint>

#include "core/inexact_flag.h"
#include "cpu/tiles/tile.h"
#include "ndfold/dtype.h"
#include "plan/function.h"
#include "statistics/recipe.h"

namespace ndfold::cpu {

// The states of neighbouring outputs. Word w of output i is at words[w * pitch + i], so that a
// vector of states can be loaded from any i. Kernels work on whole vectors, into the padding.
struct States {
  std::int64_t* words = nullptr;
  std::int64_t pitch = 0;

  NDFOLD_INLINE States from(std::int64_t output) const { return {words + output, pitch}; }
};

inline constexpr int kMaxStateWords = 19;

// Where a kernel puts the results of neighbouring outputs.
struct Results {
  std::byte* values = nullptr;
  bool as_float32 = false;  // Otherwise they are float64 or int64.
  // Zero for each result to redo, in a padded buffer. Only the first `marked` are set: the rest are
  // proven.
  std::int64_t* proven = nullptr;
  std::int64_t marked = 0;
};

// When to try a proof that some data defeats. A miss doubles the pause after the next one, and a
// hit takes an eighth off. So tries become rare once one in six misses.
class Backoff {
 public:
  NDFOLD_INLINE bool is_due() {
    if (pause_left_ == 0) return kInexactFlagWorks;
    --pause_left_;
    return false;
  }

  // Returns `missed`.
  NDFOLD_INLINE bool note(bool missed) {
    if (missed) pause_left_ = pause_;
    pause_ = missed ? smaller(2 * pause_ + 2, tuning::kLongestPause) : pause_ * 7 / 8;
    return missed;
  }

 private:
  std::int64_t pause_ = tuning::kFirstPause;
  std::int64_t pause_left_ = 0;
};

// What a thread keeps for a reducer's kernels.
struct Workspace {
  std::byte* blocks = nullptr;  // Across columns only.
  Backoff unchecked = {};       // For Note [Inexact flag].
};

struct KernelRequest {
  bool along = false;  // Each row of a tile belongs to one output; otherwise each column does.
  // Some elements are masked or skipped. Only these kernels can read elements that lie apart.
  bool gated = false;
  bool summary = false;  // The states must serve every recipe that `is_summarised`.
  // Only `reduce_whole` will be called, with no mask and at most kLongestShortSlice elements for
  // each of many outputs.
  bool short_slices = false;
};

// One reducer in one access pattern.
struct ReducerKernels {
  DType reads;                 // The dtype of its tiles.
  int state_words;             // Per output.
  int block_bytes_per_column;  // Across columns only.

  // Across columns, a tile has at most kMaxBlockSteps rows.
  void (*add)(const Recipe&, const Tile&, States, Workspace&);
  void (*clear)(States, std::int64_t count);
  void (*merge)(States into, States from, std::int64_t count);
  void (*finish)(const Recipe&, States, std::int64_t first_result, std::int64_t count, Results&);
  // All of that at once, for a tile that holds every element of its outputs. Across columns, only
  // short slices have it.
  void (*reduce_whole)(const Recipe&, const Tile&, Workspace&, Results&);
};

inline constexpr std::int64_t kLongestShortSlice = 256;

// Casts adjacent elements of any alignment, between buffers that do not overlap.
using Convert = void (*)(const std::byte* from, std::byte* to, std::int64_t count);

// One Function on adjacent elements of any alignment. Operands that it does not take are null. The
// result may stand where an operand of its size does.
using TileFunction = void (*)(const std::byte* a, const std::byte* b, const std::byte* c,
                              std::byte* result, std::int64_t count);

enum class RunningOp : std::uint8_t;
struct RunningKernels;
struct RankKernels;

struct CellKernels;
struct GradientKernels;
struct RecordKernels;
struct SweepKernels;
struct WindowKernels;
namespace matmul {
struct KernelTable;
}

struct Kernels {
  ReducerKernels (*reducer)(const Recipe&, KernelRequest);
  Convert (*converter)(DType from, DType to);
  // Packs a region's rows, one after the other.
  void (*gather)(const Region&, int itemsize, std::byte* packed);
  void (*swap_bytes)(std::byte* elements, std::int64_t count, int itemsize);
  // Null for the functions that tile_function() finds elsewhere.
  TileFunction (*arithmetic)(Function, DType);
  TileFunction (*logic)(Function, DType);
  const SweepKernels* sweeps;
  const GradientKernels* gradients;
  const CellKernels* cells;
  RunningKernels (*running)(RunningOp);
  RankKernels (*ranks)(DType);
  const WindowKernels* windows;
  const RecordKernels* records;
  const matmul::KernelTable* matmul;
};

// The kernels of the instruction set in use.
const Kernels& kernels();

namespace baseline {
extern const Kernels kKernels;
}
namespace neon {
extern const Kernels kKernels;
}
namespace avx2 {
extern const Kernels kKernels;
}
namespace avx512 {
extern const Kernels kKernels;
}

}  // namespace ndfold::cpu
