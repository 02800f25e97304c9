#pragma once

// The kernel for columns: each lane has an output to itself. A few rows at a time are swept from
// left to right, so that memory is read in long streams while the blocks wait in cache.

#include "cpu/kernels/reduce/states.h"

namespace ndfold::cpu::NDFOLD_ISA {

// Unless they are gated, the blocks have not counted their elements.
template <class R>
[[gnu::noinline]] void close_columns(const Recipe& shared_recipe, const Tile& shared_tile,
                                     bool gated, CountedBlock<R>* strips, States states) {
  using T = typename R::Element;
  const Recipe recipe = shared_recipe;  // Copies that the stores below cannot alias.
  const Tile tile = shared_tile;
  const R reducer(recipe);
  const auto rows = static_cast<IntegerOfSize<T>>(tile.rows);
  for (std::int64_t column = 0; column < tile.columns; column += kLanes<T>) {
    const auto count = gated ? strips->count : decltype(strips->count){} + rows;
    const typename R::Block block = strips++->block;
    NDFOLD_UNROLL
    for (int part = 0; part < VectorLanes::kParts<T>; ++part) {
      const std::int64_t first = column + part * kOutputsPerVector;
      const I64 offsets =
          tile.column_positions != nullptr ? load_bytes<I64>(tile.column_positions + first) : I64{};
      const BlockInfo<VectorLanes> info{VectorLanes::to_f64(count, part), offsets + tile.position,
                                        tile.position_stride};
      deposit(states.from(first), reducer.close(block, part, info), tile.first);
    }
  }
}

// Up to kRowsPerSweep rows of one vector's width.
struct Strip {
  const std::byte* data;
  std::int64_t stride;
  const std::byte* mask;  // May be null.
  std::int64_t mask_stride;
  std::int64_t rows;
  std::int64_t step;  // As in Rows.
};

// Copies a strip of which only `columns` are known to exist, unless more can be read in place.
template <class Stored>
[[gnu::noinline]] Strip made_readable(Strip strip, std::int64_t columns,
                                      const std::byte* readable_end, std::byte* spare) {
  const std::byte* last_row = strip.data + (strip.rows - 1) * strip.stride;
  if (readable_end != nullptr && readable_end - last_row >= kVectorBytes) return strip;
  for (std::int64_t row = 0; row < strip.rows; ++row) {
    const std::byte* from = strip.data + row * strip.stride;
    if (strip.step == 0) {
      copy_partial(from, columns * sizeof(Stored), spare + row * kVectorBytes);
    } else {
      copy_partial<UnsignedOfSize<Stored>>(from, columns, strip.step, spare + row * kVectorBytes);
    }
  }
  return {spare, kVectorBytes, strip.mask, strip.mask_stride, strip.rows, 0};
}

// Once per cache line of a sweep's width, fetches as many lines as the sweep reads there.
template <int kStripBytes>
NDFOLD_INLINE void prefetch_strip(const Lookahead& lookahead, const std::byte* sweep,
                                  std::int64_t offset, const Strip& strip) {
  if (kStripBytes < tuning::kCacheLine && offset % tuning::kCacheLine != 0) return;
  if (lookahead.sequential) {
    static_assert(tuning::kRowsPerSweep <= tuning::kStreams);
    const std::uint64_t swept = offset * strip.rows;
    if (swept % kPrefetchBytes < static_cast<std::uint64_t>(strip.rows * tuning::kCacheLine)) {
      lookahead.prefetch(sweep + swept);
    }
  } else if (lookahead.distance != 0) {
    for (std::int64_t row = 0; row < strip.rows; ++row) {
      Lookahead::prefetch_line(reinterpret_cast<std::uintptr_t>(strip.data) + row * strip.stride +
                               lookahead.distance);
    }
  }
}

// The same for a strip whose elements lie apart, and which so spans `bytes` of each row.
NDFOLD_INLINE void prefetch_stepped_strip(const Lookahead& lookahead, const Strip& strip,
                                          std::int64_t bytes) {
  for (std::int64_t row = 0; lookahead.distance != 0 && row < strip.rows; ++row) {
    const auto first = reinterpret_cast<std::uintptr_t>(strip.data) + row * strip.stride;
    for (std::int64_t byte = 0; byte < bytes; byte += tuning::kCacheLine) {
      Lookahead::prefetch_line(first + byte + lookahead.distance);
    }
  }
}

template <class R, class Stored, bool kGated>
class StripReader {
 public:
  using T = typename R::Element;
  using V = Vector<T>;
  static constexpr bool kMayStep = kGated && !R::kTakesPairs;

  NDFOLD_INLINE explicit StripReader(const Recipe& recipe) : reducer_(recipe), gate_(recipe.skip) {}

