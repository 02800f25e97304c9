#pragma once

/// Reductions over any set of axes, with NumPy's result dtypes.
///
/// Sums, means, variances and norms are the exact result rounded once, to nearest with ties to
/// even. The rest are exact. So no result depends on layout, threads, instruction set or device.
/// NaN propagates, except in the `nan` forms, which skip it. docs/contract.md has the details.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ndfold/op.h"
#include "ndfold/tensor.h"

namespace ndfold {

/// A reduction refuses the options that make no sense for it.
struct ReduceOptions {
  Axes axis = {};
  bool keepdims = false;
  /// Each element is cast to this first, and it is the result's dtype.
  std::optional<DType> dtype = {};
  /// Receives the result, and may overlap the input. If it is floating and no `dtype` is given, the
  /// one rounding goes straight to its dtype.
  std::optional<Tensor> out = {};
  /// A bool tensor that broadcasts to the input's shape. Only elements where it is true count.
  std::optional<Tensor> where = {};
  /// One more term of a sum, minimum or maximum.
  std::optional<Scalar> initial = {};
  /// A variance divides by max(N - ddof, 0).
  double ddof = 0;
  /// A variance measures from this, which broadcasts to the input, in place of the exact mean.
  std::optional<Tensor> mean = {};
};

/// Integer sums wrap. A floating sum that is exactly zero is +0.
Tensor sum(const Tensor& x, const ReduceOptions& options = {});
Tensor nansum(const Tensor& x, const ReduceOptions& options = {});

/// The sum of |x|^2. Integers wrap, as in `sum`.
Tensor sum_of_squares(const Tensor& x, const ReduceOptions& options = {});

/// The sum of `diagonal(x, offset, axis1, axis2)`.
Tensor trace(const Tensor& x, std::int64_t offset = 0, std::int64_t axis1 = 0,
             std::int64_t axis2 = 1);

/// The mean of nothing is NaN. With an integer `dtype`, the exact quotient is truncated.
Tensor mean(const Tensor& x, const ReduceOptions& options = {});
Tensor nanmean(const Tensor& x, const ReduceOptions& options = {});

Tensor var(const Tensor& x, const ReduceOptions& options = {});
Tensor nanvar(const Tensor& x, const ReduceOptions& options = {});

/// Python's `std`, under a name that does not clash with the standard library's namespace.
Tensor stddev(const Tensor& x, const ReduceOptions& options = {});
Tensor nanstd(const Tensor& x, const ReduceOptions& options = {});

struct ShapeOptions {
  Axes axis = {};
  bool keepdims = false;
  std::optional<Tensor> where = {};
  /// If false, the result is corrected for a small sample, from 3 values on, or 4 for a kurtosis.
  bool bias = true;
  /// A kurtosis has 3 taken off, which makes that of a normal distribution zero.
  bool fisher = true;
};

/// Skewness and kurtosis, as SciPy defines them. Those of constant data are NaN.
Tensor skew(const Tensor& x, const ShapeOptions& options = {});
Tensor nanskew(const Tensor& x, const ShapeOptions& options = {});
Tensor kurtosis(const Tensor& x, const ShapeOptions& options = {});
Tensor nankurtosis(const Tensor& x, const ShapeOptions& options = {});

/// -0 is less than +0. Empty axes and `where` need `initial`.
Tensor min(const Tensor& x, const ReduceOptions& options = {});
Tensor max(const Tensor& x, const ReduceOptions& options = {});
Tensor nanmin(const Tensor& x, const ReduceOptions& options = {});
Tensor nanmax(const Tensor& x, const ReduceOptions& options = {});

/// `min` and `max` from one pass.
std::pair<Tensor, Tensor> minmax(const Tensor& x, const ReduceOptions& options = {});
/// `max - min`. Integers wrap.
Tensor ptp(const Tensor& x, const Axes& axis = {}, bool keepdims = false);

/// The row-major position among the reduced axes of the first extreme, or of the first NaN.
Tensor argmin(const Tensor& x, const ReduceOptions& options = {});
Tensor argmax(const Tensor& x, const ReduceOptions& options = {});
/// These throw if a slice holds only NaN.
Tensor nanargmin(const Tensor& x, const ReduceOptions& options = {});
Tensor nanargmax(const Tensor& x, const ReduceOptions& options = {});

Tensor any(const Tensor& x, const ReduceOptions& options = {});
Tensor all(const Tensor& x, const ReduceOptions& options = {});
Tensor count_nonzero(const Tensor& x, const ReduceOptions& options = {});

/// Along the last axis. The names without `rows` reduce everything unless given an axis.
Tensor sum_rows(const Tensor& x);
Tensor mean_rows(const Tensor& x);
Tensor argmax_rows(const Tensor& x);
Tensor count_equal_rows(const Operand& a, const Operand& b);

struct DescribeOptions {
  Axes axis = {};
  bool keepdims = false;
  std::optional<DType> dtype = {};
  /// The floating dtype that sums, means, variances and norms are rounded to, if not their own.
  std::optional<DType> round_to = {};
  std::optional<Tensor> where = {};
  double ddof = 0;
  /// Values that every statistic but "nan_count" and "inf_count" leaves out.
  Skip skip = Skip::kNothing;
};

/// Several statistics from one pass over `x`, in the order asked for.
///
/// A statistic is the name of a reduction above ("std" for `stddev`), or one of "count",
/// "nan_count", "inf_count", "norm1", "norm2", "norm_inf" and "norm_neg_inf".
std::vector<std::pair<std::string, Tensor>> describe(const Tensor& x,
                                                     const std::vector<std::string>& statistics,
                                                     const DescribeOptions& options = {});

}  // namespace ndfold
