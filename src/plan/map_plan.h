#pragma once

// The plan of an elementwise pass, which has any number of operands and nothing to reduce.

#include <cstdint>
#include <span>

#include "ndfold/shape.h"

namespace ndfold {

struct MapDim {
  std::int64_t extent = 1;
  SmallVector<std::int64_t, 4> strides;  // In bytes, one per operand.
};

struct MapPlan {
  // At least two, merged where all operands allow, and the output's fastest first. Tiles take their
  // columns from that one.
  SmallVector<MapDim, 3> dims;
  // The dimension that tiles take their rows from.
  std::size_t rows = 1;
  // Whether an input lies along the rows, so that tiles should be near square.
  bool transposes = false;
};

// `operands` are strides over `shape`, zero where an input is broadcast. The output's come last.
MapPlan make_map_plan(const Shape& shape, std::span<const Strides> operands);

}  // namespace ndfold
