#pragma once

// What the exact pass cannot sum in vectors goes one value at a time into the cells' spills.

#include "cpu/exact/cell_kernels.h"
#include "statistics/cells/cells.h"

namespace ndfold::cpu {

// The tile's operands are float64, unless the recipe says that they are 64-bit integers.
void spill_values(const Tile& tile, const TilePart& part, bool along, const Recipe& recipe,
                  cells::Cells& cells);
// The sums in which the second operand has a part. It also counts the pairs that are not finite.
void spill_pairs(const Tile& tile, const TilePart& part, bool along, const Recipe& recipe,
                 cells::Cells& cells);

}  // namespace ndfold::cpu
