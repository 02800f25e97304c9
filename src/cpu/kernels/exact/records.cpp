// Elements into records, and records into cells. See Note [Records].

#include "cpu/groups/record_kernels.h"
#include "cpu/kernels/entries.h"
#include "cpu/kernels/exact/cell_sums.h"

namespace ndfold::cpu::NDFOLD_ISA {
namespace {

using RecordWords = Vector<std::uint64_t>;
using Quantum = Vector<std::uint64_t, kRecordQuantum>;
constexpr int kBatchSteps = kRecordBatch / kLanes<double>;

std::int64_t place_labels(const std::byte* labels, std::int64_t count, std::int64_t size,
                          std::int64_t* slots) {
  I64 greatest = ~I64{};
  const auto place = [&](std::int64_t i, I64 lanes) __attribute__((always_inline)) {
    greatest = larger(greatest, lanes);
    store_bytes(slots + i, lanes < 0 ? I64{} + size : lanes);
  };
  std::int64_t i = 0;
  for (; i + kLanes<double> <= count; i += kLanes<double>)
    place(i, load_bytes<I64>(labels + 8 * i));
  if (i < count) {
    place(i, load_partial<std::int64_t, std::int64_t>(labels + 8 * i, count - i, nullptr) |
                 (lane_numbers<std::int64_t>() >= count - i));
  }
  return across_lanes(greatest, [](I64 a, I64 b) { return larger(a, b); })[0];
}

// Up to kRecordBatch elements, turned into a plane for each word of their records.
class RecordBatch {
 public:
  NDFOLD_INLINE RecordBatch(const RecordGrid& grid, std::uint64_t* planes)
      : grid_(grid), planes_(reinterpret_cast<RecordWords*>(planes)) {}

  // Keeps the elements that are on the grid, with zeros for the rest. Returns the end of the
  // strays.
  template <bool kWeighted>
  NDFOLD_INLINE std::int64_t* take(const RecordTile& tile, std::int64_t first, int count,
                                   std::int64_t* strays) {
    const RecordGrid::Magnitudes of_values = grid_.values;
    const RecordGrid::Magnitudes of_weights = grid_.weights;
    const I64 one_nan = I64{} + (grid_.counts_nans ? std::int64_t{1} << 32 : 0);
    const auto fits = [](F64 x, RecordGrid::Magnitudes range) __attribute__((always_inline)) {
      return ((magnitude(x) >= range.least) & (magnitude(x) < range.below)) | (x == 0);
    };
    steps_ = divide_up(count, kLanes<double>);
    const int steps = steps_;
    I64 fewest = I64{} + 1;
    for (int step = 0; step < steps; ++step) {
      const int left = count - step * kLanes<double>;
      const auto read = [&](const Rows& rows) __attribute__((always_inline)) {
        const std::byte* at = rows.data + (first + count - left) * 8;
        return left >= kLanes<double> ? load_bytes<F64>(at)
                                      : load_partial<double, double>(at, left, nullptr);
      };
      const F64 x = read(tile.values);
      const F64 y = kWeighted ? read(tile.weights) : F64{};
      const auto on_grid =
          kWeighted ? fits(x, of_values) & fits(y, of_weights) : fits(x, of_values);
      x_[step] = on_grid ? x : F64{};
      if constexpr (kWeighted) y_[step] = on_grid ? y : F64{};
      const I64 counted = on_grid ? I64{} + 1 : is_nan(x) ? one_nan : I64{};
      planes_[step] = reinterpret<RecordWords>(counted);
      fewest = smaller(fewest, counted);
    }
    if (!any_lane(fewest == 0)) [[likely]] {
      return strays;
    }
    for (int i = 0; i < count; ++i) {
      *strays = first + i;
      strays += reinterpret_cast<const std::uint64_t*>(planes_)[i] == 0 &&
                tile.slots[first + i] != tile.nowhere;
    }
    return strays;
  }

  // A product is an exact pair, so one of a higher degree is a sum of products of such parts.
  NDFOLD_INLINE void split() {
    const auto keeps = [&](Summed sum) { return grid_.sums[sum].count != 0; };
    if (keeps(kSumXX) || keeps(kSumXXY)) multiply(x_, x_, highs_, lows_);
    if (keeps(kSumXXY)) split_square_times(kSumXXY, y_, true);
    if (keeps(kSumXXX)) split_square_times(kSumXXX, x_, true);
    if (keeps(kSumXXXX)) {
      split_square_times(kSumXXXX, highs_, true);
      split_square_times(kSumXXXX, lows_, false);
    }
    if (keeps(kSumXY)) split_product(kSumXY, x_, y_, true);
    if (keeps(kSumAbsX)) {
      for (int step = 0; step < steps_; ++step) rounded_[step] = magnitude(x_[step]);
      split_terms<true>(kSumAbsX, rounded_);
    }
    if (keeps(kSumXX)) {
      split_terms<true>(kSumXX, highs_);
      split_terms<false>(kSumXX, lows_);
    }
    if (keeps(kSumX)) split_terms<true>(kSumX, x_);
    if (keeps(kSumY)) split_terms<true>(kSumY, y_);
  }

