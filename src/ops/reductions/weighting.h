#pragma once

#include "ndfold/tensor.h"
#include "ops/reductions/declarations.h"

namespace ndfold {

// Weights that have just the extents of the reduced axes lie along those, as in NumPy. Any others
// broadcast.
Tensor place_weights(const Tensor& weights, const Tensor& x, const Axes& axes);

// Whether `place_weights` moves them. It refuses weights that fit neither way.
bool lie_along_axes(const Tensor& weights, const Tensor& x, const Axes& axes);

// Refuses weights that none of these statistics takes, and their lack if one does.
void check_weights_are_taken(const Declarations& rows, bool has_weights);

}  // namespace ndfold
