#pragma once

#include <cstdint>
#include <span>

#include "ndfold/runtime.h"
#include "plan/tiling.h"
#include "statistics/reduction.h"

namespace ndfold::cpu {

// Replaces those of a batch's results that are zero in `proven` with exact ones, by reading their
// elements again.
void redo(const Reduction& reduction, const Recipe& recipe, const Piece& outputs,
          std::span<const std::int64_t> proven, std::span<std::int64_t> results, int threads);

// Adds to what `redo_counts` gives.
void count_redone(const RedoCounts& counts);

}  // namespace ndfold::cpu
