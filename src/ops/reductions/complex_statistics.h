#pragma once

// Statistics of complex values, as passes over their real parts.

#include "ops/reductions/reduce_call.h"

namespace ndfold {

// A real view of a complex tensor, with each value's two parts along a new last axis.
Tensor parts_of(const Tensor& x);

// The same of any tensor. A real one is copied beside zeros, in its own dtype, so nothing rounds.
Tensor parts_of_any(const Tensor& x);

// The bit of the axis that parts_of adds to `x`, and the bits of `axes` below it.
AxisSet parts_axis(const Tensor& x);
inline AxisSet within(const Tensor& x, AxisSet axes) { return axes & (parts_axis(x) - 1); }

// A mask that leaves out what `reduction` does, and the values that `skip` finds in either part.
// Undefined if it would leave out nothing.
Tensor complex_mask(const ReduceCall& reduction, Skip skip);

// As run_statistic, where the input is complex or is cast to that.
void run_complex_statistic(const StatisticDeclaration& statistic, const ReduceCall& reduction,
                           const Attributes& attributes, const Tensor& out);

}  // namespace ndfold
