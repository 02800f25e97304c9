#pragma once

#include <cstddef>
#include <cstdint>

#include "core/portable.h"
#include "core/tuning.h"
#include "ndfold/dtype.h"

namespace ndfold::cpu {

// The widest vector, in bytes. Buffers have this much padding, so that kernels may read past the
// end.
inline constexpr std::int64_t kVectorPadding = 64;

// The most lanes in a vector. Cutting at multiples of this leaves no partial vector but the last.
inline constexpr std::int64_t kMaxLanes = kVectorPadding / sizeof(float);

inline constexpr std::int64_t kPrefetchBytes = tuning::kStreams * tuning::kCacheLine;

// Also between two allocations.
NDFOLD_INLINE std::int64_t bytes_between(const std::byte* from, const std::byte* to) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(to) -
                                   reinterpret_cast<std::uintptr_t>(from));
}

// Zen 5 reads a tenth to a fifth faster if prefetches go all the way to L1. Others stop at L2.
extern const bool kPrefetchesIntoL1;
// It also reads one stream from L3 a sixth faster with no prefetches at all.
extern const bool kReadsCacheUnaided;

// What to prefetch while an address is read.
struct Lookahead {
  // Memory is being read from front to back, with few gaps.
  bool sequential = false;
  // If so, whether to fetch the next window of pages, one line from each at a time.
  bool in_streams = false;
  // Steps that each pass over the same data take turns at its sequential prefetches, so that memory
  // is busy during all of them. Their number is a power of two.
  std::uint8_t turns = 1;
  std::uint8_t turn = 0;
  // How far ahead the reading will soon be.
  std::int64_t distance = 0;
  // How far away the results of a later stage will go, to fetch those lines too.
  std::int64_t to_results = 0;

  // The pattern that this processor serves best.
  static Lookahead front_to_back(bool may_be_cached = false);

  NDFOLD_INLINE bool is_wanted() const { return sequential || distance != 0; }

  // Called for every kPrefetchBytes that are read.
  NDFOLD_INLINE void prefetch(const std::byte* reading) const {
    constexpr std::uintptr_t kWindow = tuning::kStreams * tuning::kPage;
    const auto address = reinterpret_cast<std::uintptr_t>(reading) + distance;
    if ((address / kPrefetchBytes & (turns - 1U)) != turn) return;
    if (in_streams) {
      const std::uintptr_t within = address % kWindow;
      prefetch_lines(address - within + kWindow + within / tuning::kStreams, tuning::kPage);
    } else if (distance != 0) {
      prefetch_lines(address, tuning::kCacheLine);
    }
  }

  // The same, for `bytes` of any size.
  NDFOLD_INLINE void prefetch(const std::byte* reading, std::int64_t bytes) const {
    if (!is_wanted()) return;
    for (std::int64_t byte = 0; byte < bytes; byte += kPrefetchBytes) prefetch(reading + byte);
  }

  // Lines that lie whole pages apart share a set of L1, so by default they wait in L2.
  template <bool kIntoL1 = false>
  static NDFOLD_INLINE void prefetch_line(std::uintptr_t address) {
    // NOLINTNEXTLINE(*-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, kIntoL1 ? 3 : 2);
  }

  static NDFOLD_INLINE void prefetch_lines(std::uintptr_t first, std::int64_t stride) {
    if (kPrefetchesIntoL1) {
      NDFOLD_UNROLL
      for (int line = 0; line < tuning::kStreams; ++line)
        prefetch_line<true>(first + line * stride);
    } else {
      NDFOLD_UNROLL
      for (int line = 0; line < tuning::kStreams; ++line) prefetch_line(first + line * stride);
    }
  }
};

// Rows and columns of elements in memory, at any byte strides.
struct Region {
  const std::byte* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
  Lookahead lookahead = {};

  NDFOLD_INLINE bool is_packed(std::int64_t itemsize) const {
    return (column_stride == itemsize || columns == 1) &&
           (row_stride == columns * itemsize || rows == 1);
  }

  NDFOLD_INLINE bool has_elements_of(const Region& other) const {
    return data == other.data && rows == other.rows && columns == other.columns &&
           row_stride == other.row_stride && column_stride == other.column_stride;
  }

  NDFOLD_INLINE Region transposed() const {
    return {data, columns, rows, column_stride, row_stride, lookahead};
  }

  // Whether it is quicker to walk column by column.
  NDFOLD_INLINE bool is_narrow() const {
    return columns < tuning::kNarrowColumns && rows > columns;
  }
};

// Rows of elements, in native byte order but of any alignment.
struct Rows {
  const std::byte* data = nullptr;
  std::int64_t stride = 0;
  // A load may run past the end of a row as long as it stops short of this. Null if none may.
  const std::byte* readable_end = nullptr;
  Lookahead lookahead = {};
  // The bytes from one element to the next, or 0 if they are adjacent, as most kernels need them.
  std::int64_t step = 0;
};

// What a kernel reads in one call. Along runs each row belongs to one output, and otherwise each
// column does.
struct Tile {
  Rows values = {};
  Rows second = {};  // These have null data without such an operand.
  Rows third = {};
  Rows mask = {};  // Bytes in a padded buffer.
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  // The position of each output's first element in the tile, and the step to its next one.
  std::int64_t position = 0;
  std::int64_t position_stride = 0;
  // If several rows are folded into one, what each column adds to `position`. Padded.
  const std::int64_t* column_positions = nullptr;
  // Whether its summaries replace the states, which are not set yet, or merge into them.
  bool first = false;
  // Whether the second and the third operand have a single value for each row.
  bool one_per_row[2] = {};
  // Whether they are float32, where a kernel would otherwise read float64.
  bool is_float32[2] = {};
};

// Where a kernel writes a result for each element of a tile: rows of adjacent values.
struct WrittenRows {
  std::byte* data = nullptr;
  std::int64_t stride = 0;
  // A narrower dtype that the kernel's float64 values are rounded to. Scans know only float32.
  DType rounded_to = DType::kFloat64;
  bool padded =
      false;  // Whether a row's last vector may spill into the next row, or past the last.
  Lookahead lookahead = {};
};

}  // namespace ndfold::cpu
