#pragma once

// Note [Gradients of rows]
// The backward passes of softmax, cross-entropy and the normalisations, for float32 and halves. A
// kernel takes one row at a time through all its steps, in float64, and rounds each result once.
//
// Its sums need no grid, since a row is never shared or reordered. Element i goes to strand i % 16,
// and the strands are added in a fixed tree. So the bits are the same for any layout, batch size,
// thread count and instruction set, and a sum of n terms errs by at most (n / 16 + 4) u times the
// sum of their magnitudes.

#include <cstdint>

#include "cpu/tiles/tile.h"

namespace ndfold::cpu {

inline constexpr int kGradientStrands = 16;
// Up to here that bound is below 2^-34.
inline constexpr std::int64_t kLongestGradientRow = 1 << 22;

// Sums over the rows, one for each column, as pairs of float64 in padded buffers.
struct ColumnSums {
  double* high = nullptr;
  double* low = nullptr;
};

// A tile's values are the op's input, and its second operand the cotangent, both as float32.
// `terms` is padded room for one row.
struct GradientKernels {
  void (*softmax)(const Tile&, const WrittenRows&, double* terms);
  // Each row has a class, or -1 if it does not count, and the factor of its loss.
  void (*class_loss)(const Tile&, const WrittenRows&, double* terms, const std::int64_t* classes,
                     const double* factors);
  // The third operand is one padded row of weights, as float64. The terms of their gradients are
  // added to `by_weight`, unless that is null. Tells whether all those additions were exact, in the
  // columns that stay finite. In the others, the low part is NaN.
  bool (*normalization)(const Tile&, const WrittenRows&, bool is_centred, double eps,
                        ColumnSums by_weight);
};

}  // namespace ndfold::cpu
