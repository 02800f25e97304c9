#pragma once

// The loop that takes a stretch of one run into a block, with all lanes.

#include "cpu/kernels/reduce/states.h"

namespace ndfold::cpu::NDFOLD_ISA {

template <class R, class Stored, bool kGated>
class RunReader {
 public:
  using T = typename R::Element;
  using V = Vector<T>;
  using Counts = Vector<IntegerOfSize<T>>;

  NDFOLD_INLINE RunReader(const Recipe& recipe, const Tile& tile)
      : reducer_(recipe),
        gate_(recipe.skip),
        values_(tile.values),
        second_(tile.second),
        aligns_(!recipe.statistic.finds_position() && !is_stepped()) {}

  // The bytes from one element to the next.
  NDFOLD_INLINE std::int64_t step() const { return is_stepped() ? values_.step : kSize; }

  // `mask` may be null, and so may `second` unless the reducer takes pairs.
  NDFOLD_INLINE CountedBlock<R> read_block(const std::byte* data, const std::byte* second,
                                           const std::byte* mask, std::int64_t length) const {
    typename R::Block chains[kChains];
    const V sampled = sample(data, mask, length);
    NDFOLD_UNROLL
    for (auto& chain : chains) chain = reducer_.open(sampled);
    Counts count{};
    const auto add_gated = [&](V x, std::int64_t i) __attribute__((always_inline)) {
      const auto keep = kept(x, mask, i);
      if constexpr (R::kTakesPairs) {
        reducer_.add(chains[0], x, load<T, Stored>(second + i * kSize), keep);
      } else {
        reducer_.add(chains[0], x, keep);
      }
      count = keep ? count + 1 : count;
    };
    const auto add_vector = [&](typename R::Block & block, std::int64_t i)
        __attribute__((always_inline)) {
      const std::byte* address = data + i * kSize;
      if constexpr (kGated) {
        add_gated(load<T, Stored>(address), i);
      } else {
        reducer_.add(block, load<T, Stored>(address), keep_all_at<Stored>(address));
      }
    };
    const auto take_turn = [&](std::int64_t i) __attribute__((always_inline)) {
      NDFOLD_UNROLL
      for (int c = 0; c < kChains; ++c) {
        if constexpr (AddsTwoAtOnce<R, Stored>) {
          // Each 32 bits hold two elements, and their order does not matter.
          const auto both = load_bytes<Vector<std::uint32_t>>(data + i * kSize + c * kVectorBytes);
          R::add_two(chains[c], reinterpret<V>(both << 16), reinterpret<V>(both & 0xffff0000));
        } else {
          add_vector(chains[c], i + c * kLanes<T>);
        }
      }
    };

    constexpr std::int64_t kTurn = kChains * kLanes<T> * (AddsTwoAtOnce<R, Stored> ? 2 : 1);
    const std::int64_t head = aligns_ ? elements_before_boundary(data, length) : 0;
    const std::int64_t tail = head + ((length - head) & -kLanes<T>);
    const std::int64_t turns_end = head + ((length - head) & -kTurn);
    const bool prefetches = values_.lookahead.is_wanted();
    const std::int64_t stretch = prefetches ? kPrefetchBytes / kSize : length;
    std::int64_t i = head;
    while (i < turns_end) {
      if (prefetches) prefetch(data, second, i);
      const std::int64_t end = smaller(i + stretch, turns_end);
      if (is_stepped()) {
        NDFOLD_NO_UNROLL
        for (; i < end; i += kTurn) {
          add_gated(load_stepping<T>(data + i * values_.step, values_.step), i);
        }
      }
      NDFOLD_NO_UNROLL
      for (; i < end; i += kTurn) take_turn(i);
    }
    typename R::Block& block = chains[0];
    if constexpr (kChains > 1) {
      if (prefetches && i < length) prefetch(data, second, i);
      NDFOLD_NO_UNROLL
      for (; i < tail; i += kLanes<T>) add_vector(chains[kChains - 1], i);
    }
    if constexpr (!kGated) count += static_cast<IntegerOfSize<T>>((tail - head) / kLanes<T>);

    NDFOLD_NO_UNROLL
    for (int edge = tail - head == length ? 2 : 0; edge < 2; ++edge) {
      const std::int64_t first = edge == 0 ? tail : 0;
      const std::int64_t size = edge == 0 ? length - tail : head;
      if (size == 0) continue;
      const V x = load_edge(data + first * step(), size);
      auto keep = lane_numbers<IntegerOfSize<T>>() < static_cast<IntegerOfSize<T>>(size);
      if constexpr (kGated) keep &= kept(x, mask, first);
      if constexpr (R::kTakesPairs) {
        const std::byte* address = second + first * kSize;
        reducer_.add(block, x, load_partial<T, Stored>(address, size, second_.readable_end), keep);
      } else {
        reducer_.add(block, x, keep);
      }
      count = keep ? count + 1 : count;
    }
    if constexpr (kChains > 1) {
      NDFOLD_UNROLL
      for (int c = kChains - 1; c > 0; --c) R::join(chains[c & (c - 1)], chains[c]);
    }
    return {block, count};
  }

