#pragma once

// What `grouped`, weighted histograms and streams with labels share.

#include <span>

#include "cpu/groups/scatter.h"
#include "ops/reductions/reduce_call.h"

namespace ndfold {

// Refuses a number of groups that is negative, or whose states no memory could hold.
void check_group_count(std::int64_t size);

// Refuses labels of the wrong dtype or shape. The group axis stands where the first reduced one
// did.
Shape grouped_shape(const Shape& shape, const Axes& axes, const Tensor& labels, std::int64_t size);

// The labels as the vector that a back end reads.
Tensor label_vector(const Tensor& labels, std::int64_t size);

// The result refers to `labels`, a vector, and to the call's operands.
cpu::Groups plan_groups(const ReduceCall& call, const Tensor& labels, std::int64_t size);

// How the exact pass reads values of the dtype `input`, and any weights.
Recipe reading_recipe(DType input, std::optional<DType> weights, Skip skip);

// One row-major output for each recipe. They share their cast, and `skip` is the least that any
// weighted one skips.
void scatter_recipes(const cpu::Groups& groups, std::span<const Recipe> recipes,
                     std::span<const Tensor> outputs, Skip skip);

}  // namespace ndfold
