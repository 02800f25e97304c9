// Copies of operands in float64, and what can be learnt from them.

#include "cpu/kernels/matmul/words.h"

namespace ndfold::cpu::NDFOLD_ISA::products {
namespace {

template <class Stored>
void pack_rows(const Region& from, double* to, std::int64_t pitch) {
  const Region region = from;  // A copy that the stores cannot alias.
  for (std::int64_t row = 0; row < region.rows; ++row, to += pitch) {
    const std::byte* elements = region.data + row * region.row_stride;
    std::int64_t i = 0;
    for (; i + kCount <= region.columns; i += kCount) {
      store_bytes(to + i, load_widened<Stored>(elements + i * sizeof(Stored)));
    }
    if (i == region.columns) continue;
    store_bytes(to + i, load_widened<Stored>(elements + i * sizeof(Stored), region.columns - i));
  }
}

// Swaps the corners of each square of 2 kSide lanes, and then of the smaller ones.
template <int kSide = kCount / 2>
NDFOLD_INLINE void transpose(V (&square)[kCount]) {
  [&]<int... kLane>(std::integer_sequence<int, kLane...>) __attribute__((always_inline)) {
    NDFOLD_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if ((i & kSide) != 0) continue;
      const V a = square[i];
      const V b = square[i + kSide];
      square[i] = __builtin_shufflevector(a, b, (kLane + (kLane & kSide ? kCount - kSide : 0))...);
      square[i + kSide] =
          __builtin_shufflevector(a, b, (kLane + (kLane & kSide ? kCount : kSide))...);
    }
  }
  (std::make_integer_sequence<int, kCount>{});
  if constexpr (kSide > 1) transpose<kSide / 2>(square);
}

[[gnu::noinline]] void store_transposed(V (&square)[kCount], std::int64_t rows, double* to,
                                        std::int64_t pitch) {
  transpose(square);
  for (std::int64_t i = 0; i < rows; ++i) store_bytes(to + i * pitch, square[i]);
}

template <class Stored>
void pack_columns(const Region& from, double* to, std::int64_t pitch) {
  const Region region = from;
  for (std::int64_t column = 0; column < region.columns; column += kCount) {
    const std::byte* elements = region.data + column * region.column_stride;
    const std::int64_t columns = smaller<std::int64_t>(kCount, region.columns - column);
    std::int64_t row = 0;
    for (; columns == kCount && row + kCount <= region.rows; row += kCount) {
      V square[kCount];
      NDFOLD_UNROLL
      for (int i = 0; i < kCount; ++i) {
        square[i] =
            load_widened<Stored>(elements + i * region.column_stride + row * sizeof(Stored));
      }
      transpose(square);
      NDFOLD_UNROLL
      for (int i = 0; i < kCount; ++i) store_bytes(to + (row + i) * pitch + column, square[i]);
    }
    for (; row < region.rows; row += kCount) {
      const std::int64_t rows = smaller<std::int64_t>(kCount, region.rows - row);
      V square[kCount] = {};
      NDFOLD_NO_UNROLL
      for (std::int64_t i = 0; i < columns; ++i) {
        square[i] =
            load_widened<Stored>(elements + i * region.column_stride + row * sizeof(Stored), rows);
      }
      store_transposed(square, rows, to + row * pitch + column, pitch);
    }
  }
}

// The value of the lowest bit that is set. For a power of two it may be less, which is safe.
NDFOLD_INLINE V quantum_of(V x) {
  const V size = magnitude(x);
  return size - reinterpret<V>(bits(size) & (bits(size) - 1));
}

}  // namespace

KernelTable::Pack packer(DType dtype, bool along_rows) {
  return visit_floating(dtype, [&]<class Stored>(Stored) {
    return along_rows ? pack_rows<Stored> : pack_columns<Stored>;
  });
}