 private:
  NDFOLD_INLINE void multiply(const F64* a, const F64* b, F64* rounded, F64* errors) const {
    for (int step = 0, steps = steps_; step < steps; ++step) {
      const Split<F64> product = two_product<VectorLanes>(a[step], b[step]);
      rounded[step] = product.rounded;
      errors[step] = product.error;
    }
  }

  [[gnu::noinline]] void split_product(Summed sum, const F64* a, const F64* b, bool is_first) {
    multiply(a, b, rounded_, errors_);
    is_first ? split_terms<true>(sum, rounded_) : split_terms<false>(sum, rounded_);
    split_terms<false>(sum, errors_);
  }

  NDFOLD_INLINE void split_square_times(Summed sum, const F64* factors, bool is_first) {
    split_product(sum, highs_, factors, is_first);
    split_product(sum, lows_, factors, false);
  }

  // Uses the terms up. Each is under 2^50 steps of the level in hand, so its sum with 1.5 * 2^52
  // steps stays in that binade, and the two differ in their bits by its nearest number of steps.
  // A sum's other terms are at most 2^-52 of its first, and so lie below its top level.
  template <bool kIsFirst>
  [[gnu::noinline]] void split_terms(Summed sum, F64* terms) const {
    const RecordGrid::Levels levels = grid_.sums[sum];
    const auto split_level =
        [&, steps = steps_ ](int level, auto has_rest) __attribute__((always_inline)) {
      const F64 splitter =
          splat<F64>(1.5 * power_of_two(levels.lowest + level * levels.width + 52));
      RecordWords* const plane = planes_ + (levels.first_word + level) * kBatchSteps;
      for (int step = 0; step < steps; ++step) {
        const F64 term = terms[step];
        const F64 shifted = term + splitter;
        const auto whole = reinterpret<RecordWords>(bits(shifted) - bits(splitter));
        plane[step] = kIsFirst ? whole : plane[step] + whole;
        if constexpr (decltype(has_rest)::value) terms[step] = term - (shifted - splitter);
      }
    };
    for (int level = levels.count - (kIsFirst ? 1 : 2); level > 0; --level)
      split_level(level, std::true_type{});
    split_level(0, std::false_type{});
  }