 private:
  static constexpr std::int64_t kSize = sizeof(Stored);
  // So many blocks take turns, so that no addition waits for the one before.
  static constexpr int kChains =
      kGated || !IsLight<R>                                                      ? 1
      : sizeof(typename R::Block) > 2 * kVectorBytes || AddsTwoAtOnce<R, Stored> ? 2
                                                                                 : 4;

  NDFOLD_INLINE bool is_stepped() const { return kGated && !R::kTakesPairs && values_.step != 0; }

  // Loads that straddle cache lines run at little over half the speed.
  static NDFOLD_INLINE std::int64_t elements_before_boundary(const std::byte* data,
                                                             std::int64_t length) {
    constexpr std::uintptr_t kLoadBytes = kLanes<T> * kSize;
    constexpr bool kLoadsParts = IsLight<R> && sizeof(typename R::Block) <= 2 * kVectorBytes;
    constexpr std::int64_t kVectors =
        kLoadsParts ? tuning::kPartedVectorsWorthAligning : tuning::kVectorsWorthAligning;
    if (length < kVectors * kLanes<T>) return 0;
    return (0 - reinterpret_cast<std::uintptr_t>(data)) % kLoadBytes / kSize;
  }

  NDFOLD_INLINE void prefetch(const std::byte* data, const std::byte* second,
                              std::int64_t i) const {
    if (is_stepped()) {
      return values_.lookahead.prefetch(data + i * step(), kPrefetchBytes / kSize * step());
    }
    values_.lookahead.prefetch(data + i * kSize);
    if constexpr (R::kTakesPairs) second_.lookahead.prefetch(second + i * kSize);
  }

  NDFOLD_INLINE V load_edge(const std::byte* address, std::int64_t count) const {
    if (!is_stepped()) return load_partial<T, Stored>(address, count, values_.readable_end);
    alignas(kVectorBytes) std::byte spare[kVectorBytes];
    copy_partial<T>(address, count, values_.step, spare);
    return load_bytes<V>(spare);
  }

  NDFOLD_INLINE MaskOf<V> kept(V x, const std::byte* mask, std::int64_t i) const {
    return mask == nullptr ? gate_.passes(x) : gate_.passes(x) & load_mask<T>(mask + i);
  }

  // The first element that counts, in every lane.
  NDFOLD_INLINE V sample(const std::byte* data, const std::byte* mask, std::int64_t length) const {
    if constexpr (R::kWantsSample) {
      const Gate<ScalarLanes, T> gate(reducer_.recipe.skip);
      for (std::int64_t i = 0; i < smaller<std::int64_t>(length, 32); ++i) {
        const T x = cast<T>(load_bytes<Stored>(data + i * step()));
        if (!kGated || (gate.passes(x) && (mask == nullptr || mask[i] != std::byte{0}))) {
          return splat<V>(x);
        }
      }
    }
    return V{};
  }

  R reducer_;
  Gate<VectorLanes, T> gate_;
  Rows values_;
  Rows second_;
  bool aligns_;  // Aligning puts the steps out of order, which positions do not allow.
};

// Some rows of a tile, each from column `start` on.
struct Stretches {
  std::int64_t first_row;
  int rows;
  std::int64_t start;
  std::int64_t length;
};

// One block for each row.
template <class R, class Stored, bool kGated>
[[gnu::noinline]] void read_blocks(const Recipe& recipe, const Tile& tile, Stretches where,
                                   CountedBlock<R>* __restrict blocks) {
  const RunReader<R, Stored, kGated> reader(recipe, tile);
  for (std::int64_t row = where.first_row; row < where.first_row + where.rows; ++row) {
    const auto start_of = [&](const Rows& rows, std::int64_t step) __attribute__((always_inline)) {
      return rows.data + row * rows.stride + where.start * step;
    };
    *blocks++ = reader.read_block(
        start_of(tile.values, reader.step()),
        R::kTakesPairs ? start_of(tile.second, sizeof(Stored)) : nullptr,
        kGated && tile.mask.data != nullptr ? start_of(tile.mask, 1) : nullptr, where.length);
  }
}

}  // namespace ndfold::cpu::NDFOLD_ISA
