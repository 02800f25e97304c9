#pragma once

// What the ops call for tensors on a GPU. The work is queued on the current stream.

#include "reducers/reduction.h"

namespace ndfold::cuda {

void reduce(const Reduction& reduction);

// Casts each element of `from` into `to`, which has the same shape and does not overlap it.
void copy(const Tensor& from, const Tensor& to);

}  // namespace ndfold::cuda
