#pragma once

/// Reductions of two operands. Floating results are exact, rounded once.

#include <cstdint>
#include <optional>

#include "ndfold/skip.h"
#include "ndfold/tensor.h"

namespace ndfold {

struct PairOptions {
  Axes axis = {};
  bool keepdims = false;
};

/// The sum of conj(a) b along `axis` of each. The other axes broadcast. Integers wrap.
Tensor vecdot(const Tensor& a, const Tensor& b, std::int64_t axis = -1);

/// The sum of w x over that of w. Weights are real. They broadcast to `x`, unless they have just
/// the extents of the reduced axes, and then lie along those. Throws if they sum to zero.
Tensor average(const Tensor& x, const Tensor& weights, const PairOptions& options = {});

/// As `average`, leaving out each NaN of `x` with its weight. No weight at all gives NaN.
Tensor nanaverage(const Tensor& x, const Tensor& weights, const PairOptions& options = {});

struct WeightedOptions {
  Axes axis = {};
  bool keepdims = false;
  std::optional<Tensor> where = {};
  double ddof = 0;
  /// Values that are left out, with their weights.
  Skip skip = Skip::kNothing;
};

/// The sum of w x, with weights placed as in `average`. A weight that is not finite gives NaN.
Tensor weighted_sum(const Tensor& x, const Tensor& weights, const WeightedOptions& options = {});

/// The sum of w (x - m)^2 over that of w less `ddof`, where m is the exact weighted mean.
Tensor weighted_var(const Tensor& x, const Tensor& weights, const WeightedOptions& options = {});
Tensor weighted_std(const Tensor& x, const Tensor& weights, const WeightedOptions& options = {});

/// How many elements of `equal(a, b)` are true.
Tensor count_equal(const Operand& a, const Operand& b, const PairOptions& options = {});

}  // namespace ndfold
