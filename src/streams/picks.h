#pragma once

// Extremes, their positions and counts of truths never round. So a stream keeps their results so
// far, its picks, and merges those by the rule in the statistic's row.

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ndfold/accumulator.h"
#include "ops/reductions/reduce_call.h"
#include "statistics/cells/cells.h"

namespace ndfold {

struct PickPlan {
  std::string_view name;
  // An extreme is that of the finite values, since the cells count the others. So one pick serves
  // it whatever it skips.
  Recipe value;
  std::optional<Recipe> position = {};  // If so, `value` is the one at that position.
};

// As `describe` has it, the extreme of no values is NaN or an integer's opposite extreme, and their
// position is -1.
struct Pick {
  Tensor value;
  Tensor position = {};
};

// The picks of one chunk, from one `pass` over it. `given` says where the chunk lies in the whole.
using PickPass = std::function<void(std::span<const Recipe>, std::span<const Tensor> outputs)>;
std::vector<Pick> find_picks(std::span<const PickPlan> plans, const ReduceCall& chunk,
                             const Shape& result_shape, const UpdateOptions& given,
                             const PickPass& pass);

std::vector<Pick> merge_picks(std::span<const PickPlan> plans, std::span<const Pick> ours,
                              std::span<const Pick> theirs);

// The result of `recipe`, which is a new tensor.
Tensor result_of(const Pick& pick, const cells::Cells& cells, const Recipe& recipe,
                 const std::optional<Scalar>& initial);

}  // namespace ndfold
