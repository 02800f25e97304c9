#pragma once

#include "ndfold/elementwise.h"
#include "ndfold/reductions.h"

namespace ndfold {

// Whether `x` may hold integers that float64 would round.
inline bool has_long_integers(const Tensor& x) {
  if (!is_integer(x.dtype()) || itemsize(x.dtype()) < 8 || x.size() == 0) return false;
  const auto [least, most] = minmax(x);
  return least.item<double>() <= -0x1p53 || most.item<double>() >= 0x1p53;
}

}  // namespace ndfold
