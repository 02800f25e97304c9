#pragma once

// See Note [Gradients of rows].

#include <cstdint>
#include <span>
#include <vector>

#include "ndfold/tensor.h"

namespace ndfold::cpu {

// Matrices of float32 or halves, with a slice in each row. The result is row-major.
struct GradientRows {
  const Tensor& x;
  const Tensor* cotangent;  // Null for a loss.
  const Tensor& result;
};

void softmax_gradient(const GradientRows& rows);

// Each row has a class, or -1 if it does not count, and the factor of its loss.
void class_loss_gradient(const GradientRows& rows, std::span<const std::int64_t> classes,
                         std::span<const double> factors);

struct NormalizationGradient {
  GradientRows rows;
  const Tensor& weight;  // One row, whose values are float32.
  bool is_centred;
  double eps;
  const Tensor* by_weight;  // A row-major result, or null.
};

// The columns in which the gradient by the weight is not proven to be the exact sum of its terms,
// rounded once. `scales` has a RowScale in each row, from which to compute those terms again.
struct OpenColumns {
  std::vector<std::int64_t> columns;
  Tensor scales;
};

OpenColumns normalization_gradient(const NormalizationGradient& job);

}  // namespace ndfold::cpu
