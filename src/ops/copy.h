#pragma once

#include "ndfold/tensor.h"

namespace ndfold {

// Casts each element of `from` into `to`: a tensor of the same shape and device, which may overlap
// it.
void copy_elements(const Tensor& from, const Tensor& to);

}  // namespace ndfold
