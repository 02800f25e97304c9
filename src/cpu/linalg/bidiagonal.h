#pragma once

// The singular values of a real upper bidiagonal matrix B, by the implicit QR steps of Golub and
// Kahan. Demmel and Kahan's steps with no shift keep the digits of values far below the largest.

#include <cstdint>
#include <span>
#include <vector>

#include "cpu/linalg/reflections.h"

namespace ndfold::cpu::svd {

struct Bidiagonal {
  std::vector<double> diagonal;
  std::vector<double> above;
};

// Of lines `first` and `second`.
struct Rotation {
  std::int32_t first;
  std::int32_t second;
  double cosine;
  double sine;
};

// Their products are U and V, in B = U D V^T.
struct Rotations {
  std::vector<Rotation> left;
  std::vector<Rotation> right;
};

// Leaves D on the diagonal: the singular values, with signs and in any order. `rotations` may be
// null.
void diagonalize(Bidiagonal& b, Rotations* rotations);

// Adds U diag(weights) V^T, transposed, to the real parts of `sum`.
void add_weighted_directions(const Rotations& rotations, std::span<const double> weights,
                             Columns& sum);

}  // namespace ndfold::cpu::svd
