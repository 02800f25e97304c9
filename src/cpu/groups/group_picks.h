#pragma once

#include <cstdint>
#include <memory>

#include "cpu/groups/record_kernels.h"

namespace ndfold::cpu {

// The elements of one tile, in the order of their slots.
struct PickTile {
  const std::byte* values;  // As `GroupPicks::reads` says.
  const std::int64_t* slots;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t position;  // Of the first row.
  NextTile next;
};

// One thread's states, for many slots, of a statistic that never rounds: an extreme, its position,
// the first or last value, or a count of truths. Each is a sum of integer keys, the greatest key,
// or the greatest pair of them.
class GroupPicks {
 public:
  // There is one more slot, which is never read.
  GroupPicks(const Recipe& recipe, std::int64_t slots);

  static DType reads(const Recipe& recipe);

  void clear();
  void add(const PickTile& tile);
  // These take `count` slots from `first` on. Results are in the recipe's result lanes.
  void merge(const GroupPicks& other, std::int64_t first, std::int64_t count);
  void finish(std::int64_t first, std::int64_t count, std::int64_t* results) const;

 private:
  template <class T>
  void add_as(const PickTile& tile);
  template <class T>
  std::int64_t result_of(const std::int64_t* state) const;

  std::int64_t* states() const { return static_cast<std::int64_t*>(states_.get()); }

  const Recipe& recipe_;
  std::int64_t words_;  // For each slot.
  std::int64_t slots_;
  std::shared_ptr<void> states_;
};

}  // namespace ndfold::cpu
