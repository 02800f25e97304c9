#include "cpu/singular_values.h"

#include <Eigen/SVD>
#include <algorithm>
#include <cmath>
#include <complex>
#include <span>

#include "core/float_format.h"

namespace ndfold::cpu {
namespace {

// Read in Eigen's order, the matrix is its transpose, which has the same singular values.
template <class T>
Eigen::VectorXd decompose(const double* matrix, std::int64_t rows, std::int64_t columns) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
  const Matrix transposed =
      Eigen::Map<const Matrix>(reinterpret_cast<const T*>(matrix), columns, rows);
  return Eigen::BDCSVD<Matrix>(transposed).singularValues();
}

}  // namespace

void find_singular_values(double* matrix, std::int64_t rows, std::int64_t columns, bool is_complex,
                          double* values) {
  const std::span parts(matrix, rows * columns * (is_complex ? 2 : 1));
  const std::span results(values, std::min(rows, columns));
  double peak = 0;
  for (const double part : parts)
    peak = std::isnan(part) ? kInfinity : std::max(peak, std::abs(part));
  if (peak == 0 || peak == kInfinity) {
    std::ranges::fill(results, peak == 0 ? 0 : kNan);
    return;
  }
  // Eigen scales too, but by a magnitude, which for a complex element may itself overflow.
  const int exponent = std::max(exponent_of(peak), -1022);
  const double shrink = std::ldexp(1.0, -exponent);
  for (double& part : parts) part *= shrink;
  const Eigen::VectorXd found =
      (is_complex ? decompose<std::complex<double>> : decompose<double>)(matrix, rows, columns);
  std::ranges::transform(found, results.begin(),
                         [&](double value) { return value * power_of_two(exponent); });
}

}  // namespace ndfold::cpu
