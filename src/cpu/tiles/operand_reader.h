#pragma once

#include <cstdint>
#include <optional>

#include "cpu/tiles/expression_source.h"
#include "cpu/tiles/tile_source.h"
#include "plan/tiling.h"
#include "statistics/reduction.h"

namespace ndfold::cpu {

// The part of one operand that belongs to these outputs and elements. Each output has a row if
// `along`, and otherwise a column. Null `data` stays null.
inline Region region_of(const Plan& plan, int role, const std::byte* data, const Piece& outputs,
                        const Piece& elements, bool along) {
  if (data != nullptr) data += outputs.start.bytes[role] + elements.start.bytes[role];
  const std::int64_t between = plan.kept.main.stride.bytes[role];
  const std::int64_t within = plan.reduced.main.stride.bytes[role];
  if (along) return {data, outputs.length, elements.length, between, within};
  return {data, elements.length, outputs.length, within, between};
}

// One tile in each operand of a reduction, by role. A fusion's inputs are kSecond and on.
using Regions = SmallVector<Region, 6>;

Regions regions_of(const Reduction& reduction, const Piece& outputs, const Piece& elements,
                   bool along);

// How `recipe`'s elements change on their way to a kernel that reads `reads`.
Conversion conversion_of(const Reduction& reduction, const Recipe& recipe, DType reads);

// Reads all of a tile that does not depend on the recipe. What it returns is valid until the next
// call of the same method.
class OperandReader {
 public:
  // No tile will have more than `capacity` elements. If the recipe takes pairs, their second halves
  // come as `second_reads`.
  OperandReader(const Reduction& reduction, DType second_reads, std::int64_t capacity,
                Scratch& scratch);

  // The elements to reduce: the input's own, or those that a fusion computes.
  Region elements(const Regions& regions);
  // These give null rows if there is no such operand.
  Rows mask(const Regions& regions);
  Rows second(const Regions& regions);
  // Sets those of the two that exist.
  void read_others(const Regions& regions, Tile& tile) {
    if (reduction_.mask() != nullptr) tile.mask = mask(regions);
    if (second_source_) tile.second = second(regions);
  }

 private:
  const Reduction& reduction_;
  MaskSource mask_source_;
  std::optional<TileSource> second_source_;
  std::optional<ExpressionSource> fusion_source_;
};

}  // namespace ndfold::cpu
