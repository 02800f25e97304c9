#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "cpu/exact/accumulate.h"
#include "cpu/groups/record_kernels.h"
#include "cpu/groups/strays.h"

namespace ndfold::cpu {

// One thread's counts and exact sums for many slots: a record for each, and cells for the strays.
// See Note [Records].
class GroupSums {
 public:
  // `reading` is as in `accumulate`. No tile will have more than `capacity` elements.
  GroupSums(const RecordGrid& grid, const Recipe& reading, const cells::Layout& layout,
            std::int64_t slots, std::int64_t capacity, Scratch& scratch);

  void clear();

  // Returns the places in the tile of its strays, which must then go to `add_strays`.
  std::span<const std::int64_t> add(const RecordTile& tile);
  void add_strays(const StrayTile& tile) { strays_.add(tile); }

  // Sets kFinishedCells `cells` to the totals of several threads, from the slot `first` on, which
  // is a multiple of that. It uses the first one's records up.
  static void total(std::span<GroupSums* const> parts, std::int64_t first, cells::Cells& cells);

 private:
  std::uint64_t* records() const { return static_cast<std::uint64_t*>(records_.get()); }

  const RecordGrid& grid_;
  const cells::Layout& layout_;
  std::int64_t slots_;  // With the one that is never read, and padding.
  std::shared_ptr<void> records_;
  std::uint64_t* planes_;
  std::int64_t* stray_places_;
  Strays strays_;
};

}  // namespace ndfold::cpu
