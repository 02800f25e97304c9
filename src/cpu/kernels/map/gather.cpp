#include "cpu/kernels/entries.h"
#include "cpu/kernels/simd/transpose.h"

namespace ndfold::cpu::NDFOLD_ISA {
namespace {

template <class Word>
class Gatherer {
 public:
  static constexpr std::int64_t kSize = sizeof(Word);

  Gatherer(const Region& region, std::byte* packed) : from_(region), to_(packed) {}

  void run() const {
    const bool columns_are_runs =
        from_.rows > 1 && from_.row_stride == kSize && from_.column_stride != kSize;
    const bool interleaved = columns_are_runs && from_.column_stride == from_.rows * kSize;
    if (interleaved && from_.rows == 2) return deinterleave<2>();
    if (interleaved && from_.rows == 3) return deinterleave<3>();
    if constexpr (kSize <= 8) {
      // A block reads kSide elements of each column, and so may run on into the next few.
      constexpr std::int64_t kSide = Block<Word>::kRows;
      const std::int64_t beyond = from_.rows < kSide ? (kSide - 1) / from_.rows : 0;
      if (columns_are_runs && (interleaved || beyond == 0) &&
          from_.columns - beyond >= kLanes<Word>) {
        transpose(from_.columns - beyond);
        return copy_columns(from_.columns - beyond);
      }
    }
    if (from_.is_narrow()) return copy_columns(0);
    for (std::int64_t row = 0; row < from_.rows; ++row) copy_row(row);
  }

 private:
  // Prefetches are spread between stretches of this many columns.
  static constexpr std::int64_t kStretch = kPrefetchBytes / kSize;

  NDFOLD_INLINE const std::byte* source(std::int64_t row, std::int64_t column) const {
    return from_.data + row * from_.row_stride + column * from_.column_stride;
  }

  NDFOLD_INLINE std::byte* target(std::int64_t row, std::int64_t column) const {
    return to_ + (row * from_.columns + column) * kSize;
  }

  static NDFOLD_INLINE void copy_stepping(const std::byte* __restrict from, std::int64_t stride,
                                          std::byte* __restrict to, std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) {
      store_bytes(to + i * kSize, load_bytes<Word>(from + i * stride));
    }
  }

  static NDFOLD_INLINE void copy_every_other(const std::byte* from, std::byte* to,
                                             std::int64_t count) {
    std::int64_t done = 0;
    if constexpr (kSize <= 8) {
      for (; done + kLanes<Word> <= count; done += kLanes<Word>) {
        store_bytes(to + done * kSize, load_stepping<Word>(from + 2 * done * kSize, 2 * kSize));
      }
    }
    copy_stepping(from + 2 * done * kSize, 2 * kSize, to + done * kSize, count - done);
  }

  // Strides that are constants let the compiler use vectors.
  void copy_row(std::int64_t row) const {
    const std::int64_t stride = from_.column_stride;
    const std::int64_t stretch = from_.lookahead.is_wanted() ? kStretch : from_.columns;
    for (std::int64_t column = 0; column < from_.columns; column += stretch) {
      const std::int64_t count = smaller(stretch, from_.columns - column);
      const std::byte* from = source(row, column);
      std::byte* to = target(row, column);
      if (stride <= tuning::kCacheLine) from_.lookahead.prefetch(from, count * stride);
      if (stride == kSize) {
        __builtin_memcpy(to, from, count * kSize);
      } else if (stride == 0) {
        copy_stepping(from, 0, to, count);
      } else if (stride == -kSize) {
        copy_stepping(from, -kSize, to, count);
      } else if (stride == 2 * kSize) {
        copy_every_other(from, to, count);
      } else {
        copy_stepping(from, stride, to, count);
      }
    }
  }

  void copy_columns(std::int64_t first) const {
    const Gatherer self = *this;  // A copy that the stores cannot alias.
    for (std::int64_t column = first; column < self.from_.columns; ++column) {
      for (std::int64_t row = 0; row < self.from_.rows; ++row) {
        store_bytes(self.target(row, column), load_bytes<Word>(self.source(row, column)));
      }
    }
  }

