#pragma once

/// Running sums and products, with the result dtypes of `sum`. Nothing overflows on the way, and
/// the order is fixed. docs/order-and-scans.md has the error bounds.

#include <cstdint>
#include <optional>

#include "ndfold/tensor.h"

namespace ndfold {

struct ScanOptions {
  /// Without one, the scan runs over all elements in row-major order, and gives a vector.
  std::optional<std::int64_t> axis = {};
  /// Each element is cast to this first, and it is the result's dtype.
  std::optional<DType> dtype = {};
  /// Receives the result, and may overlap the input.
  std::optional<Tensor> out = {};
  /// Each slice starts with one more result: 0 for a sum, 1 for a product.
  bool include_initial = false;
};

Tensor cumsum(const Tensor& x, const ScanOptions& options = {});
Tensor cumprod(const Tensor& x, const ScanOptions& options = {});

/// NaN counts as 0 in a sum, and as 1 in a product.
Tensor nancumsum(const Tensor& x, const ScanOptions& options = {});
Tensor nancumprod(const Tensor& x, const ScanOptions& options = {});

/// The array API's forms, which need an axis if `x` has several.
Tensor cumulative_sum(const Tensor& x, const ScanOptions& options = {});
Tensor cumulative_prod(const Tensor& x, const ScanOptions& options = {});

}  // namespace ndfold
