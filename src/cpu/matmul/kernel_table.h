#pragma once

// The vector loops of matrix products. A product of two sets of vectors has a row for each vector
// of the first and a column for each of the second. Their common length is its depth.

#include <cstdint>

#include "core/float_format.h"
#include "cpu/tiles/tile.h"
#include "ndfold/dtype.h"

namespace ndfold::cpu::matmul {

// A sum is kept in one, two or three float64 words. See Note [Words].
inline constexpr int kMostWords = 3;

// So many terms are summed in registers. The error bounds depend on it.
inline constexpr std::int64_t kBlockDepth = 128;
// Packed rows lie so far apart. It is no power of two, to spread cache sets.
inline constexpr std::int64_t kRowPitch = kBlockDepth + 8;
// Kernels take so many rows at once, with panels and without, so packed rows are padded.
inline constexpr std::int64_t kRowsAtOnce = 6;
inline constexpr std::int64_t kFewRowsAtOnce = 4;
// Across columns that are read in place, so many terms are summed in registers.
inline constexpr std::int64_t kSweepDepth = 8;
// The most float64 values in a vector register.
inline constexpr std::int64_t kWidest = kVectorPadding / sizeof(double);

NDFOLD_INLINE void prefetch_run(const std::byte* first, std::int64_t bytes) {
  const auto start = reinterpret_cast<std::uintptr_t>(first);
  for (auto line = start & -tuning::kCacheLine; line < start + bytes; line += tuning::kCacheLine) {
    Lookahead::prefetch_line(line);
  }
}

// A plane for each word of a tile's sums. Kernels work on whole vectors, into the padding.
struct Planes {
  double* words[kMostWords] = {};
  std::int64_t pitch = 0;
};

// What a pass multiplies. The sign of a finite value is -1, 0 or 1, and that of any other is
// itself.
enum class Aspect : std::uint8_t { kValues, kSigns, kMagnitudes };

// What becomes of packed values, in this order.
struct Adjustment {
  const double* shifts = nullptr;  // One for each vector, which subtracts exactly. Padded.
  bool negated = false;
  const double* weights = nullptr;  // One for each position in a vector. Padded.
  bool squared = false;
  // In place of a rounded weighted value or square, what that rounding left out.
  bool takes_error = false;
  Aspect aspect = Aspect::kValues;

  NDFOLD_INLINE bool scales() const { return weights != nullptr || squared; }
  NDFOLD_INLINE bool changes_values() const {
    return shifts != nullptr || negated || scales() || aspect != Aspect::kValues;
  }
};

// Rows of float64 values, with zeros up to the end of each one's last vector.
struct Packed {
  double* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t pitch = 0;
};

// The size of a vector is the sum of its squares for one word, and otherwise its largest magnitude.
// Kernels that take sizes update them.
using Measure = void (*)(const Packed&, double* sizes);

// One block of terms, for some packed rows and a panel of columns. The panel holds its vectors side
// by side.
struct PanelProduct {
  Packed rows;
  Packed panel;
  const double* row_sizes;
  const double* column_sizes;
  Planes sums;
  std::int64_t first_column;
  bool is_first;       // The block's sums replace the planes, which are not set yet.
  Region upcoming[2];  // Lines to prefetch, in rows of adjacent bytes.
};

// The same for a few rows, and columns that are read where they lie. The rows of `columns` are its
// vectors if the kernel goes along them, and otherwise each holds one element of every vector.
struct FewRowsProduct {
  Packed rows;
  Region columns;
  double* column_sizes;
  Planes sums;
  std::int64_t first_column;
};
using FewRows = void (*)(const FewRowsProduct&);

// What a survey finds out about some vectors, beyond their sizes.
struct Survey {
  double* quanta = nullptr;  // Each element is a multiple of a power of two that is no less.
  // A bit for each element of a block that is not zero.
  std::int64_t* patterns[kBlockDepth / 64] = {};
};

// A tile's sums, and all that is known of their errors.
struct TileSums {
  Planes planes;
  int words = 1;
  // A sum is within error * (row's scale) * (column's scale) + loss of the exact one.
  const double* row_scales = nullptr;
  const double* column_scales = nullptr;
  double error = 0;
  double loss = 0;
  // These are null until the tile is surveyed. An overlap of zero says that every term is zero.
  const double* row_quanta = nullptr;
  const double* column_quanta = nullptr;
  const std::int64_t* overlaps = nullptr;
  // For one word, a plane of Σ|ab|, which may stand for the scales' product. Null until it is
  // found.
  const double* magnitudes = nullptr;
  // For more than one word, a plane that has each result which is not finite. Null if all are.
  const double* specials = nullptr;
};

// One row of a tile's results. `values` are those that the cast to the result's dtype rounds
// correctly, but for the open ones, whose columns are listed. Both buffers are padded.
struct RowResults {
  std::int64_t row;
  std::int64_t columns;
  FloatFormat format;
  double* values;
  std::int32_t* open;
  std::int64_t first_column = 0;  // Those before it are not wanted.
};

// Wide balls, as padded arrays.
struct Balls {
  double* high = nullptr;
  double* low = nullptr;
  double* radius = nullptr;

