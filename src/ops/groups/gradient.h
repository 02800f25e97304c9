#pragma once

#include "ndfold/op.h"

namespace ndfold {

// By x, or by the weights.
Tensor grouped_gradient(const Backward& call);

}  // namespace ndfold
