#pragma once

#include "core/portable.h"

namespace ndfold::cpu::matmul {

// W Σw(x - mean x)(y - mean y), where W = Σw, from Σwxy and Σwx Σwy. It serves balls and exact
// numbers.
template <class Number>
NDFOLD_INLINE Number comoment(const Number& count, const Number& products, const Number& totals) {
  return count * products - totals;
}

}  // namespace ndfold::cpu::matmul
