// Products of a few packed rows with columns that are read once, where they lie. Their sizes are
// found on the way, so no splitter can be chosen beforehand, and two words take two-sum instead.

#include "cpu/kernels/matmul/words.h"

namespace ndfold::cpu::NDFOLD_ISA::products {
namespace {

template <int kWords>
NDFOLD_INLINE void add_term(Words<kWords>& sum, V a, V b) {
  if constexpr (kWords == 1) {
    sum.word[0] = L::multiply_add(a, b, sum.word[0]);
  } else {
    const auto product = two_product<L>(a, b);
    const auto top = two_sum_aside<L>(sum.word[0], product.rounded);
    sum = {{top.rounded, sum.word[1] + (top.error + product.error)}};
  }
}

// Merges the lanes of a sum into one place of the planes.
template <int kWords, int kDistance = kCount / 2>
NDFOLD_INLINE void merge_lanes(Words<kWords> sum, const Planes& planes, std::int64_t place) {
  Words<kWords> other;
  NDFOLD_UNROLL
  for (int i = 0; i < kWords; ++i) {
    other.word[i] =
        kDistance == 0 ? splat<V>(planes.words[i][place]) : swapped<kDistance>(sum.word[i]);
  }
  sum = sum.merged(other);
  if constexpr (kDistance == 0) {
    NDFOLD_UNROLL
    for (int i = 0; i < kWords; ++i) planes.words[i][place] = sum.word[i][0];
  } else {
    merge_lanes<kWords, kDistance / 2>(sum, planes, place);
  }
}

// Each lane sums its share of the depth, for kRows rows from `row` on and a few columns.
template <class Stored, int kWords, int kRows>
void sweep_along(const FewRowsProduct& product, std::int64_t row, std::int64_t column) {
  constexpr int kColumns = kPanelVectors;
  constexpr bool kIsPeak = kWords > 1;
  const Region& region = product.columns;
  const std::int64_t depth = region.columns;
  const std::int64_t pitch = product.rows.pitch;
  const double* const a = product.rows.data + row * pitch;
  const std::int64_t ahead = kColumns * region.row_stride;
  const std::byte* b[kColumns];
  NDFOLD_UNROLL
  for (int j = 0; j < kColumns; ++j) {
    b[j] = region.data + smaller(column + j, region.rows - 1) * region.row_stride;
  }

  Words<kWords> sums[kColumns][kRows];
  V sizes[kColumns] = {};
  const auto step = [&](std::int64_t at, auto... count) __attribute__((always_inline)) {
    V rows[kRows];
    NDFOLD_UNROLL
    for (int i = 0; i < kRows; ++i) rows[i] = load_vector(a + i * pitch + at);
    NDFOLD_UNROLL
    for (int j = 0; j < kColumns; ++j) {
      const V x = load_widened<Stored>(b[j] + at * sizeof(Stored), count...);
      sizes[j] = size_with<kIsPeak>(sizes[j], x);
      NDFOLD_UNROLL
      for (int i = 0; i < kRows; ++i) add_term(sums[j][i], rows[i], x);
    }
  };
  constexpr std::int64_t kLine = tuning::kCacheLine / sizeof(Stored);
  std::int64_t at = 0;
  while (at + kCount <= depth) {
    NDFOLD_UNROLL
    for (int j = 0; j < kColumns; ++j) {
      Lookahead::prefetch_line(reinterpret_cast<std::uintptr_t>(b[j]) + at * sizeof(Stored) +
                               ahead);
    }
    NDFOLD_NO_UNROLL
    for (const std::int64_t end = smaller(at + kLine, depth); at + kCount <= end; at += kCount)
      step(at);
  }
  if (at < depth) step(at, depth - at);

  const Planes planes = product.sums;
  column += product.first_column;
  NDFOLD_UNROLL
  for (int j = 0; j < kColumns; ++j) {
    if (row == 0) add_lanes_to_size<kIsPeak>(sizes[j], product.column_sizes[column + j]);
    NDFOLD_UNROLL
    for (int i = 0; i < kRows; ++i)
      merge_lanes(sums[j][i], planes, (row + i) * planes.pitch + column + j);
  }
}

// Each lane has a column, and adds up to kSweepDepth terms from `at` on.
template <class Stored, int kWords, int kRows>
void sweep_across(const FewRowsProduct& product, std::int64_t row, std::int64_t at) {
  constexpr bool kIsPeak = kWords > 1;
  const Region region = product.columns;
  const Planes planes = product.sums;
  const std::int64_t pitch = product.rows.pitch;
  const double* const a = product.rows.data + row * pitch + at;
  const std::byte* const b = region.data + at * region.row_stride;
  double* const sizes = product.column_sizes;
  const std::int64_t depth = smaller(kSweepDepth, region.rows - at);
  const std::int64_t row_bytes = region.columns * sizeof(Stored);
  static_assert(kSweepDepth == tuning::kStreams);

  const auto add = [&](Words<kWords>(&sums)[kRows], V& size, std::int64_t term, V x) {
    size = size_with<kIsPeak>(size, x);
    NDFOLD_UNROLL
    for (int i = 0; i < kRows; ++i) add_term(sums[i], splat<V>(a[i * pitch + term]), x);
  };
  for (std::int64_t column = 0; column < region.columns; column += kCount) {
    Words<kWords> sums[kRows];
    V size{};
    const std::byte* elements = b + column * sizeof(Stored);
    if (depth == kSweepDepth && column + kCount <= region.columns) [[likely]] {
      const std::int64_t offset = column * sizeof(Stored);
      if (offset % tuning::kCacheLine == 0) {
        // Past the end of these rows, the reading goes on at the start of the next ones.
        const std::int64_t turn = offset + tuning::kRowLookahead < row_bytes
                                      ? 0
                                      : kSweepDepth * region.row_stride - row_bytes;
        Lookahead::prefetch_lines(
            reinterpret_cast<std::uintptr_t>(elements) + tuning::kRowLookahead + turn,
            region.row_stride);
      }
      NDFOLD_UNROLL
      for (int term = 0; term < kSweepDepth; ++term) {
        add(sums, size, term, load_widened<Stored>(elements + term * region.row_stride));
      }
    } else {
      const std::int64_t count = smaller<std::int64_t>(kCount, region.columns - column);
      NDFOLD_NO_UNROLL
      for (std::int64_t term = 0; term < depth; ++term) {
        add(sums, size, term, load_widened<Stored>(elements + term * region.row_stride, count));
      }
    }
    if (row == 0)
      store_bytes(sizes + column, joined_sizes<kIsPeak>(load_vector(sizes + column), size));
    NDFOLD_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const std::int64_t place = (row + i) * planes.pitch + column;
      Words<kWords>::load(planes, place).merged(sums[i]).store(planes, place);
    }
  }
}

// The second sweep over some columns finds them in cache.
template <class Stored, int kWords, bool kAlong>
void multiply_few(const FewRowsProduct& product) {
  constexpr int kTogether = kWords == 1 ? kFewRowsAtOnce : 1;
  constexpr auto kOne = kAlong ? sweep_along<Stored, kWords, 1> : sweep_across<Stored, kWords, 1>;
  constexpr auto kSeveral =
      kAlong ? sweep_along<Stored, kWords, kTogether> : sweep_across<Stored, kWords, kTogether>;
  const std::int64_t rows = product.rows.rows;
  for (std::int64_t i = 0; i < product.columns.rows; i += kAlong ? kPanelVectors : kSweepDepth) {
    for (std::int64_t row = 0; row < rows; row += kTogether) {
      (row + 1 == rows ? kOne : kSeveral)(product, row, i);
    }
  }
}

}  // namespace

FewRows few_rows(DType dtype, int words, bool along) {
  if (words > 2 || (words == 2 && dtype != DType::kFloat64)) return nullptr;
  if (words == 2) return along ? multiply_few<double, 2, true> : multiply_few<double, 2, false>;
  return visit_floating(dtype, [&]<class Stored>(Stored) -> FewRows {
    if constexpr (std::is_same_v<Stored, double>) {
      return along ? multiply_few<double, 1, true> : nullptr;  // For narrow values that are packed.
    } else if constexpr (kLoadsInParts<Stored>) {
      return along ? multiply_few<Stored, 1, true> : multiply_few<Stored, 1, false>;
    } else {
      return nullptr;
    }
  });
}

}  // namespace ndfold::cpu::NDFOLD_ISA::products
