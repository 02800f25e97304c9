#pragma once

// The cross-entropy of single rows, on either device. losses.cpp has its error bound.

#include "cpu/softmax/sweep.h"
#include "cuda/backend.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"

namespace ndfold {

// The halved and weighted losses, and each row's share of the divisor of their mean.
struct RowLosses {
  Tensor halves;
  Tensor shares;
};

struct LossProblem {
  const Tensor& logits;
  const Tensor& target;
  const Tensor* weight;
  int axis;
  DType cast;
  DType result;
  std::int64_t ignored;
  double smoothing;

  bool is_soft() const { return is_floating(target.dtype()); }
  Shape rows() const { return reduced_shape(logits.shape(), AxisSet{1} << axis, false); }
  std::int64_t classes() const { return logits.shape()[axis]; }
  SweepJob job(SweepFunction function) const {
    return {function, logits, AxisSet{1} << axis, cast, result};
  }
  bool is_on_cpu() const { return logits.device().is_cpu(); }
  void sweep(const SweepJob& job) const {
    is_on_cpu() ? cpu::sweep_slices(job) : cuda::sweep_slices(job);
  }
  Tensor per_row(DType dtype = DType::kFloat64) const {
    return Tensor::empty(rows(), dtype, logits.device());
  }
  // A vector with one element for each class, in line with the logits.
  Tensor along_classes(const Tensor& vector) const {
    Shape shape = Shape::filled(logits.ndim(), 1);
    shape[axis] = classes();
    return reshape(vector, shape);
  }
};

// Each row's logsumexp, as its top and the log of the rest.
struct LogSums {
  Tensor tops;
  Tensor logs;
};

LogSums log_sums(const LossProblem& problem);

// Each row's class as int64, and its weight as float64. An ignored row has zero for both.
struct RowClasses {
  Tensor classes;
  Tensor shares;
};

// On the CPU. It refuses a class that is out of range.
RowClasses classes_of(const LossProblem& problem);

// With no smoothing. It refuses a class that is out of range.
RowLosses losses_by_index(const LossProblem& problem, const LogSums& sums);

RowLosses losses_of(const LossProblem& problem);

}  // namespace ndfold
