#pragma once

#include "ndfold/op.h"

namespace ndfold {

// By the logits, the probabilities or the weights, for classes along `axis`.
Tensor cross_entropy_gradient(const Backward& call, int axis);

}  // namespace ndfold
