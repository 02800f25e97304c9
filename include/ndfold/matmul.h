#pragma once

/// Matrix products and covariances, with NumPy's meanings. Each floating result is exact, rounded
/// once, and so is each part of a complex one. Integers wrap.

#include <cstdint>
#include <optional>

#include "ndfold/tensor.h"

namespace ndfold {

/// The product of the matrices in the last two axes. The other axes broadcast. A vector counts as a
/// row on the left and as a column on the right, and that axis is dropped from the result.
Tensor matmul(const Tensor& a, const Tensor& b);

/// x times the transposed weight, which has a row for each output. The bias broadcasts to the
/// result, and is one more term of each sum.
Tensor linear(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias = {});

/// Sums over the last axis of `a`, and the second to last of `b` or its only one.
Tensor dot(const Tensor& a, const Tensor& b);

/// Sums over each of `axes_of_a` with its partner in `axes_of_b`. The other axes of `a` come first.
Tensor tensordot(const Tensor& a, const Tensor& b, const Axes& axes_of_a, const Axes& axes_of_b);

struct CovarianceOptions {
  /// The axis of the observations. The other one counts the variables.
  std::int64_t axis = 1;
  double ddof = 1;
  /// How often each observation occurs.
  std::optional<Tensor> frequencies = {};
  /// How much each observation matters.
  std::optional<Tensor> weights = {};
  /// Each element is cast to this first, and it is the result's dtype in place of float64.
  std::optional<DType> dtype = {};
};

/// The covariance of each pair of variables. A vector is one variable.
Tensor cov(const Tensor& x, const CovarianceOptions& options = {});

/// Pearson's correlation of each pair of variables. With a constant, it is NaN.
Tensor corrcoef(const Tensor& x, std::int64_t axis = 1, std::optional<DType> dtype = {});

}  // namespace ndfold
