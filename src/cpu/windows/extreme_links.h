#pragma once

#include "cpu/windows/rolling.h"

namespace ndfold::cpu {

// A window is *linked* to the elements that are its extreme, or by `ties` to the first of those.
struct ExtremeLinks {
  bool takes_least;
  Ties ties;
};

// Gives each element the sum of the `values` of the windows that are linked to it. If `transposed`,
// it gives each window that of its elements. Where ties are shared, a window's terms are divided by
// its number of links. All three tensors are row-major float64, of one shape.
void sum_over_links(const Windows& windows, ExtremeLinks links, bool transposed,
                    const Tensor& values, const Tensor& output);

}  // namespace ndfold::cpu
