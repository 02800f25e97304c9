#pragma once

#include <cstdint>

#include "ndfold/tensor.h"

namespace ndfold::cpu::matmul {

// Variables that were observed together.
struct Sample {
  Tensor values;  // A row for each variable.
  // Packed float64 vectors with an entry for each observation, or undefined. None is negative.
  Tensor frequencies = {};
  Tensor weights = {};
  // Packed float64, of the shape (parts, variables). They are NaN where NaN is not skipped.
  Tensor least = {};
  Tensor most = {};
  // If it is defined, each pair of variables leaves out the observations that are NaN in either. It
  // is a packed bool for each variable, which says whether it has any.
  Tensor has_gaps = {};
  bool has_long_integers = false;

  double ddof = 0;
  std::int64_t min_count = 0;
  bool is_correlation = false;  // Only without weights.

  std::int64_t variables() const { return values.shape()[0]; }
  std::int64_t observations() const { return values.shape()[1]; }
  int parts() const { return is_complex(values.dtype()) ? 2 : 1; }
  bool is_weighted() const { return frequencies.defined() || weights.defined(); }
};

// Stores the exact covariances or correlations, rounded once, in a square matrix.
void covariances(const Sample& sample, const Tensor& out);

}  // namespace ndfold::cpu::matmul
