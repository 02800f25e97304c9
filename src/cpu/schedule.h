#pragma once

#include <cstdint>

#include "cpu/kernels.h"
#include "cpu/tile_source.h"
#include "plan/tiling.h"
#include "reducers/reduction.h"

namespace ndfold::cpu {

// The most lanes in a vector. Cutting at multiples of this leaves no partial vector but the last.
inline constexpr std::int64_t kMaxLanes = kVectorPadding / sizeof(float);

// How the CPU runs a reduction: with which kernels, in tiles of what size, on how many threads. A
// tile is one batch of outputs crossed with one piece of their elements.
struct Schedule {
  explicit Schedule(const Reduction& reduction);

  bool along() const { return reduction.plan.pattern == Pattern::kAlong; }

  // How recipe `i` reads the input.
  Conversion conversion(std::size_t i) const {
    const Tensor& input = reduction.input;
    return {input.dtype(), input.byte_swapped(), reduction.recipes[i].input, kernels[i].reads};
  }

  const Reduction& reduction;
  SmallVector<ReducerKernels, 1> kernels;  // One per recipe.
  int threads = 1;
  std::int64_t fold = 1;  // How many rows count as one: a power of two.
  Tiling batches;
  Tiling pieces;
  Lookahead lookahead;
};

// The part of `operand` that belongs to these outputs and elements, with each output in one row.
inline Region region_of(const Reduction& reduction, int operand, const Piece& outputs,
                        const Piece& elements) {
  const Tensor& tensor = operand == kInput ? reduction.input : *reduction.mask;
  return {tensor.data() + outputs.start.bytes[operand] + elements.start.bytes[operand],
          outputs.length,
          elements.length,
          reduction.plan.kept.main.stride.bytes[operand],
          reduction.plan.reduced.main.stride.bytes[operand],
          {}};
}

}  // namespace ndfold::cpu
