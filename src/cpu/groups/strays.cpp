#include "cpu/groups/strays.h"

#include <utility>

#include "cpu/exact/accumulate.h"
#include "cpu/exact/exact_element.h"
#include "cpu/tiles/loops.h"
#include "statistics/reducers/reducer.h"

namespace ndfold::cpu {
namespace {

// Unsigned, so that it divides by a shift.
constexpr std::size_t kBlockSlots = kFinishedCells;

ExactElement stray_at(const std::byte* words, std::int64_t place, DType dtype) {
  return ExactElement::of(element_at<std::uint64_t>(words, place), dtype);
}

}  // namespace

Strays::Block::Block(const cells::Layout& layout) : cells(layout, kBlockSlots) { cells.clear(); }

// Each half of a term is a float64. Words take those that are well within its range.
[[gnu::noinline]] void Strays::Block::add_to_words(std::int64_t cell, Summed sum, Term term) {
  if (term.exponent < -1022 || term.exponent > 940 - 64) return spill(cell, sum, term);
  const cells::Layout::Planes words = cells.layout().sums[sum];
  const double unit = term.negative ? -power_of_two(term.exponent) : power_of_two(term.exponent);
  for (const std::uint64_t half : {term.significand >> 32 << 32, term.significand << 32 >> 32}) {
    const double left = cells::absorb(cells.plane(words.first) + cell, cells.size(), words.depth,
                                      static_cast<double>(half) * unit);
    if (left != 0) spill(cell, sum, Term::of(left));
  }
}

void Strays::Block::spill(std::int64_t cell, Summed sum, const Term& term) {
  spills[sum].resize(kBlockSlots);
  spills[sum][cell] = &cells.spills()[{cell, sum}];
  spills[sum][cell]->add(term);
}

Strays::Strays(const Recipe& reading, const cells::Layout& layout, std::int64_t slots)
    : reading_(reading), layout_(layout), blocks_(divide_up(slots, kFinishedCells)) {}

void Strays::clear() {
  for (auto& block : blocks_) block.reset();
}

void Strays::count(const StrayTile& tile) {
  const Gate<ScalarLanes, double> gate(reading_.skip);
  for (const std::int64_t place : tile.places) {
    std::unique_ptr<Block>& block = blocks_[tile.slots[place] / kBlockSlots];
    if (!block) block = std::make_unique<Block>(layout_);
    const auto count_as = [&](cells::Counted which) {
      ++block->cells.plane(which)[tile.slots[place] % kBlockSlots];
    };
    const ExactElement x = stray_at(tile.values, place, reading_.input);
    count_as(x.is_finite()       ? cells::kFinite
             : is_nan(x.rounded) ? cells::kNans
             : x.rounded > 0     ? cells::kPositiveInfinities
                                 : cells::kNegativeInfinities);
    if (tile.weights == nullptr || !gate.passes(x.rounded)) continue;
    const ExactElement y = stray_at(tile.weights, place, reading_.second);
    if (!x.is_finite() || !y.is_finite()) count_as(special_pair(reading_, x.rounded, y.rounded));
  }
}

template <Summed kSum>
[[gnu::flatten, gnu::noinline]] void Strays::add_terms(const StrayTile& shared_tile) {
  constexpr Powers kPowers = powers_of(kSum);
  // Copies that the stores cannot alias.
  const StrayTile tile = shared_tile;
  const Recipe reading = reading_;
  const Gate<ScalarLanes, double> gate(reading.skip);
  for (const std::int64_t place : tile.places) {
    const ExactElement x = stray_at(tile.values, place, reading.input);
    const ExactElement y = kPowers.y > 0 ? stray_at(tile.weights, place, reading.second) : x;
    if (!y.is_finite() || !(kPowers.x > 0 ? x.is_finite() : gate.passes(x.rounded))) continue;
    Block& block = *blocks_[tile.slots[place] / kBlockSlots];
    const auto cell = static_cast<std::int64_t>(tile.slots[place] % kBlockSlots);
    // Once a sum has spilled, its words would seldom hold more.
    cells::DigitSum* const spill = block.spills[kSum].empty() ? nullptr : block.spills[kSum][cell];
    for_terms(kSum, x.exact, y.exact, [&](const Term& term) {
      spill != nullptr ? spill->add(term) : block.add_to_words(cell, kSum, term);
    });
  }
}

// Short loops keep many elements in flight, each waiting for another cell.
void Strays::add(const StrayTile& tile) {
  count(tile);
  [&]<int... kSum>(std::integer_sequence<int, kSum...>) {
    ((layout_.keeps(Summed{kSum}) ? add_terms<Summed{kSum}>(tile) : void()), ...);
  }
  (std::make_integer_sequence<int, kSums>{});
}

void Strays::add_to(cells::Cells& cells, std::int64_t first, std::int64_t count) const {
  if (const auto& block = blocks_[first / kFinishedCells]) cells.merge(block->cells, count);
}

}  // namespace ndfold::cpu
