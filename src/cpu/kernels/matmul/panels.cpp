// Blocked products of packed operands, whose sums stay in registers. See Note [Words].

#include "cpu/kernels/entries.h"
#include "cpu/kernels/matmul/words.h"

namespace ndfold::cpu::NDFOLD_ISA {
namespace products {
namespace {

#if defined(NDFOLD_X86) || defined(NDFOLD_NEON)
constexpr bool kFusesProducts = true;
#else
constexpr bool kFusesProducts = false;
#endif

// Adds x to a level, and returns what that left out.
NDFOLD_INLINE V add_to_level(V& level, V x) {
  const V sum = level + x;
  const V taken = sum - level;
  level = sum;
  return x - taken;
}

// A block's sum. Each word but the last is a level, which starts from its splitter.
template <int kWords>
struct BlockSum {
  Words<kWords> sum;

  // `scale` is a quarter of P, the bound on the terms.
  static NDFOLD_INLINE V splitter(V scale, int level) {
    constexpr double kFirst = 6 * 4 * kBlockDepth;
    return scale * (level == 0 ? kFirst : kFirst * 8 * kBlockDepth * kRoundoff);
  }

  NDFOLD_INLINE void start(V scale) {
    NDFOLD_UNROLL
    for (int level = 0; level < kWords - 1; ++level) sum.word[level] = splitter(scale, level);
  }

  NDFOLD_INLINE void add(V a, V b) {
    auto& word = sum.word;
    if constexpr (kWords == 1) {
      word[0] = L::multiply_add(a, b, word[0]);
    } else if constexpr (kWords == 2 && kFusesProducts) {
      const V level = L::multiply_add(a, b, word[0]);
      word[1] += L::product_error(a, b, level - word[0]);
      word[0] = level;
    } else if constexpr (kWords == 2) {
      const auto product = two_product<L>(a, b);
      word[1] += add_to_level(word[0], product.rounded) + product.error;
    } else {
      const auto product = two_product<L>(a, b);
      const V rest = add_to_level(word[1], add_to_level(word[0], product.rounded));
      word[2] = L::add_aside(L::add_aside(rest, add_to_level(word[1], product.error)), word[2]);
    }
  }

  NDFOLD_INLINE Words<kWords> finish(V scale) {
    NDFOLD_UNROLL
    for (int level = 0; level < kWords - 1; ++level) sum.word[level] -= splitter(scale, level);
    return sum;
  }
};

template <int kWords, int kRows, int kVectors>
NDFOLD_INLINE void multiply_corner(const PanelProduct& product, std::int64_t row,
                                   std::int64_t column) {
  const auto scale = [&](int i, int j) {
    return binade_of(splat<V>(product.row_sizes[row + i])) *
           binade_of(load_vector(product.column_sizes + column + j * kCount));
  };
  const auto for_each = [](const auto& run) __attribute__((always_inline)) {
    NDFOLD_UNROLL
    for (int i = 0; i < kRows; ++i) {
      NDFOLD_UNROLL
      for (int j = 0; j < kVectors; ++j) run(i, j);
    }
  };

  BlockSum<kWords> sums[kRows][kVectors];
  for_each([&](int i, int j) { sums[i][j].start(scale(i, j)); });
  const double* a = product.rows.data + row * kRowPitch;
  const double* b = product.panel.data + column;
  for (const double* end = a + product.panel.rows; a != end; ++a, b += kPanelColumns) {
    V columns[kVectors];
    NDFOLD_UNROLL
    for (int j = 0; j < kVectors; ++j) columns[j] = load_vector(b + j * kCount);
    for_each([&](int i, int j) { sums[i][j].add(splat<V>(a[i * kRowPitch]), columns[j]); });
  }

  const Planes planes = product.sums;
  const std::int64_t corner = row * planes.pitch + product.first_column + column;
  const bool is_first = product.is_first;
  for_each([&](int i, int j) __attribute__((always_inline)) {
    const std::int64_t place = corner + i * planes.pitch + j * kCount;
    const auto before = is_first ? Words<kWords>() : Words<kWords>::load(planes, place);
    before.merged(sums[i][j].finish(scale(i, j))).store(planes, place);
  });
}

// Prefetches a region in equal shares, to overlap the arithmetic.
class Fetcher {
 public:
  NDFOLD_INLINE Fetcher(const Region& region, std::int64_t shares)
      : region_(region), share_(region.rows == 0 ? 0 : divide_up(region.rows, shares)) {}

  NDFOLD_INLINE void fetch_share() {
    for (const std::int64_t end = smaller(row_ + share_, region_.rows); row_ < end; ++row_) {
      prefetch_run(region_.data + row_ * region_.row_stride, region_.columns);
    }
  }

 private:
  const Region& region_;
  std::int64_t share_;
  std::int64_t row_ = 0;
};

template <int kWords, int kRows, int kVectors>
void multiply(const PanelProduct& product) {
  static_assert(kRowsAtOnce % kRows == 0 && kPanelVectors % kVectors == 0);
  const std::int64_t groups = divide_up<std::int64_t>(product.rows.rows, kRows);
  Fetcher fetchers[] = {{product.upcoming[0], groups}, {product.upcoming[1], groups}};
  for (std::int64_t row = 0; row < product.rows.rows; row += kRows) {
    for (Fetcher& fetcher : fetchers) fetcher.fetch_share();
    for (std::int64_t column = 0; column < product.panel.columns; column += kVectors * kCount) {
      multiply_corner<kWords, kRows, kVectors>(product, row, column);
    }
  }
}

template <bool kIsPeak>
void measure_rows(const Packed& rows, double* sizes) {
  for (std::int64_t row = 0; row < rows.rows; ++row) {
    V size{};
    for (std::int64_t i = 0; i < rows.columns; i += kCount) {
      size = size_with<kIsPeak>(size, load_vector(rows.data + row * rows.pitch + i));
    }
    add_lanes_to_size<kIsPeak>(size, sizes[row]);
  }
}

template <bool kIsPeak>
void measure_columns(const Packed& panel, double* sizes) {
  V size[kPanelVectors];
  __builtin_memcpy(size, sizes, sizeof size);
  for (std::int64_t row = 0; row < panel.rows; ++row) {
    NDFOLD_UNROLL
    for (int j = 0; j < kPanelVectors; ++j) {
      size[j] =
          size_with<kIsPeak>(size[j], load_vector(panel.data + row * panel.pitch + j * kCount));
    }
  }
  __builtin_memcpy(sizes, size, sizeof size);
}

template <int kWords>
void merge(const Planes& into, const Planes& from, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += kCount) {
    Words<kWords>::load(into, i).merged(Words<kWords>::load(from, i)).store(into, i);
  }
}

}  // namespace
}  // namespace products

constinit const matmul::KernelTable kMatmulKernels = [] {
  using namespace products;  // NOLINT(google-build-using-namespace)
  return KernelTable{kCount,
                     kPanelColumns,
                     packer,
                     adjust,
                     {measure_rows<false>, measure_rows<true>},
                     {measure_columns<false>, measure_columns<true>},
                     to_scales,
                     {multiply<1, kRowsAtOnce, kPanelVectors>, multiply<2, 3, kPanelVectors / 2>,
                      multiply<3, 3, 1>},
                     few_rows,
                     {merge<1>, merge<2>, merge<3>},
                     survey,
                     add_overlaps,
                     round_sums,
                     round_covariances,
                     store_balls,
                     add_products,
                     keep_pairs};
}();

}  // namespace ndfold::cpu::NDFOLD_ISA
