#pragma once

// Cross-entropy where a product with a class's weight could overflow or underflow.

#include "ndfold/attributes.h"
#include "ops/nn/row_losses.h"

namespace ndfold {

// Products with such weights could leave the range, or bring to light the terms below 2^-500 that
// narrow sweeps do not tell apart. Narrow weights can do neither to a narrow result.
bool has_extreme_weights(const LossProblem& problem);

// Whether the products in a sum or a mean may have left the range, though the weights are moderate.
bool is_doubtful(const LossProblem& problem, const Tensor& loss);

// On the CPU, in float64. No product with a weight is rounded: a sum rounds once, and a mean up to
// three times.
Tensor half_loss_with_exact_weights(const LossProblem& given, LossReduction reduction);

}  // namespace ndfold
