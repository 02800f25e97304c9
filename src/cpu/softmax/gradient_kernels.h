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

// A row's z is ((x - shift) - offset) factor.
struct RowScale {
  double shift;
  double offset;
  double factor;
};

// What a normalisation's kernel needs beside its tile. The rows of float64 are padded.
struct NormalizationPass {
  bool is_centred;
  double eps;
  const double* weights;  // Their values are float32.
  double* scratch[2];
  // Unless these are null, the terms g z of the weights' gradients and their magnitudes are added
  // to the first two, and the third gets an entry for each row.
  double* sums = nullptr;
  double* magnitudes = nullptr;
  RowScale* scales = nullptr;
};

// A tile's values are the op's input, and its second operand the cotangent, both as float32.
// `terms` is padded room for one row.
struct GradientKernels {
  void (*softmax)(const Tile&, const WrittenRows&, double* terms);
  // Each row has a class, or -1 if it does not count, and the factor of its loss.
  void (*class_loss)(const Tile&, const WrittenRows&, double* terms, const std::int64_t* classes,
                     const double* factors);
  void (*normalization)(const Tile&, const WrittenRows&, const NormalizationPass&);
};

}  // namespace ndfold::cpu
