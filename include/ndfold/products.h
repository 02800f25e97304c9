#pragma once

/// Products over any set of axes. Nothing overflows or underflows on the way, the result is within
/// 1 ulp, and the order is fixed. docs/order-and-scans.md has the details.

#include "ndfold/reductions.h"

namespace ndfold {

/// Integer products wrap. `initial` is one more factor.
Tensor prod(const Tensor& x, const ReduceOptions& options = {});
Tensor nanprod(const Tensor& x, const ReduceOptions& options = {});

}  // namespace ndfold
