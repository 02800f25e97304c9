#include "cpu/groups/group_sums.h"

#include <algorithm>
#include <functional>

#include "core/storage.h"
#include "cpu/exact/singly.h"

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
      reading_(reading),
      layout_(layout),
      slots_(round_up(slots + 1, kMaxLanes)),
      records_(allocate_on_host(slots_ * grid.words * 8)),
      planes_(scratch.take<std::uint64_t>(std::int64_t{grid.words + 1} * kRecordBatch)),
      stray_places_(scratch.take<std::int64_t>(capacity)),
      strays_(divide_up(slots_, kFinishedCells)) {
  std::fill_n(planes_, (grid.words + 1) * kRecordBatch, 0);
}

void GroupSums::clear() {
  std::fill_n(records(), slots_ * grid_.words, 0);
  for (auto& cells : strays_) cells.reset();
}

std::span<const std::int64_t> GroupSums::add(const RecordTile& tile) {
  return {stray_places_,
          stray_places_ + kernels().records->add(grid_, tile, records(), planes_, stray_places_)};
}

void GroupSums::add_stray(std::int64_t slot, std::uint64_t value, std::uint64_t weight) {
  std::unique_ptr<cells::Cells>& cells = strays_[slot / kFinishedCells];
  if (!cells) {
    cells = std::make_unique<cells::Cells>(layout_, kFinishedCells);
    cells->clear();
  }
  add_element(value, weight, reading_, *cells, slot % kFinishedCells);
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
  for (const GroupSums* part : parts) {
    if (const auto& strays = part->strays_[first / kFinishedCells]) cells.merge(*strays, count);
  }
}

}  // namespace ndfold::cpu
