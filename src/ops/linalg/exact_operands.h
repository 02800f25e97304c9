#pragma once

#include "ndfold/elementwise.h"
#include "ndfold/promotion.h"
#include "ndfold/reductions.h"

namespace ndfold {

// Whether a cast would change nothing, and so need not be made.
inline bool keeps_values(DType from, DType to) {
  return from == to || (is_inexact(from) && can_cast(from, to));
}

// Whether `x` may hold integers that float64 would round.
inline bool has_long_integers(const Tensor& x) {
  if (!is_integer(x.dtype()) || itemsize(x.dtype()) < 8 || x.size() == 0) return false;
  const auto [least, most] = minmax(x);
  return least.item<double>() <= -0x1p53 || most.item<double>() >= 0x1p53;
}

}  // namespace ndfold
