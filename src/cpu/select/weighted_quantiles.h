#pragma once

#include "cpu/select/quantiles.h"

namespace ndfold::cpu {

// As find_quantiles, by the inverted distribution. The input is native float64, int64 or uint64,
// and `weights`, the plan's operand kSecond, are native float64. It refuses a negative weight, and
// a slice whose weights are all zero or not all finite.
void find_weighted_quantiles(const OrderedInput& slices, const Tensor& weights,
                             const Quantiles& quantiles, const Tensor& output);

}  // namespace ndfold::cpu
