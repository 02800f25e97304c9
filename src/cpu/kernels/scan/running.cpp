// The loops of products and scans, over any running total.

#include "cpu/kernels/entries.h"
#include "cpu/kernels/scan/running_products.h"

namespace ndfold::cpu::NDFOLD_ISA {
namespace running_totals {
namespace {

constexpr int kWidth = kLanes<double>;

template <class Total>
constexpr int kWords = sizeof(Total) / sizeof(I64);

template <class Total>
constexpr std::int64_t kSize = sizeof(typename Total::Element);

template <class Total>
NDFOLD_INLINE I64 word_of(const Total& total, int word) {
  return load_bytes<I64>(reinterpret_cast<const I64*>(&total) + word);
}

template <class Total, class Word>
NDFOLD_INLINE Total from_words(const Word& word) {
  Total total;
  NDFOLD_UNROLL
  for (int w = 0; w < kWords<Total>; ++w) store_bytes(reinterpret_cast<I64*>(&total) + w, word(w));
  return total;
}

template <class Total>
NDFOLD_INLINE Total load_totals(States states) {
  return from_words<Total>([&](int w) { return load_bytes<I64>(states.words + w * states.pitch); });
}

template <class Total>
NDFOLD_INLINE void store_totals(States states, const Total& total) {
  NDFOLD_UNROLL
  for (int w = 0; w < kWords<Total>; ++w) {
    store_bytes(states.words + w * states.pitch, word_of(total, w));
  }
}

template <class Total>
NDFOLD_INLINE void store_first_lane(States states, const Total& total) {
  NDFOLD_UNROLL
  for (int w = 0; w < kWords<Total>; ++w) states.words[w * states.pitch] = word_of(total, w)[0];
}

template <class Element>
NDFOLD_INLINE auto load_elements(const std::byte* address) {
  if constexpr (std::is_same_v<Element, float>) {
    return VectorLanes::load_as_f64(address, 0);
  } else if constexpr (kIsComplex<Element>) {
    const auto a = load_bytes<F64>(address);
    const auto b = load_bytes<F64>(address + sizeof a);
    return ComplexLanes{pick_lanes<kWidth, 0, 2>(a, b), pick_lanes<kWidth, 1, 2>(a, b)};
  } else {
    return load_bytes<Vector<Element>>(address);
  }
}

// Only `count` elements are known to exist. The other lanes are arbitrary.
template <class Element>
NDFOLD_INLINE auto load_elements(const std::byte* address, std::int64_t count, const Rows& rows) {
  constexpr std::size_t kBytes = kWidth * sizeof(Element);
  if (count >= kWidth || reinterpret_cast<std::uintptr_t>(address) + kBytes <=
                             reinterpret_cast<std::uintptr_t>(rows.readable_end)) {
    return load_elements<Element>(address);
  }
  std::byte spare[kBytes] = {};
  __builtin_memcpy(spare, address, count * sizeof(Element));
  return load_elements<Element>(spare);
}

template <class V>
NDFOLD_INLINE void store_results(std::byte* results, std::int64_t first, V values,
                                 std::int64_t count = kWidth) {
  constexpr std::int64_t kBytes = sizeof(values[0]);
  if (count == kWidth) return store_bytes(results + first * kBytes, values);
  store_partial(results + first * kBytes, values, count * kBytes);
}

NDFOLD_INLINE void store_results(std::byte* results, std::int64_t first, ComplexLanes z,
                                 std::int64_t count = kWidth) {
  for (int lane = 0; lane < count; ++lane) {
    store_bytes(results + (first + lane) * sizeof(Complex<double>),
                Complex<double>{z.real[lane], z.imag[lane]});
  }
}

NDFOLD_INLINE void prefetch(const std::byte* address, std::int64_t ahead) {
  Lookahead::prefetch_line(reinterpret_cast<std::uintptr_t>(address) + ahead);
}

// Prefetches the rows that come next, one after the other, while several are read side by side.
// Rows that lie far apart share the banks of memory, which serve one at a time much faster.
template <std::int64_t kBytes>
struct RowAfterRow {
  const std::byte* row;
  const Rows& rows;
  std::int64_t row_bytes;
  std::int64_t done = 0;

