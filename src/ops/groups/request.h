#pragma once

#include "ops/reductions/reduce_call.h"

namespace ndfold {

// A call of the op "grouped", whose inputs are x and the labels, then the weights if it
// `has_weights`, q if a statistic takes it, and `where` if there is one. They have been checked.
struct GroupRequest {
  GroupRequest(Inputs inputs, const Attributes& attributes);

  // Whether `min_count` turns results of this row into NaN.
  bool has_gaps(const StatisticDeclaration& row) const { return min_count > 0 && !row.is_count(); }
  Skip skip_of(const StatisticDeclaration& row) const {
    return std::max(row.skip, attributes.skip);
  }

  // For any row but a quantile. Sums of complex values have those of their parts.
  Recipe recipe_of(const StatisticDeclaration& row) const;
  // A quantile's result for slices along the middle axis. `where` marks the values that count.
  Tensor quantile_of(const StatisticDeclaration& row, const Tensor& slices, Tensor where) const;
  TensorSpec spec_of(const StatisticDeclaration& row) const;

  const Attributes& attributes;
  Declarations rows;
  const Tensor& x;
  const Tensor& labels;
  // These are null if there are none.
  const Tensor* weights = nullptr;
  const Tensor* q = nullptr;
  const Tensor* mask = nullptr;
  AxisSet reduced;
  std::int64_t size;
  std::int64_t min_count;
  Shape shape;  // Of a result, but for the axes of q.

 private:
  DType cast() const { return attributes.dtype.value_or(x.dtype()); }
  Attributes quantile_options(const StatisticDeclaration& row) const;
};

}  // namespace ndfold
