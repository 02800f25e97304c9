#pragma once

#include "ndfold/tensor.h"

namespace ndfold::cpu::matmul {

// Tensors of as many dimensions, whose leading ones have the extents of the result's.
struct Operands {
  Tensor rows;     // (..., m, k)
  Tensor columns;  // (..., n, k)
  Tensor addend;   // (..., m, n), or undefined.
  // Some integers are too long for float64, so that only the wide accumulator can take them.
  bool has_long_integers = false;
};

// Stores the exact sums of the products and the addend, rounded once, in a floating or complex
// tensor of the shape (..., m, n).
void multiply(const Operands& operands, const Tensor& out);

}  // namespace ndfold::cpu::matmul