  const RecordGrid& grid_;
  RecordWords* planes_;
  int steps_ = 0;
  F64 x_[kBatchSteps];
  F64 y_[kBatchSteps];
  F64 highs_[kBatchSteps];  // With `lows_`, the squares of x.
  F64 lows_[kBatchSteps];
  F64 rounded_[kBatchSteps];
  F64 errors_[kBatchSteps];
};

NDFOLD_INLINE void prefetch_record(const std::uint64_t* record) {
  Lookahead::prefetch_line(reinterpret_cast<std::uintptr_t>(record));
}

// Four planes of four elements, as a quantum of each element's record.
NDFOLD_INLINE void transpose_quanta(const std::uint64_t* planes, Quantum* records) {
  static_assert(kRecordQuantum == 4);
  const auto plane = [&](std::int64_t j) { return load_bytes<Quantum>(planes + j * kRecordBatch); };
  const Quantum pairs[4] = {__builtin_shufflevector(plane(0), plane(1), 0, 4, 2, 6),
                            __builtin_shufflevector(plane(0), plane(1), 1, 5, 3, 7),
                            __builtin_shufflevector(plane(2), plane(3), 0, 4, 2, 6),
                            __builtin_shufflevector(plane(2), plane(3), 1, 5, 3, 7)};
  NDFOLD_UNROLL
  for (int j = 0; j < 2; ++j) {
    records[j] = __builtin_shufflevector(pairs[j], pairs[j + 2], 0, 1, 4, 5);
    records[j + 2] = __builtin_shufflevector(pairs[j], pairs[j + 2], 2, 3, 6, 7);
  }
}

// Adds the planes of kQuanta quanta, from `word` on, to the records of a batch's elements.
template <int kQuanta>
[[gnu::noinline]] void scatter_planes(const std::uint64_t* planes, const RecordTile& shared_tile,
                                      std::int64_t first, int count, std::uint64_t* records,
                                      std::int64_t word, std::int64_t words) {
  const RecordTile tile = shared_tile;  // A copy that the stores cannot alias.
  const std::int64_t* const slots = tile.slots + first;
  planes += word * kRecordBatch;
  records += word;
  for (int i = 0; i < count; i += 4) {
    if (word == 0 && i % 8 == 0) tile.next.prefetch(first + i);
    if (tile.records_are_far) {
      NDFOLD_UNROLL
      for (int j = 0; j < 4; ++j) prefetch_record(records + slots[i + j + kRecordsAhead] * words);
    }
    Quantum quanta[kQuanta][4];
    NDFOLD_UNROLL
    for (std::int64_t k = 0; k < kQuanta; ++k)
      transpose_quanta(planes + k * kRecordQuantum * kRecordBatch + i, quanta[k]);
    NDFOLD_UNROLL
    for (int j = 0; j < 4; ++j) {
      std::uint64_t* at = records + slots[i + j] * words;
      NDFOLD_UNROLL
      for (int k = 0; k < kQuanta; ++k, at += kRecordQuantum)
        store_bytes(at, load_bytes<Quantum>(at) + quanta[k][j]);
    }
  }
}

// The same for the two planes after the counts.
[[gnu::noinline]] void scatter_pairs(const std::uint64_t* planes, const RecordTile& shared_tile,
                                     std::int64_t first, int count, std::uint64_t* records) {
  using Pair = Vector<std::uint64_t, 2>;
  const RecordTile tile = shared_tile;  // A copy that the stores cannot alias.
  const std::int64_t* const slots = tile.slots + first;
  const std::uint64_t* const lows = planes + kRecordBatch;
  const std::uint64_t* const highs = lows + kRecordBatch;
  for (int i = 0; i < count; i += 4) {
    if (i % 8 == 0) tile.next.prefetch(first + i);
    NDFOLD_UNROLL
    for (int j = 0; j < 4; ++j) {
      if (tile.records_are_far) prefetch_record(records + 2 * slots[i + j + kRecordsAhead]);
      const auto low = load_bytes<Pair>(lows + i + j / 2 * 2);
      const auto high = load_bytes<Pair>(highs + i + j / 2 * 2);
      std::uint64_t* const at = records + 2 * slots[i + j];
      store_bytes(at,
                  load_bytes<Pair>(at) + (j % 2 == 0 ? __builtin_shufflevector(low, high, 0, 2)
                                                     : __builtin_shufflevector(low, high, 1, 3)));
    }
  }
}

std::int64_t add_to_records(const RecordGrid& grid, const RecordTile& shared_tile,
                            std::uint64_t* records, std::uint64_t* planes, std::int64_t* strays) {
  const RecordTile tile = shared_tile;  // A copy that the stores cannot alias.
  const int words = grid.words;
  RecordBatch batch(grid, planes);
  for (int i = 0; tile.records_are_far && i < kRecordsAhead; ++i)
    prefetch_record(records + tile.slots[i] * words);
  std::int64_t* end = strays;
  for (std::int64_t first = 0; first < tile.count; first += kRecordBatch) {
    const auto count = static_cast<int>(smaller<std::int64_t>(kRecordBatch, tile.count - first));
    end = tile.weights.data != nullptr ? batch.take<true>(tile, first, count, end)
                                       : batch.take<false>(tile, first, count, end);
    batch.split();
    if (grid.is_pair()) {
      scatter_pairs(planes, tile, first, count, records);
      continue;
    }
    for (int word = 0; word < words; word += 2 * kRecordQuantum) {
      (words - word > kRecordQuantum ? scatter_planes<2> : scatter_planes<1>)(planes, tile, first,
                                                                              count, records, word,
                                                                              words);
    }
  }
  return end - strays;
}

void records_to_cells(const RecordGrid& grid, const std::uint64_t* records, std::int64_t count,
                      const CellTarget& shared_target, CellOverflow& overflow) {
  const CellTarget target = shared_target;  // A copy that the stores cannot alias.
  const std::int64_t words = grid.words;
  const auto as_real = [](I64 small) __attribute__((always_inline)) {
    return reinterpret<F64>(small + bits(0x1.8p52)) - 0x1.8p52;
  };
  const int absent = grid.is_pair() ? 1 : 0;
  constexpr std::int64_t kLowerHalf = 0xffffffff;
  for (std::int64_t first = 0; first < count; first += kLanes<double>) {
    const auto word = [&](int number) __attribute__((always_inline)) {
      return load_stepping<std::int64_t>(
          reinterpret_cast<const std::byte*>(records + first * words + (number - absent)),
          words * 8);
    };
    const LaneCells<false> lanes{target, overflow, first, 0};
    const I64 counts = grid.is_pair() ? I64{} : word(0);
    lanes.count(cells::kFinite, grid.counts_nans ? counts & kLowerHalf : counts);
    if (grid.counts_nans) lanes.count(cells::kNans, counts >> 32);
    for (int sum = 0; sum < kSums; ++sum) {
      const RecordGrid::Levels levels = grid.sums[sum];
      for (int level = levels.count; level-- > 0;) {
        const I64 steps = word(levels.first_word + level);
        // It comes from the splitter, since a step may be subnormal.
        const double step = power_of_two(levels.lowest + level * levels.width + 52) * 0x1p-52;
        const Split<F64> total =
            two_sum(as_real(steps >> 32) * 0x1p32, as_real(steps & kLowerHalf));
        lanes.add(static_cast<Summed>(sum), total.rounded * step);
        if (any_lane(total.error != 0)) lanes.add(static_cast<Summed>(sum), total.error * step);
      }
    }
  }
}

}  // namespace

const RecordKernels kRecordKernels{place_labels, add_to_records, records_to_cells};

}  // namespace ndfold::cpu::NDFOLD_ISA
