#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "plan/plan.h"

namespace ndfold {

// A stretch of a group's main dimension.
struct Piece {
  Offsets start;
  std::int64_t length = 0;
  bool ends_main = true;  // Whether the main dimension ends with it.
};

// A group's elements cut into pieces of at most `length`, numbered in the order of memory.
class Tiling {
 public:
  Tiling() = default;
  Tiling(const DimGroup& group, std::int64_t length) : group_(&group), length_(length) {
    pieces_of_main_ = group.main.extent <= length ? 1 : divide_up(group.main.extent, length);
    count_ = group.size == 0 ? 0 : pieces_of_main_;
    for (const Dim& dim : group.others) count_ *= dim.extent;
  }

  std::int64_t count() const { return count_; }
  std::int64_t length() const { return length_; }

  Piece operator[](std::int64_t number) const {
    if (count_ == 1) return {group_->origin, group_->main.extent};
    Piece piece{group_->origin};
    const auto take = [&](std::int64_t extent) {
      if (number < extent) return std::exchange(number, 0);
      return std::exchange(number, number / extent) % extent;
    };
    const Dim& main = group_->main;
    const Dim* dim = group_->others.begin();
    for (; dim != group_->others.end() && is_faster(*dim, main); ++dim) {
      piece.start.advance(dim->stride, take(dim->extent));
    }
    const std::int64_t skipped = take(pieces_of_main_) * length_;
    for (; dim != group_->others.end(); ++dim) piece.start.advance(dim->stride, take(dim->extent));
    piece.start.advance(main.stride, skipped);
    piece.length = std::min(length_, main.extent - skipped);
    piece.ends_main = skipped + piece.length == main.extent;
    return piece;
  }

 private:
  static bool is_faster(const Dim& a, const Dim& b) {
    return std::abs(a.stride.bytes[0]) < std::abs(b.stride.bytes[0]);
  }

  const DimGroup* group_ = nullptr;
  std::int64_t length_ = 1;
  std::int64_t pieces_of_main_ = 0;
  std::int64_t count_ = 0;
};

}  // namespace ndfold
