#pragma once

#include <span>

#include "cpu/groups/groups.h"
#include "statistics/cells/cells.h"
#include "statistics/recipe.h"

namespace ndfold::cpu {

struct Scattering {
  const Groups& groups;
  Recipe reading;        // As in `accumulate`.
  cells::Layout layout;  // With the sums of all the recipes, or no planes if none needs a cell.
  std::span<const Recipe> recipes;
  std::span<const Tensor> outputs;  // One per recipe: row-major and aligned.
  // If given, one for each element of a result. The groups' counts and sums are added to them.
  cells::Cells* cells = nullptr;
};

// Reads the input once, in order, and adds each element to the exact state of its group. That
// serves any labels, and every statistic that can merge.
void scatter_groups(const Scattering& scattering);

}  // namespace ndfold::cpu
