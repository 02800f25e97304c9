#pragma once

#include <span>

#include "ndfold/op.h"
#include "ops/nn/slicing.h"

namespace ndfold {

struct Normalization {
  Slicing slicing;
  bool is_centred;
  double eps;
};

// The gradients by those `inputs` of a call.
Outputs normalization_gradients(const Normalization& normalization, const Backward& call,
                                std::span<const std::size_t> inputs);

}  // namespace ndfold
