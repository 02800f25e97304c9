#pragma once

#include <span>

#include "cpu/tiles/ordered_reader.h"
#include "ndfold/attributes.h"

namespace ndfold::cpu {

struct Quantiles {
  std::span<const double> q;  // At least one, and each in [0, 1].
  DType q_dtype;
  QuantileMethod method;
  bool skips_nan;
  // With a mask: how many elements it leaves out of each slice. Their stand-in must be infinity, so
  // that they rank after all the other numbers.
  const std::int64_t* masked = nullptr;
};

// Fills the row-major `output` with a result for each q and slice. No slice is empty.
void find_quantiles(const OrderedInput& slices, const Quantiles& quantiles, const Tensor& output);

}  // namespace ndfold::cpu
