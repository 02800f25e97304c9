#pragma once

// The operands of a matrix product, and how to read them.

#include <cstddef>
#include <cstdint>

#include "cpu/matmul/kernel_table.h"
#include "exact/dyadic.h"
#include "ndfold/small_vector.h"
#include "ndfold/tensor.h"

namespace ndfold::cpu::matmul {

struct Interval {
  std::int64_t first = 0;
  std::int64_t count = 0;

  std::int64_t end() const { return first + count; }
  // Its part from `start` on, of at most `most`.
  Interval piece(std::int64_t start, std::int64_t most) const {
    return {first + start, smaller(most, count - start)};
  }
};

// Real vectors of one length, anywhere in memory.
struct Vectors {
  const std::byte* data = nullptr;
  std::int64_t stride = 0;  // In bytes, from one vector to the next.
  std::int64_t step = 0;    // From one element to the next.
  DType dtype = DType::kFloat64;
  bool byte_swapped = false;
  Adjustment adjustment = {};

  // The vectors along the last axis of a tensor's first matrix: their real parts, or for part 1
  // their imaginary ones.
  static Vectors rows_of(const Tensor& x, int part = 0);

  // With a row for each vector.
  Region region(Interval vectors, Interval elements) const {
    return {data + vectors.first * stride + elements.first * step, vectors.count, elements.count,
            stride, step};
  }

  // Adjusted float64 copies, with a row for each vector or a column for each.
  Packed pack_as_rows(Interval vectors, Interval elements, double* to, std::int64_t pitch) const;
  Packed pack_as_columns(Interval vectors, Interval elements, double* to, std::int64_t pitch) const;
};

// An element as it is stored, with no adjustment.
struct ExactElement {
  double nearest;
  Term term;  // Zero if the element is not finite.
};

inline constexpr std::int64_t kExactStretch = 128;

// Of one vector, and at most kExactStretch.
void read_exactly(const Vectors& vectors, std::int64_t vector, Interval elements, ExactElement* to);

struct Factors {
  Vectors rows;
  Vectors columns;
};

// A sum of matrix products of one shape. Complex values and weights need several.
struct Product {
  SmallVector<Factors, 2> terms;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;
};

// The products of real parts that make up one part of a complex product.
struct PartPair {
  int first;
  int second;
  bool negated;
};
SmallVector<PartPair, 2> part_pairs(int part, bool first_is_complex, bool second_is_complex);

// Whether float64 holds the products of such values.
inline bool is_narrow(DType dtype) {
  return real_dtype(dtype) == DType::kFloat32 || itemsize(dtype) <= 2;
}

// Casts `count` values into a row of a result.
void store_results(const double* values, std::int64_t count, DType dtype, std::byte* to,
                   std::int64_t step);

}  // namespace ndfold::cpu::matmul
