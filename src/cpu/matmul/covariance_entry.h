#pragma once

// One entry of a covariance matrix, from the two variables alone.

#include <cstdint>

#include "cpu/matmul/covariance.h"
#include "cpu/matmul/settler.h"

namespace ndfold::cpu::matmul {

// The products of parts that make up one part of x conj(y).
SmallVector<PartPair, 2> conjugate_pairs(int part, bool is_complex);

// W = Σw over all observations, and what their comoment is divided by.
struct Weighing {
  ScalarBall count;
  ScalarBall divisor;  // It is NaN unless there are degrees of freedom.
  bool has_freedom;
};
Weighing weigh(const Sample& sample);

struct EntryRequest {
  const Sample& sample;
  const Vectors& shifted;  // The real parts.
  std::int64_t row;
  std::int64_t column;
  int part;
  FloatFormat format;
};

// A value that the cast to the format rounds correctly.
double covariance_entry(const EntryRequest& request, RedoCounts& counts);

}  // namespace ndfold::cpu::matmul