void adjust(const Packed& packed, const Adjustment& adjustment, bool rows_are_vectors) {
  const Packed to = packed;
  const Adjustment how = adjustment;
  const bool only_shifts = !how.negated && !how.scales() && how.aspect == Aspect::kValues;
  for (std::int64_t column = 0; column < to.columns; column += kCount) {
    const auto exists = lane_numbers<std::int64_t>() < to.columns - column;
    if (only_shifts) {
      for (std::int64_t row = 0; row < to.rows; ++row) {
        double* const place = to.data + row * to.pitch + column;
        const V shift =
            rows_are_vectors ? splat<V>(how.shifts[row]) : load_vector(how.shifts + column);
        store_bytes(place, exists ? load_vector(place) - shift : V{});
      }
      continue;
    }
    for (std::int64_t row = 0; row < to.rows; ++row) {
      const auto entry = [&](const double* entries, bool by_row) {
        return by_row ? splat<V>(entries[row]) : load_vector(entries + column);
      };
      double* const place = to.data + row * to.pitch + column;
      V x = load_vector(place);
      if (how.shifts != nullptr) x -= entry(how.shifts, rows_are_vectors);
      if (how.negated) x = -x;
      if (how.scales()) {
        const V factor = how.squared ? x : entry(how.weights, !rows_are_vectors);
        const auto product = two_product<L>(x, factor);
        x = how.takes_error ? product.error : product.rounded;
      }
      if (how.aspect == Aspect::kMagnitudes) x = magnitude(x);
      if (how.aspect == Aspect::kSigns) {
        const V sign = reinterpret<V>((bits(x) & sign_bit<V>()) | bits(1.0));
        x = ((x != 0) & (magnitude(x) < kInfinity)) ? sign : x;
      }
      store_bytes(place, exists ? x : V{});
    }
  }
}

std::int64_t keep_pairs(double* a, double* b, std::int64_t count, bool skips_nan, double* kept) {
  V total{};
  for (std::int64_t i = 0; i < count; i += kCount) {
    const V x = load_vector(a + i);
    const V y = load_vector(b + i);
    auto is_kept = lane_numbers<std::int64_t>() < count - i;
    if (skips_nan) is_kept &= ~(is_nan(x) | is_nan(y));
    const V mark = is_kept ? splat<V>(1.0) : V{};
    store_bytes(a + i, is_kept ? x : V{});
    store_bytes(b + i, is_kept ? y : V{});
    store_bytes(kept + i, mark);
    total += mark;
  }
  double pairs = 0;
  add_lanes_to_size<false>(total, pairs);
  return static_cast<std::int64_t>(pairs);
}

void survey(const Packed& panel, const Survey& found, std::int64_t first) {
  for (std::int64_t column = 0; column < panel.columns; column += kCount) {
    V quantum = load_vector(found.quanta + first + column);
    std::int64_t row = 0;
    for (std::int64_t* patterns : found.patterns) {
      I pattern{};
      V other = quantum;  // Two chains of minima take turns.
      I bit = I{} + 1;
      for (const std::int64_t end = smaller(row + 64, panel.rows); row < end; ++row, bit <<= 1) {
        const V x = load_vector(panel.data + row * panel.pitch + column);
        const V least = x != 0 ? L::min(other, quantum_of(x)) : other;
        other = quantum;
        quantum = least;
        pattern = x != 0 ? pattern | bit : pattern;
      }
      quantum = L::min(quantum, other);
      store_bytes(patterns + first + column, pattern);
    }
    store_bytes(found.quanta + first + column, quantum);
  }
}

void add_overlaps(const Survey& rows, const Survey& columns, const Packed& overlaps) {
  static_assert(kBlockDepth == 128);
  const Packed to = overlaps;
  const Survey theirs = columns;
  for (std::int64_t row = 0; row < to.rows; ++row) {
    const std::int64_t own[] = {rows.patterns[0][row], rows.patterns[1][row]};
    for (std::int64_t column = 0; column < to.columns; column += kCount) {
      double* const place = to.data + row * to.pitch + column;
      store_bytes(place, load_bytes<I>(place) |
                             (load_bytes<I>(theirs.patterns[0] + column) & own[0]) |
                             (load_bytes<I>(theirs.patterns[1] + column) & own[1]));
    }
  }
}

}  // namespace ndfold::cpu::NDFOLD_ISA::products
