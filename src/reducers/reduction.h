#pragma once

#include <span>

#include "ndfold/tensor.h"
#include "plan/plan.h"
#include "reducers/recipe.h"

namespace ndfold {

// The operands of a Reduction's plan.
inline constexpr int kInput = 0;
inline constexpr int kMask = 1;

// One pass over an input, as an op hands it to a back end.
struct Reduction {
  const Plan& plan;
  const Tensor& input;
  const Tensor* mask;  // Bool, or null.
  bool mask_inverted;
  std::span<const Recipe> recipes;
  std::span<const Tensor> outputs;  // One per recipe: row-major and aligned.
};

}  // namespace ndfold
