#pragma once

/// Medians, quantiles and histograms of real tensors. The input is left unchanged.
/// docs/order-and-scans.md has the details.

#include <cstdint>
#include <optional>
#include <utility>

#include "ndfold/attributes.h"
#include "ndfold/tensor.h"

namespace ndfold {

struct QuantileOptions {
  Axes axis = {};
  bool keepdims = false;
  QuantileMethod method = QuantileMethod::kLinear;
  /// Receives the result, and may overlap the input.
  std::optional<Tensor> out = {};
  /// Of the shape of the input, or of its reduced axes. Only for quantiles and percentiles, and
  /// only with `QuantileMethod::kInvertedCdf`.
  std::optional<Tensor> weights = {};
};

/// A slice with a NaN gives NaN, except in the `nan` forms, which skip it.
Tensor median(const Tensor& x, const QuantileOptions& options = {});
Tensor nanmedian(const Tensor& x, const QuantileOptions& options = {});

/// Each `q` is in [0, 1]. The result's first axes are those of `q`.
Tensor quantile(const Tensor& x, const Operand& q, const QuantileOptions& options = {});
Tensor nanquantile(const Tensor& x, const Operand& q, const QuantileOptions& options = {});

/// Each `q` is in [0, 100].
Tensor percentile(const Tensor& x, const Operand& q, const QuantileOptions& options = {});
Tensor nanpercentile(const Tensor& x, const Operand& q, const QuantileOptions& options = {});

struct HistogramOptions {
  std::int64_t bins = 10;
  /// The outer edges, if not the least and the greatest element.
  std::optional<std::pair<Operand, Operand>> range = {};
  /// A vector of edges in order, in place of `bins` and `range`.
  std::optional<Tensor> edges = {};
  /// Divides each count by its bin's width and by the total.
  bool density = false;
};

struct Histogram {
  Tensor counts;
  Tensor edges;
};

/// Counts all elements by bin. A bin holds its lower edge, and the last one its upper edge too.
Histogram histogram(const Tensor& x, const HistogramOptions& options = {});

}  // namespace ndfold
