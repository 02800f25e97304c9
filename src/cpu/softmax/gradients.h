#pragma once

// See Note [Gradients of rows].

#include <cstdint>
#include <span>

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
  const Tensor& weight;  // One row.
  bool is_centred;
  double eps;
  bool by_weight;
};

// If `by_weight`, it gives a float64 matrix. The exact sums of its columns are those of the terms
// of the weight's gradient.
Tensor normalization_gradient(const NormalizationGradient& job);

}  // namespace ndfold::cpu
