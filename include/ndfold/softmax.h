#pragma once

/// Log-sums, softmax and cross-entropy, on the CPU.
///
/// Nothing overflows on the way, and no result depends on layout, batch size, threads or
/// instruction set. Integers give float64. docs/softmax-and-losses.md has the error bounds.

#include <cstdint>
#include <optional>

#include "ndfold/attributes.h"
#include "ndfold/tensor.h"

namespace ndfold {

struct LogSumOptions {
  Axes axis = {};
  bool keepdims = false;
  /// A floating dtype. Each element is cast to it first, and it is the result's.
  std::optional<DType> dtype = {};
  /// Receives the result, and may overlap the input. If it is floating and no `dtype` is given, the
  /// one rounding goes straight to its dtype.
  std::optional<Tensor> out = {};
};

/// log(sum(exp(x))). That of nothing is minus infinity.
Tensor logsumexp(const Tensor& x, const LogSumOptions& options = {});

/// The log of the exact sum.
Tensor log_sum(const Tensor& x, const LogSumOptions& options = {});

struct SoftmaxOptions {
  std::optional<DType> dtype = {};
  std::optional<Tensor> out = {};
};

/// exp(x) / sum(exp(x)), summed over `axis`. A slice whose largest element is not finite gives NaN.
Tensor softmax(const Tensor& x, const Axes& axis, const SoftmaxOptions& options = {});
Tensor log_softmax(const Tensor& x, const Axes& axis, const SoftmaxOptions& options = {});

struct CrossEntropyOptions {
  /// One factor for each class.
  std::optional<Tensor> weight = {};
  /// Rows whose target is this class index have no loss, and do not count in a mean.
  std::int64_t ignore_index = -100;
  LossReduction reduction = LossReduction::kMean;
  /// The axis of the classes. By default it is 1, or 0 for a vector.
  std::optional<std::int64_t> axis = {};
  std::optional<DType> dtype = {};
  std::optional<Tensor> out = {};
  /// The share of each target that is spread evenly over the classes, in [0, 1].
  double label_smoothing = 0;
};

/// `target` holds integer class indices, in the shape of `logits` without the class axis, or
/// floating probabilities in the shape of `logits`. With indices, a mean divides by the targets'
/// total weight; with probabilities, by the number of rows.
Tensor cross_entropy(const Tensor& logits, const Tensor& target,
                     const CrossEntropyOptions& options = {});

/// The loss of each row along the last axis, whatever `reduction` and `axis` say.
Tensor cross_entropy_rows(const Tensor& logits, const Tensor& target,
                          const CrossEntropyOptions& options = {});

}  // namespace ndfold
