#pragma once

// Short windows as sorted arrays of keys, one in each lane. A step passes over the whole array, but
// it has no branch, and serves a vector of series.

#include "cpu/kernels/simd/vector_lanes.h"
#include "cpu/select/rank_kernels.h"
#include "cpu/windows/window_kernels.h"

namespace ndfold::cpu::NDFOLD_ISA {

class SortedWindows {
 public:
  using Keys = Vector<std::int64_t>;

  NDFOLD_INLINE SortedWindows(const WindowTile& tile, DType reads, std::int64_t column)
      : values_(tile.values + column), pitch_(tile.columns), reads_(reads) {
    keys_.values[0] = greatest();
  }

  // Lets one row leave and another enter. Either may be negative, for none.
  NDFOLD_INLINE void exchange(std::int64_t leaving, std::int64_t entering) {
    const Keys old = leaving < 0 ? greatest() : counted_keys(leaving, -1);
    const Keys fresh = entering < 0 ? greatest() : counted_keys(entering, 1);
    Keys* keys = keys_.values;
    if (leaving < 0) keys[++size_] = greatest();
    Keys before = Keys{} + kLeastKey<std::int64_t>;
    Keys here = keys[0];
    for (std::int64_t i = 0; i < size_; ++i) {
      const Keys next = keys[i + 1];
      const Keys kept = here < old ? here : next;
      keys[i] = larger(before, smaller(kept, fresh));
      before = kept;
      here = next;
    }
    if (entering < 0) --size_;
  }

  NDFOLD_INLINE RankedPair pair(std::int64_t lane, const std::int64_t* ranks) const {
    const std::int64_t rank = ranks[counts_[lane]];
    return {keys_.values[rank][lane], keys_.values[rank + 1][lane], counts_[lane]};
  }

 private:
  // It stands for NaN, and follows the last key.
  static NDFOLD_INLINE Keys greatest() { return Keys{} + kGreatestKey<std::int64_t>; }

  NDFOLD_INLINE Keys counted_keys(std::int64_t row, std::int64_t change) {
    const auto words = load_bytes<Keys>(values_ + row * pitch_);
    if (reads_ != DType::kFloat64) {
      counts_ += change;
      return reads_ == DType::kInt64 ? words : reorder<std::uint64_t>(words);
    }
    const auto missing = is_nan(reinterpret<Vector<double>>(words));
    counts_ = missing ? counts_ : counts_ + change;
    return missing ? greatest() : reorder<double>(words);
  }

  const double* values_;
  std::int64_t pitch_;
  DType reads_;
  std::int64_t size_ = 0;
  Keys counts_{};
  Uninitialised<Keys, kMaxWindowSteps + 1> keys_;
};

inline void sort_windows(const WindowTile& given, DType reads, const std::int64_t* ranks,
                         RankedPair* pairs) {
  const WindowTile tile = given;  // A copy that the stores cannot alias.
  for (std::int64_t column = 0; column < tile.columns; column += kLanes<double>) {
    const std::int64_t lanes = smaller<std::int64_t>(kLanes<double>, tile.columns - column);
    SortedWindows windows(tile, reads, column);
    std::int64_t start = 0;
    std::int64_t stop = 0;
    for (std::int64_t i = 0; i < tile.outputs; ++i) {
      const std::int64_t next_start = tile.starts[i] - tile.origin;
      const std::int64_t next_stop = smaller(tile.entering + i + 1, tile.rows);
      while (start < next_start || stop < next_stop) {
        windows.exchange(start < next_start ? start++ : -1, stop < next_stop ? stop++ : -1);
      }
      for (std::int64_t lane = 0; lane < lanes; ++lane) {
        pairs[i * tile.columns + column + lane] = windows.pair(lane, ranks);
      }
    }
  }
}

}  // namespace ndfold::cpu::NDFOLD_ISA
