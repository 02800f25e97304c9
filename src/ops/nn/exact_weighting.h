#pragma once

#include "ndfold/attributes.h"
#include "ndfold/tensor.h"

namespace ndfold {

// The terms of some rows' losses, in float64 on the CPU. The other two tensors broadcast to them.
struct UnweightedLosses {
  Tensor terms;
  Tensor weights;
  Tensor
      counted;  // Bool: the weights whose sum divides a mean. If undefined, the rows' number does.
  int axis;     // The terms of one row lie along it.
};

// No product with a weight is rounded, so none overflows or underflows. A sum rounds once, and a
// mean up to three times. A weight of zero adds nothing, whatever its term.
Tensor weigh_exactly(const UnweightedLosses& losses, LossReduction reduction);

}  // namespace ndfold
