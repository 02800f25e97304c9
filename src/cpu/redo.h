#pragma once

#include "cpu/fast_pass.h"
#include "plan/tiling.h"
#include "reducers/reduction.h"

namespace ndfold::cpu {

// Replaces a batch's unproven results with exact ones, by reading their elements again.
void redo(const Reduction& reduction, const Recipe& recipe, const Piece& outputs,
          const BatchResults& results, int threads);

}  // namespace ndfold::cpu
