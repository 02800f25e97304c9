#pragma once

#include "ndfold/op.h"

namespace ndfold {

// Where an element was taken several times, its gradients are summed exactly.
Tensor take_along_axis_gradient(const Backward& call);

}  // namespace ndfold
