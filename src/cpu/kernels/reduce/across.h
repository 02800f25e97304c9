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
};

// Copies a strip of which only `bytes` per row are known to exist, unless more can be read in
// place.
[[gnu::noinline]] inline Strip made_readable(Strip strip, std::int64_t bytes,
                                             const std::byte* readable_end, std::byte* spare) {
  const std::byte* last_row = strip.data + (strip.rows - 1) * strip.stride;
  if (readable_end != nullptr && readable_end - last_row >= kVectorBytes) return strip;
  for (std::int64_t row = 0; row < strip.rows; ++row) {
    copy_partial(strip.data + row * strip.stride, bytes, spare + row * kVectorBytes);
  }
  return {spare, kVectorBytes, strip.mask, strip.mask_stride, strip.rows};
}

// Brings together the elements of a strip of `rows`, where they lie apart. `columns` are left.
template <class Word>
[[gnu::noinline]] void pack_strip(const std::byte* first, std::int64_t count, std::int64_t columns,
                                  const Rows& rows, std::byte* __restrict spare) {
  for (std::int64_t row = 0; row < count; ++row, first += rows.stride, spare += kVectorBytes) {
    const auto ahead = reinterpret_cast<std::uintptr_t>(first) + rows.lookahead.distance;
    for (std::int64_t byte = 0; rows.lookahead.distance != 0 && byte < kLanes<Word> * rows.step;
         byte += tuning::kCacheLine) {
      Lookahead::prefetch_line(ahead + byte);
    }
    if (columns < kLanes<Word>) {
      copy_partial<Word>(first, columns, rows.step, spare);
    } else {
      store_bytes(spare, load_stepping<Word>(first, rows.step));
    }
  }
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

template <class R, class Stored, bool kGated>
class StripReader {
 public:
  using T = typename R::Element;
  using V = Vector<T>;

  NDFOLD_INLINE explicit StripReader(const Recipe& recipe) : reducer_(recipe), gate_(recipe.skip) {}

  // Takes the strips into `stored`, or makes it of them if they are the first.
  NDFOLD_INLINE void add(CountedBlock<R>& stored, bool first, const Strip& strip,
                         const Strip& second) const {
    typename R::Block block = first ? reducer_.open(sample(strip)) : stored.block;
    if constexpr (kGated) {
      auto count = first ? BitsOf<V>{} : stored.count;
      const auto add_rows = [&](const Strip& rows) __attribute__((always_inline)) {
        NDFOLD_NO_UNROLL
        for (std::int64_t row = 0; row < rows.rows; ++row) {
          const V x = vector(rows, row);
          const auto keep = kept(rows, x, row);
          if constexpr (R::kTakesPairs) {
            reducer_.add(block, x, vector(second, row), keep);
          } else {
            reducer_.add(block, x, keep);
          }
          count = keep ? count + 1 : count;
        }
      };
      // Skipping NaN is common enough for a loop that looks for no mask.
      if (std::is_floating_point_v<T> && !R::kTakesPairs && strip.mask == nullptr) {
        add_rows({strip.data, strip.stride, nullptr, 0, strip.rows});
      } else {
        add_rows(strip);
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
    return load<T, Stored>(strip.data + row * strip.stride);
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
[[gnu::noinline]] void add_sweep(const Recipe& recipe, const Tile& tile, std::int64_t first_row,
                                 CountedBlock<R>* __restrict block) {
  using Reader = StripReader<R, Stored, kGated>;
  constexpr std::int64_t kWidth = kLanes<typename R::Element>;
  constexpr std::int64_t kSize = sizeof(Stored);
  const Reader reader(recipe);
  const Rows values = tile.values;
  const std::int64_t columns = tile.columns;
  const std::int64_t mask_stride = tile.mask.stride;
  const std::int64_t rows = smaller(tuning::kRowsPerSweep, tile.rows - first_row);
  const std::byte* data = values.data + first_row * values.stride;
  const std::byte* mask = kGated ? tile.mask.data + first_row * tile.mask.stride : nullptr;
  alignas(kVectorBytes) std::byte spare[2][tuning::kRowsPerSweep * kVectorBytes];

  for (std::int64_t column = 0; column < columns; column += kWidth, ++block) {
    const std::int64_t left = columns - column;
    Strip strip{data + column * kSize, values.stride, mask != nullptr ? mask + column : nullptr,
                mask_stride, rows};
    if (kGated && values.step != 0) {
      pack_strip<IntegerOfSize<Stored>>(data + column * values.step, rows, left, tile.values,
                                        spare[0]);
      strip.data = spare[0];
      strip.stride = kVectorBytes;
    } else {
      prefetch_strip<kWidth * kSize>(values.lookahead, data, column * kSize, strip);
      if (left < kWidth) [[unlikely]] {
        strip = made_readable(strip, left * kSize, values.readable_end, spare[0]);
      }
    }
    Strip second{};
    if constexpr (R::kTakesPairs) {
      second = {tile.second.data + first_row * tile.second.stride + column * kSize,
                tile.second.stride, nullptr, 0, rows};
      if (left < kWidth) [[unlikely]] {
        second = made_readable(second, left * kSize, tile.second.readable_end, spare[1]);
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
        add_sweep<Unchecked, Stored, kGated>(recipe, tile, row, blocks);
        missed = has_rounded(blocks);
      }
      if (!workspace.unchecked.note(missed)) {
        return close_columns<Unchecked>(recipe, tile, kGated, blocks, states);
      }
    }
  }
  auto* blocks = reinterpret_cast<CountedBlock<R>*>(workspace.blocks);
  for (std::int64_t row = 0; row < tile.rows; row += tuning::kRowsPerSweep) {
    add_sweep<R, Stored, kGated>(recipe, tile, row, blocks);
  }
  close_columns<R>(recipe, tile, kGated, blocks, states);
}

}  // namespace ndfold::cpu::NDFOLD_ISA
