#pragma once

#include <cstdint>
#include <vector>

namespace ndfold::cpu {

// A complex matrix as Q B P^H, where B is real, square and upper bidiagonal, and Q and P are
// products of Householder's reflections. So B has the matrix's singular values. A matrix with more
// columns than rows is transposed first.
class Bidiagonal {
 public:
  // `matrix` is row-major, with two parts per element, none of them above 2.
  Bidiagonal(const double* matrix, std::int64_t rows, std::int64_t columns);

  // B, row-major, with min(rows, columns) rows. The caller may change it.
  double* core() { return core_.data(); }

  // Writes Q B P^H in the layout of the constructor's matrix.
  void expand_into(double* matrix) const;

 private:
  // Where element (i, j) of the tall matrix starts in the caller's.
  std::int64_t place_of(std::int64_t i, std::int64_t j) const;

  bool is_transposed_;
  std::int64_t height_;
  std::int64_t width_;
  std::vector<double> core_;
  // Each holds a reflection's vector in each column, and its factor in place of the leading 1.
  std::vector<double> left_;
  std::vector<double> right_;
};

}  // namespace ndfold::cpu
