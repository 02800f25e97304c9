#pragma once

#include <cstdint>

#include "cpu/kernels.h"
#include "cpu/tiles/driver.h"
#include "cpu/tiles/operand_reader.h"
#include "statistics/reduction.h"

namespace ndfold::cpu {

// How the CPU runs a reduction: with which kernels, in tiles of what size, on how many threads.
struct Schedule {
  explicit Schedule(const Reduction& reduction);

  // The most elements in a tile.
  std::int64_t capacity() const { return batches.length() * pieces.length(); }

  // A tile of the input, with what to prefetch.
  Region input_region(const Piece& outputs, const Piece& elements) const {
    Region region =
        region_of(reduction.plan, kInput, reduction.input().data(), outputs, elements, along);
    region.lookahead = lookahead;
    return region;
  }
  // The same in each operand.
  Regions regions(const Piece& outputs, const Piece& elements) const;

  // How recipe `i` reads the input.
  Conversion conversion(std::size_t i) const {
    return conversion_of(reduction, reduction.recipes[i], kernels[i].reads);
  }

  const Reduction& reduction;
  bool along = false;       // Each row of a tile belongs to one output; otherwise each column does.
  bool is_whole = false;    // There is one recipe, and a tile holds all of its outputs' elements.
  bool is_stepped = false;  // The kernels load elements that lie apart, in place.
  SmallVector<ReducerKernels, 1> kernels;  // One per recipe, or one that serves all.
  Sharing sharing;
  std::int64_t fold = 1;  // How many rows count as one: a power of two.
  Tiling batches;
  Tiling pieces;
  Lookahead lookahead;
};

}  // namespace ndfold::cpu