  template <int kRows>
  static NDFOLD_INLINE void split(const std::byte* __restrict from, std::byte* __restrict first,
                                  std::byte* __restrict second, std::byte* __restrict third,
                                  std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) {
      store_bytes(first + i * kSize, load_bytes<Word>(from + i * kRows * kSize));
      store_bytes(second + i * kSize, load_bytes<Word>(from + (i * kRows + 1) * kSize));
      if (kRows == 3)
        store_bytes(third + i * kSize, load_bytes<Word>(from + (i * kRows + 2) * kSize));
    }
  }

  template <int kRows>
  void deinterleave() const {
    for (std::int64_t column = 0; column < from_.columns; column += kStretch) {
      const std::int64_t count = smaller(kStretch, from_.columns - column);
      from_.lookahead.prefetch(source(0, column), count * kRows * kSize);
      split<kRows>(source(0, column), target(0, column), target(1, column), target(2, column),
                   count);
    }
  }

  // The first `columns`, in blocks. The last block each way overlaps the one before.
  void transpose(std::int64_t columns) const {
    constexpr std::int64_t kRows = Block<Word>::kRows;
    const Gatherer self = *this;  // A copy that the stores cannot alias.
    const Region& region = self.from_;
    const std::int64_t last_row = larger<std::int64_t>(region.rows - kRows, 0);
    std::int64_t fetched = 0;
    for (std::int64_t next_column = 0; next_column < columns; next_column += kLanes<Word>) {
      const std::int64_t column = smaller<std::int64_t>(next_column, columns - kLanes<Word>);
      const std::int64_t end = (column + kLanes<Word>)*region.column_stride;
      for (; region.lookahead.sequential && fetched < end; fetched += kPrefetchBytes) {
        region.lookahead.prefetch(region.data + fetched);
      }
      for (std::int64_t next_row = 0; next_row < region.rows; next_row += kRows) {
        const std::int64_t row = smaller(next_row, last_row);
        const auto block = Block<Word>::of_columns(self.source(row, column), region.column_stride);
        NDFOLD_UNROLL
        for (int i = 0; i < kRows; ++i) {
          if (i < 2 || i < region.rows) store_bytes(self.target(row + i, column), block.rows[i]);
        }
      }
    }
  }

  Region from_;
  std::byte* to_;
};

NDFOLD_INLINE std::uint16_t reversed(std::uint16_t word) { return __builtin_bswap16(word); }
NDFOLD_INLINE std::uint32_t reversed(std::uint32_t word) { return __builtin_bswap32(word); }
NDFOLD_INLINE std::uint64_t reversed(std::uint64_t word) { return __builtin_bswap64(word); }

template <class Word>
void swap_words(std::byte* words, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    store_bytes(words + i * sizeof(Word), reversed(load_bytes<Word>(words + i * sizeof(Word))));
  }
}

}  // namespace

void gather(const Region& region, int itemsize, std::byte* packed) {
  switch (itemsize) {
    case 1:
      return Gatherer<std::uint8_t>(region, packed).run();
    case 2:
      return Gatherer<std::uint16_t>(region, packed).run();
    case 4:
      return Gatherer<std::uint32_t>(region, packed).run();
    case 8:
      return Gatherer<std::uint64_t>(region, packed).run();
    default:
      return Gatherer<Vector<std::uint64_t, 2>>(region, packed).run();
  }
}

void swap_bytes(std::byte* elements, std::int64_t count, int itemsize) {
  if (itemsize == 2) swap_words<std::uint16_t>(elements, count);
  if (itemsize == 4) swap_words<std::uint32_t>(elements, count);
  if (itemsize == 8) swap_words<std::uint64_t>(elements, count);
}

}  // namespace ndfold::cpu::NDFOLD_ISA
