#pragma once

/// Normalisations, on the CPU.
///
/// Nothing overflows on the way, and no result depends on layout, batch size, threads or
/// instruction set. A slice with NaN or an infinity gives NaN. Integers give float64.
/// docs/softmax-and-losses.md has the error bounds.

#include <cstdint>
#include <optional>

#include "ndfold/tensor.h"

namespace ndfold {

struct NormalizationOptions {
  std::optional<Tensor> weight = {};
  std::optional<Tensor> bias = {};
  /// By default 1e-5, and for `rms_norm` the gap above 1 in float32, or in float64 if `x` is that.
  std::optional<double> eps = {};
  /// A floating dtype. Each element of `x` is cast to it first, and it is the result's.
  std::optional<DType> dtype = {};
  /// Receives the result, and may overlap the inputs. If it is floating and no `dtype` is given,
  /// the one rounding goes straight to its dtype.
  std::optional<Tensor> out = {};
};

/// (x - mean) / sqrt(var + eps) * weight + bias, with the mean and variance over `axis`. Weight and
/// bias broadcast to the shape of those axes, in their order in `x`.
Tensor layer_norm(const Tensor& x, const Axes& axis = -1, const NormalizationOptions& options = {});

/// x / sqrt(mean(x^2) + eps) * weight + bias.
Tensor rms_norm(const Tensor& x, const Axes& axis = -1, const NormalizationOptions& options = {});

/// As `layer_norm`, over each sample's `groups` equal runs of the channels on axis 1, with all the
/// later axes. Weight and bias have one value for each channel.
Tensor group_norm(const Tensor& x, std::int64_t groups, const NormalizationOptions& options = {});

}  // namespace ndfold