  // Takes the strips into `stored`, or makes it of them if they are the first.
  NDFOLD_INLINE void add(CountedBlock<R>& stored, bool first, const Strip& strip,
                         const Strip& second) const {
    typename R::Block block = first ? reducer_.open(sample(strip)) : stored.block;
    if constexpr (kGated) {
      auto count = first ? BitsOf<V>{} : stored.count;
      NDFOLD_NO_UNROLL
      for (std::int64_t row = 0; row < strip.rows; ++row) {
        const V x = vector(strip, row);
        const auto keep = kept(strip, x, row);
        if constexpr (R::kTakesPairs) {
          reducer_.add(block, x, vector(second, row), keep);
        } else {
          reducer_.add(block, x, keep);
        }
        count = keep ? count + 1 : count;
      }
      stored.count = count;
    } else if (IsLight<R> && strip.rows == tuning::kRowsPerSweep) {
      NDFOLD_UNROLL
      for (int row = 0; row < tuning::kRowsPerSweep; row += 2) {
        if constexpr (AddsTwoAtOnce<R, Stored>) {
          R::add_two(block, vector(strip, row), vector(strip, row + 1));
        } else {
          add_row(block, strip, row);
          add_row(block, strip, row + 1);
        }
      }
    } else {
      NDFOLD_NO_UNROLL
      for (std::int64_t row = 0; row < strip.rows; ++row) add_row(block, strip, row);
    }
    stored.block = block;
  }

 private:
  static NDFOLD_INLINE V vector(const Strip& strip, std::int64_t row) {
    const std::byte* address = strip.data + row * strip.stride;
    if (kMayStep && strip.step != 0) return load_stepping<T>(address, strip.step);
    return load<T, Stored>(address);
  }

  NDFOLD_INLINE void add_row(typename R::Block& block, const Strip& strip, std::int64_t row) const {
    reducer_.add(block, vector(strip, row), keep_all_at<Stored>(strip.data + row * strip.stride));
  }

  NDFOLD_INLINE V sample(const Strip& strip) const {
    V found{};
    if constexpr (R::kWantsSample) {
      for (std::int64_t row = kGated ? strip.rows : 1; row-- > 0;) {
        const V x = vector(strip, row);
        found = kGated ? kept_or(kept(strip, x, row), x, found) : x;
      }
    }
    return found;
  }

  NDFOLD_INLINE MaskOf<V> kept(const Strip& strip, V x, std::int64_t row) const {
    if (strip.mask == nullptr) return gate_.passes(x);
    return gate_.passes(x) & load_mask<T>(strip.mask + row * strip.mask_stride);
  }

  R reducer_;
  Gate<VectorLanes, T> gate_;
};

// Takes the rows of one sweep into the blocks.
template <class R, class Stored, bool kGated>
[[gnu::noinline]] void sweep_rows(const Recipe& recipe, const Tile& tile, std::int64_t first_row,
                                  CountedBlock<R>* __restrict block) {
  using Reader = StripReader<R, Stored, kGated>;
  constexpr std::int64_t kWidth = kLanes<typename R::Element>;
  constexpr std::int64_t kSize = sizeof(Stored);
  const Reader reader(recipe);
  const Rows values = tile.values;
  const std::int64_t columns = tile.columns;
  const std::int64_t step = Reader::kMayStep ? values.step : 0;
  const std::int64_t rows = smaller(tuning::kRowsPerSweep, tile.rows - first_row);
  const std::byte* data = values.data + first_row * values.stride;
  const std::byte* mask = kGated ? tile.mask.data + first_row * tile.mask.stride : nullptr;
  alignas(kVectorBytes) std::byte spare[2][tuning::kRowsPerSweep * kVectorBytes];

  for (std::int64_t column = 0; column < columns; column += kWidth, ++block) {
    Strip strip{data + column * (step != 0 ? step : kSize),
                values.stride,
                mask != nullptr ? mask + column : nullptr,
                tile.mask.stride,
                rows,
                step};
    if (step != 0) {
      prefetch_stepped_strip(values.lookahead, strip, kWidth * step);
    } else {
      prefetch_strip<kWidth * kSize>(values.lookahead, data, column * kSize, strip);
    }
    Strip second{};
    if constexpr (R::kTakesPairs) {
      second = {tile.second.data + first_row * tile.second.stride + column * kSize,
                tile.second.stride,
                nullptr,
                0,
                rows,
                0};
    }
    if (columns - column < kWidth) [[unlikely]] {
      strip = made_readable<Stored>(strip, columns - column, values.readable_end, spare[0]);
      if constexpr (R::kTakesPairs) {
        second =
            made_readable<Stored>(second, columns - column, tile.second.readable_end, spare[1]);
      }
    }
    reader.add(*block, first_row == 0, strip, second);
  }
}

template <class R, class Stored, bool kGated>
void reduce_across(const Recipe& recipe, const Tile& tile, States states, Workspace& workspace) {
  if constexpr (HasUnchecked<R>) {
    using Unchecked = typename R::Unchecked;
    if (starts_unchecked(tile.rows * tile.columns, workspace.unchecked)) {
      auto* blocks = reinterpret_cast<CountedBlock<Unchecked>*>(workspace.blocks);
      bool missed = false;
      for (std::int64_t row = 0; row < tile.rows && !missed; row += tuning::kRowsPerSweep) {
        sweep_rows<Unchecked, Stored, kGated>(recipe, tile, row, blocks);
        missed = has_rounded(blocks);
      }
      if (!workspace.unchecked.note(missed)) {
        return close_columns<Unchecked>(recipe, tile, kGated, blocks, states);
      }
    }
  }
  auto* blocks = reinterpret_cast<CountedBlock<R>*>(workspace.blocks);
  for (std::int64_t row = 0; row < tile.rows; row += tuning::kRowsPerSweep) {
    sweep_rows<R, Stored, kGated>(recipe, tile, row, blocks);
  }
  close_columns<R>(recipe, tile, kGated, blocks, states);
}

}  // namespace ndfold::cpu::NDFOLD_ISA
