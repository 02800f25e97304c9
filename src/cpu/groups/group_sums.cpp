#include "cpu/groups/group_sums.h"

#include <algorithm>
#include <functional>

#include "core/storage.h"

namespace ndfold::cpu {
namespace {

class SpillsOnly final : public CellOverflow {
 public:
  explicit SpillsOnly(cells::Cells& cells) : cells_(cells) {}

  void spill(std::int64_t cell, Summed sum, double term) override {
    cells_.spills()[{cell, sum}].add(Term::of(term));
  }

 private:
  // Records hold no elements.
  void add_values_singly(const TilePart& /*part*/) override {}
  void add_pairs_singly(const TilePart& /*part*/) override {}

  cells::Cells& cells_;
};

}  // namespace

GroupSums::GroupSums(const RecordGrid& grid, const Recipe& reading, const cells::Layout& layout,
                     std::int64_t slots, std::int64_t capacity, Scratch& scratch)
    : grid_(grid),
      layout_(layout),
      slots_(round_up(slots + 1, kMaxLanes)),
      records_(allocate_on_host(slots_ * grid.words * 8)),
      planes_(scratch.take<std::uint64_t>(std::int64_t{grid.words + 1} * kRecordBatch)),
      stray_places_(scratch.take<std::int64_t>(capacity)),
      strays_(reading, layout, slots_) {
  std::fill_n(planes_, (grid.words + 1) * kRecordBatch, 0);
}

void GroupSums::clear() {
  std::fill_n(records(), slots_ * grid_.words, 0);
  strays_.clear();
}

std::span<const std::int64_t> GroupSums::add(const RecordTile& tile) {
  return {stray_places_,
          stray_places_ + kernels().records->add(grid_, tile, records(), planes_, stray_places_)};
}

void GroupSums::total(std::span<GroupSums* const> parts, std::int64_t first, cells::Cells& cells) {
  const GroupSums& leader = *parts[0];
  const std::int64_t words = leader.grid_.words;
  const std::int64_t count = std::min(kFinishedCells, leader.slots_ - first);
  const std::span records(leader.records() + first * words, count * words);
  for (const GroupSums* part : parts.subspan(1)) {
    std::transform(records.begin(), records.end(), part->records() + first * words, records.begin(),
                   std::plus());
  }
  cells.clear();
  SpillsOnly overflow(cells);
  kernels().records->to_cells(leader.grid_, records.data(), count,
                              {{cells.plane(0), cells.size()}, leader.layout_, {}, 0, 0}, overflow);
  for (const GroupSums* part : parts) part->strays_.add_to(cells, first, count);
}

}  // namespace ndfold::cpu
