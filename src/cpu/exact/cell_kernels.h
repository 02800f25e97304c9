#pragma once

// The kernels that add tiles to cells with no error. See Note [Cells].

#include <cstdint>

#include "cpu/kernels.h"
#include "statistics/cells/layout.h"

namespace ndfold::cpu {

// Some rows and columns of a tile.
struct TilePart {
  std::int64_t row;
  std::int64_t rows;
  std::int64_t column;
  std::int64_t columns;
};

// Takes what the cells' words cannot.
class CellOverflow {
 public:
  virtual void spill(std::int64_t cell, Summed sum, double term) = 0;
  // For a part of a float64 tile that is too large, too small or too special for words. Its values
  // have been counted, but nothing has been added.
  virtual void add_values_singly(const TilePart& part) = 0;
  virtual void add_pairs_singly(const TilePart& part) = 0;

 protected:
  ~CellOverflow() = default;
};

// The cells of a tile's outputs. Across columns, the tile has at most tuning::kCellRows rows.
struct CellTarget {
  States cells;
  cells::Layout layout;
  Skip pair_skip;  // The values that leave their second operands out too.
  // From here on, elements were rounded on their way to float64.
  double exact_values_below;
  double exact_seconds_below;
  // Along runs, the rows to leave alone are those that are not zero here. May be null.
  const std::int64_t* left_out = nullptr;
};

using AddToCells = void (*)(const Tile&, const CellTarget&, CellOverflow&);

struct CellKernels {
  // Each is indexed by whether the cells lie along runs. These count the values, and sum them
  // alone.
  AddToCells add_float32[2];
  AddToCells add_float64[2];
  // The sums in which the second operand has a part. Both operands are float64.
  AddToCells add_pairs[2];
  // Tries `prove_from_sums` on as many cells as fill whole vectors, and returns how many those are.
  // It proves none that has counted a special value, and knows nothing of spills.
  std::int64_t (*prove)(const Recipe&, const cells::Layout&, States, std::int64_t count,
                        std::int64_t* results, std::int64_t* proven);
};

}  // namespace ndfold::cpu
