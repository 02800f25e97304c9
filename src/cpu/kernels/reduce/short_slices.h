#pragma once

// The kernel for short slices. Each lane has an output to itself, whose elements it adds, finishes
// and stores without leaving the registers.

#include "cpu/kernels/reduce/states.h"
#include "cpu/kernels/simd/transpose.h"

namespace ndfold::cpu::NDFOLD_ISA {

// The slices of one vector of outputs.
struct Group {
  const std::byte* data;
  std::int64_t stride;  // Between the rows of the tile.
};

// Copies `rows` of `bytes` each to where whole vectors can be read.
[[gnu::noinline]] inline Group padded(Group group, std::int64_t rows, std::int64_t bytes,
                                      std::byte* spare) {
  const std::int64_t stride = round_up<std::int64_t>(bytes, kVectorBytes);
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t done = 0; done < bytes; done += kVectorBytes) {
      copy_partial(group.data + row * group.stride + done,
                   smaller<std::int64_t>(kVectorBytes, bytes - done), spare + row * stride + done);
    }
  }
  return {spare, stride};
}

// A row that is shorter than a square is read past its end. That must stop within the last row, and
// cannot reach a page of its own if the next row starts less than a page on.
template <class T>
NDFOLD_INLINE std::int64_t rows_read_in_place(const Tile& tile) {
  const std::int64_t beyond = (Block<T>::kRows - tile.columns) * std::int64_t{sizeof(T)};
  if (beyond <= 0) return tile.rows;
  const std::int64_t stride = tile.values.stride;
  return stride > 0 && stride <= tuning::kPage ? tile.rows - divide_up(beyond, stride) : 0;
}

template <class R, bool kGated>
class SliceReader {
 public:
  using T = typename R::Element;
  using V = Vector<T>;
  using Square = Block<T>;

  NDFOLD_INLINE SliceReader(const R& reducer, const Rows& values, std::int64_t length)
      : reducer_(reducer),
        gate_(reducer.recipe.skip),
        values_(values),
        length_(length),
        fetched_(values.data) {}

  // Each row is a slice, and is turned into a lane on its way. `in_place` is where the group came
  // from.
  NDFOLD_INLINE CountedBlock<R> read_rows(Group group, const std::byte* in_place) {
    if (!values_.lookahead.sequential) prefetch_rows(in_place, kLanes<T>);
    const Square first = Square::of_columns(group.data, group.stride);
    CountedBlock<R> counted = open(first.rows[0]);
    // The first square gives what the later, whole ones leave over.
    const std::int64_t odd = (length_ - 1) % Square::kRows + 1;
    NDFOLD_UNROLL
    for (int i = 0; i < Square::kRows; ++i) {
      if (i == 0 || i < odd) add(counted, first.rows[i], KeepAll{});
    }
    NDFOLD_NO_UNROLL
    for (std::int64_t column = odd; column < length_; column += Square::kRows) {
      prefetch_up_to(in_place + column * kVectorBytes);
      const Square square = Square::of_columns(group.data + column * sizeof(T), group.stride);
      NDFOLD_UNROLL
      for (const V x : square.rows) add(counted, x, KeepAll{});
    }
    prefetch_up_to(in_place + kLanes<T> * values_.stride);
    return counted;
  }

  // Each column is a slice.
  NDFOLD_INLINE CountedBlock<R> read_columns(Group group, const std::byte* in_place) const {
    prefetch_rows(in_place, length_);
    CountedBlock<R> counted = open(load_bytes<V>(group.data));
    NDFOLD_NO_UNROLL
    for (std::int64_t row = 0; row < length_; ++row, group.data += group.stride) {
      add(counted, load_bytes<V>(group.data), keep_all_at<T>(group.data));
    }
    return counted;
  }

 private:
  NDFOLD_INLINE CountedBlock<R> open(V first) const { return {reducer_.open(first), BitsOf<V>{}}; }

  template <class Keep>
  NDFOLD_INLINE void add(CountedBlock<R>& counted, V x, Keep all) const {
    if constexpr (kGated) {
      const auto keep = gate_.passes(x);
      // Until a lane has kept an element, each one that comes is its sample.
      if constexpr (R::kWantsSample)
        counted.block.pivot = counted.count == 0 ? kept_or(keep, x, V{}) : counted.block.pivot;
      reducer_.add(counted.block, x, keep);
      counted.count = keep ? counted.count + 1 : counted.count;
    } else {
      reducer_.add(counted.block, x, all);
    }
  }

  NDFOLD_INLINE void prefetch_up_to(const std::byte* end) {
    if (!values_.lookahead.sequential) return;
    for (; fetched_ < end; fetched_ += kPrefetchBytes) values_.lookahead.prefetch(fetched_);
  }

  NDFOLD_INLINE void prefetch_rows(const std::byte* first, std::int64_t rows) const {
    if (values_.lookahead.distance == 0) return;
    NDFOLD_NO_UNROLL
    for (std::int64_t row = 0; row < rows; ++row) {
      Lookahead::prefetch_line(reinterpret_cast<std::uintptr_t>(first) + row * values_.stride +
                               values_.lookahead.distance);
    }
  }

  const R& reducer_;
  Gate<VectorLanes, T> gate_;
  Rows values_;
  std::int64_t length_;
  const std::byte* fetched_;
};

template <class R, bool kGated>
[[gnu::noinline]] void reduce_slices(const Recipe& shared_recipe, const Tile& tile, bool along,
                                     Results& results) {
  using T = typename R::Element;
  constexpr std::int64_t kSize = sizeof(T);
  static_assert(kLongestShortSlice <= kMaxBlockSteps);
  const Recipe recipe = shared_recipe;  // A copy that the stores below cannot alias.
  const R reducer(recipe);
  const ResultSink sink(results);
  const std::int64_t outputs = along ? tile.rows : tile.columns;
  const std::int64_t length = along ? tile.columns : tile.rows;
  BlockInfo<VectorLanes> info{splat<VectorLanes::F64>(static_cast<double>(length)),
                              I64{} + tile.position, tile.position_stride};
  const Group all{tile.values.data, tile.values.stride};
  SliceReader<R, kGated> reader(reducer, tile.values, length);
  const std::int64_t in_place = along ? rows_read_in_place<T>(tile) : outputs;
  alignas(kVectorBytes) std::byte spare[kLongestShortSlice * kVectorBytes];

  for (std::int64_t first = 0; first < outputs; first += kLanes<T>) {
    const std::byte* data = all.data + first * (along ? all.stride : kSize);
    Group group{data, all.stride};
    if (in_place < first + kLanes<T>) [[unlikely]] {
      const std::int64_t left = smaller<std::int64_t>(kLanes<T>, outputs - first);
      group = along ? padded(group, left, length * kSize, spare)
                    : padded(group, length, left * kSize, spare);
    }
    const auto [block, count] =
        along ? reader.read_rows(group, data) : reader.read_columns(group, data);
    NDFOLD_UNROLL
    for (int part = 0; part < VectorLanes::kParts<T>; ++part) {
      const std::int64_t output = first + part * kOutputsPerVector;
      if (output >= outputs) break;
      if constexpr (kGated) info.count = VectorLanes::to_f64(count, part);
      sink.put(output, outputs - output, reducer.finish(reducer.close(block, part, info)));
    }
  }
}

template <class R, bool kGated, bool kAlong>
void reduce_short_slices(const Recipe& recipe, const Tile& tile, Workspace& /*workspace*/,
                         Results& results) {
  reduce_slices<R, kGated>(recipe, tile, kAlong, results);
}

}  // namespace ndfold::cpu::NDFOLD_ISA