  NDFOLD_INLINE Balls from(std::int64_t i) const { return {high + i, low + i, radius + i}; }
};

// A covariance is (count * sum - the sum of x y over the pairs of totals) / (x y of the divisors),
// where x is a row's value and y a column's.
struct Centring {
  struct Pair {
    Balls rows;
    Balls columns;
    bool negated = false;
  };

  Balls count;
  Pair totals[2];
  int pairs = 1;
  Pair divisors;
  // Each variable's mark is NaN if its results are, 1 if it is constant, and otherwise 0.
  const double* row_marks = nullptr;
  const double* column_marks = nullptr;
  // The result for a comoment of zero. That of a constant is, and so is this column's.
  double of_zero = 0;
  std::int64_t zero_column = -1;
};

struct KernelTable {
  std::int64_t lanes;
  std::int64_t panel_columns;

  // Widens a region whose rows have adjacent elements, or else whose columns have. Null for a dtype
  // that is not floating.
  using Pack = void (*)(const Region&, double* to, std::int64_t pitch);
  Pack (*packer)(DType, bool along_rows);
  void (*adjust)(const Packed&, const Adjustment&, bool rows_are_vectors);

  // For one word, and for more.
  Measure measure_rows[2];
  Measure measure_columns[2];
  // Turns sizes into the scales of TileSums.
  void (*to_scales)(const double* sizes, std::int64_t count, int words, double* scales);

  void (*multiply[kMostWords])(const PanelProduct&);
  // Null if there is none for that dtype and number of words.
  FewRows (*few_rows)(DType, int words, bool along);
  void (*merge[kMostWords])(const Planes& into, const Planes& from, std::int64_t count);

  // Of a panel, into the entries from `first` on.
  void (*survey)(const Packed& panel, const Survey&, std::int64_t first);
  void (*add_overlaps)(const Survey& rows, const Survey& columns, const Packed& overlaps);

  // These return the number of open results. `addends` are padded, or null.
  std::int64_t (*round_sums)(const TileSums&, const double* addends, const RowResults&);
  std::int64_t (*round_covariances)(const TileSums&, const Centring&, const RowResults&);
  // The sums of a tile's first row, of more than one word.
  void (*store_balls)(const TileSums&, std::int64_t columns, const Balls&);

  // Adds the products of two packed rows to a ball in each lane.
  void (*add_products)(const double* a, const double* b, std::int64_t count, const Balls& lanes);
  // Marks the pairs of two packed rows with ones, and counts them. With `skips_nan`, a pair that
  // has a NaN becomes zeros and is left out.
  std::int64_t (*keep_pairs)(double* a, double* b, std::int64_t count, bool skips_nan,
                             double* kept);
};

}  // namespace ndfold::cpu::matmul
