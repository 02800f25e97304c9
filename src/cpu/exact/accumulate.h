#pragma once

#include "statistics/cells/cells.h"
#include "statistics/reduction.h"

namespace ndfold::cpu {

// `before` with the reduction's elements added, in new cells. Its one recipe says only what they
// are cast to, what any second operand is, and which values leave theirs out.
cells::Cells accumulate(const cells::Cells& before, const Reduction& reduction);

inline constexpr std::int64_t kFinishedCells = 512;

// As cells::compute_results, for at most so many cells, and in vectors where it can.
void finish_cells(const cells::Cells& cells, const Recipe& recipe, std::int64_t first,
                  std::int64_t count, std::int64_t* results);

// One result of every cell, into a row-major tensor.
void store_results(const cells::Cells& cells, const Recipe& recipe, const Tensor& out);

}  // namespace ndfold::cpu
