#pragma once

#include <cstdint>
#include <span>

#include "cpu/windows/extents.h"
#include "ndfold/attributes.h"
#include "statistics/statistic.h"

namespace ndfold::cpu {

// The windows along one axis of a real tensor that has elements. NaN is skipped, and a window with
// fewer than `min_count` other values gives NaN.
struct Windows {
  const Tensor& input;
  int axis;
  const WindowExtents& extents;
  std::int64_t min_count;
};

// A sum, mean, variance, deviation, extreme or count, and the row-major tensor that it fills.
struct RollingResult {
  Statistic statistic;
  Tensor output;
};

void roll_statistics(const Windows& windows, std::span<const RollingResult> results, double ddof);

// One quantile, which fills the `plane`th array of the input's shape in a floating `output`.
struct RollingQuantile {
  double q;
  DType q_dtype;
  QuantileMethod method;
  Tensor output;
  std::int64_t plane;
};

void roll_quantiles(const Windows& windows, std::span<const RollingQuantile> quantiles);

}  // namespace ndfold::cpu
