#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "statistics/cells/cells.h"
#include "statistics/recipe.h"

namespace ndfold::cpu {

// The operands are float64, unless the recipe says that they are 64-bit integers.
struct StrayTile {
  std::span<const std::int64_t> places;  // Of the strays, in the arrays below.
  const std::int64_t* slots;
  const std::byte* values;
  const std::byte* weights;  // Or null.
};

// Cells for the elements that records cannot hold. See Note [Records]. They are made as they are
// needed, for kFinishedCells slots at a time.
class Strays {
 public:
  Strays(const Recipe& reading, const cells::Layout& layout, std::int64_t slots);

  void clear();
  void add(const StrayTile& tile);

  // Adds `count` slots to as many cells. `first` is a multiple of kFinishedCells.
  void add_to(cells::Cells& cells, std::int64_t first, std::int64_t count) const;

 private:
  struct Block {
    explicit Block(const cells::Layout& layout);

    void add_to_words(std::int64_t cell, Summed sum, Term term);
    void spill(std::int64_t cell, Summed sum, const Term& term);

    cells::Cells cells;
    // For a sum that has spilled, each cell's spill or null. A search would cost more than a term.
    std::vector<cells::DigitSum*> spills[kSums];
  };

  void count(const StrayTile& tile);
  template <Summed kSum>
  void add_terms(const StrayTile& tile);

  const Recipe& reading_;
  const cells::Layout& layout_;
  std::vector<std::unique_ptr<Block>> blocks_;
};

}  // namespace ndfold::cpu