  // Called for every kBytes that are read.
  NDFOLD_INLINE void fetch_next() {
    prefetch(row, done + rows.lookahead.distance);
    done += kBytes;
    if (done < row_bytes) return;
    done = 0;
    row += rows.stride;
  }
};

template <class Total>
NDFOLD_INLINE Total merged(Total total, const Total& later) {
  total.join(later);
  total.tidy();
  return total;
}

template <class Total>
void clear(States states, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += kWidth) store_totals(states.from(i), Total::identity());
}

template <class Total>
void merge(States into, States from, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += kWidth) {
    Total total = merged(load_totals<Total>(into.from(i)), load_totals<Total>(from.from(i)));
    total.rescale();
    store_totals(into.from(i), total);
  }
}

template <class Total>
void finish(States states, std::int64_t count, std::byte* results) {
  for (std::int64_t i = 0; i < count; i += kWidth) {
    store_results(results, i, load_totals<Total>(states.from(i)).finish());
  }
}

template <class Total>
void carry(States states, std::int64_t count) {
  Total total = Total::identity();
  for (std::int64_t i = 0; i < count; ++i) {
    const auto next =
        from_words<Total>([&](int w) { return I64{} + states.words[w * states.pitch + i]; });
    store_first_lane(states.from(i), total);
    total = merged(total, next);
    total.rescale();
  }
}

template <class Total, bool kScans>
void sweep(const Tile& given, States running, States carried, const WrittenRows& written) {
  using Element = typename Total::Element;
  constexpr bool kNarrow = std::is_same_v<Element, float>;
  // Copies that the stores cannot alias.
  const Tile tile = given;
  const WrittenRows results = written;
  const Rows& values = tile.values;
  const std::int64_t whole = tile.columns / kWidth * kWidth;
  for (std::int64_t top = 0; top < tile.rows; top += kRunningSteps) {
    const std::int64_t rows = smaller(kRunningSteps, tile.rows - top);
    const std::byte* first = values.data + top * values.stride;
    RowAfterRow<kWidth * kSize<Total>> ahead{first, values, tile.columns * kSize<Total>};
    const auto take = [&](std::int64_t column, std::int64_t count) __attribute__((always_inline)) {
      auto total = load_totals<Total>(running.from(column));
      const auto before = load_totals<Total>(carried.from(column));
      const std::byte* from = first + column * kSize<Total>;
      const std::int64_t stored = results.padded ? kWidth : count;
      for (std::int64_t row = 0; row < rows; ++row, from += values.stride) {
        kScans ? prefetch(from, values.lookahead.distance) : ahead.fetch_next();
        total.add(load_elements<Element>(from, count, values));
        if constexpr (kScans) {
          Total joined = before;
          joined.join(total);
          const auto result = joined.finish();
          std::byte* to = results.data + (top + row) * results.stride;
          if constexpr (kNarrow) {
            if (results.rounded_to == DType::kFloat32) {
              prefetch(to + column * sizeof(float), results.lookahead.distance);
              store_results(to, column, __builtin_convertvector(result, Vector<float, kWidth>),
                            stored);
              continue;
            }
          }
          prefetch(to + column * (sizeof result / kWidth), results.lookahead.distance);
          store_results(to, column, result, stored);
        }
      }
      total.rescale();
      store_totals(running.from(column), total);
    };
    // The partial vector goes first, since its results may spill into the next row.
    if (whole < tile.columns) take(whole, tile.columns - whole);
    for (std::int64_t column = 0; column < whole; column += kWidth) take(column, kWidth);
  }
}

template <class Total>
void add(const Tile& tile, States states) {
  sweep<Total, false>(tile, states, states, {});
}

// Merges lane i with lane i + kDistance, and so on down to lane 0.
template <int kDistance, class Total>
NDFOLD_INLINE Total merge_lanes(const Total& total) {
  const Total both =
      merged(total, from_words<Total>([&](int w) {
               return pick_lanes<kWidth, kDistance, 1>(word_of(total, w), word_of(total, w));
             }));
  if constexpr (kDistance == 1) {
    return both;
  } else {
    return merge_lanes<kDistance / 2>(both);
  }
}

template <class Total>
NDFOLD_INLINE Total block_product(const std::byte* block, const Tile& tile) {
  const Rows& values = tile.values;
  const std::int64_t count = tile.columns;
  using Element = typename Total::Element;
  constexpr int kParts = kStrands / kWidth;
  constexpr std::int64_t kStep = kStrands * kSize<Total>;
  Total parts[kParts];
  NDFOLD_UNROLL
  for (Total& part : parts) part = Total::identity();
  for (std::int64_t steps = count / kStrands; steps > 0; steps -= kRunningSteps) {
    const std::int64_t bytes = smaller(steps, kRunningSteps) * kStep;
    for (const std::byte* end = block + bytes; block != end; block += kStep) {
      NDFOLD_UNROLL
      for (std::int64_t byte = 0; byte < kStep; byte += tuning::kCacheLine) {
        prefetch(block + byte, tile.values.lookahead.distance);
      }
      NDFOLD_UNROLL
      for (int p = 0; p < kParts; ++p) {
        parts[p].add(load_elements<Element>(block + p * kWidth * kSize<Total>));
      }
    }
    NDFOLD_UNROLL
    for (Total& part : parts) part.rescale();
  }
  NDFOLD_UNROLL
  for (int p = 0; p < kParts; ++p) {
    const std::int64_t left = count % kStrands - p * kWidth;
    if (left <= 0) continue;
    Total longer = parts[p];
    longer.add(load_elements<Element>(block + p * kWidth * kSize<Total>, left, values));
    longer.rescale();
    const I64 exists = lane_numbers<std::int64_t>() < left;
    parts[p] = from_words<Total>(
        [&](int w) { return exists ? word_of(longer, w) : word_of(parts[p], w); });
  }
  NDFOLD_UNROLL
  for (int p = kParts - 1; p > 0; --p) {
    const int partner = p - (1 << (31 - __builtin_clz(p)));  // Without its leading bit.
    parts[partner] = merged(parts[partner], parts[p]);
  }
  return merge_lanes<kWidth / 2>(parts[0]);
}

template <class Total>
void multiply_blocks(const Tile& given, States states) {
  const Tile tile = given;  // A copy that the stores cannot alias.
  for (std::int64_t row = 0; row < tile.rows; ++row) {
    const std::byte* block = tile.values.data + row * tile.values.stride;
    store_first_lane(states.from(row), block_product<Total>(block, tile));
  }
}

template <class Total>
RunningKernels sum_kernels() {
  constexpr DType kReads = kStoredDType<typename Total::Element>;
  return {kReads,
          kReads == DType::kFloat32 ? DType::kFloat64 : kReads,
          kWords<Total>,
          clear<Total>,
          add<Total>,
          merge<Total>,
          finish<Total>,
          nullptr,
          sweep<Total, true>,
          carry<Total>};
}

template <class Total>
RunningKernels product_kernels() {
  RunningKernels kernels = sum_kernels<Total>();
  kernels.multiply_blocks = multiply_blocks<Total>;
  return kernels;
}

}  // namespace
}  // namespace running_totals

RunningKernels running_kernels(RunningOp op) {
  using namespace running_totals;
  // clang-format off
  switch (op) {
    case RunningOp::kWrappingSum: return sum_kernels<Wrapping<false>>();
    case RunningOp::kNarrowSum: return sum_kernels<NarrowSum>();
    case RunningOp::kWideSum: return sum_kernels<WideSum>();
    case RunningOp::kComplexSum: return sum_kernels<ComplexSum>();
    case RunningOp::kWrappingProduct: return product_kernels<Wrapping<true>>();
    case RunningOp::kNarrowProduct: return product_kernels<NarrowProduct>();
    case RunningOp::kWideProduct: return product_kernels<WideProduct>();
    default: return product_kernels<ComplexProduct>();
  }
  // clang-format on
}

}  // namespace ndfold::cpu::NDFOLD_ISA
