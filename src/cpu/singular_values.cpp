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
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

template <class T>
Eigen::VectorXd decompose(const double* matrix, std::int64_t rows, std::int64_t columns) {
  const Matrix<T> transposed =
      Eigen::Map<const Matrix<T>>(reinterpret_cast<const T*>(matrix), columns, rows);
  return Eigen::BDCSVD<Matrix<T>>(transposed).singularValues();
}

template <class T>
void recompose(double* matrix, std::int64_t rows, std::int64_t columns, const double* gradients) {
  Eigen::Map<Matrix<T>> transposed(reinterpret_cast<T*>(matrix), columns, rows);
  const Eigen::BDCSVD<Matrix<T>> svd(Matrix<T>(transposed),
                                     Eigen::ComputeThinU | Eigen::ComputeThinV);
  Matrix<T> left = svd.matrixU();
  for (Eigen::Index i = 0; i < left.cols(); ++i)
    left.col(i) *= svd.singularValues()[i] == 0 ? 0 : gradients[i];
  const Matrix<T> right = svd.matrixV().adjoint();
  transposed = Matrix<T>(left * right);
}

// Eigen scales too, but by a magnitude, which for a complex element may itself overflow. Gives the
// power of two that it divided by: 0 for a zero matrix, and NaN for one that is not finite.
double normalize(std::span<double> parts) {
  double peak = 0;
  for (const double part : parts)
    peak = std::isnan(part) ? kInfinity : std::max(peak, std::abs(part));
  if (peak == 0 || peak == kInfinity) return peak == 0 ? 0 : kNan;
  const int exponent = std::max(exponent_of(peak), -1022);
  const double shrink = std::ldexp(1.0, -exponent);
  for (double& part : parts) part *= shrink;
  return power_of_two(exponent);
}

}  // namespace

void find_singular_values(double* matrix, std::int64_t rows, std::int64_t columns, bool is_complex,
                          double* values) {
  const std::span results(values, std::min(rows, columns));
  const double unit = normalize(std::span(matrix, rows * columns * (is_complex ? 2 : 1)));
  if (!(unit > 0)) return std::fill(results.begin(), results.end(), unit);
  const Eigen::VectorXd found =
      (is_complex ? decompose<std::complex<double>> : decompose<double>)(matrix, rows, columns);
  std::ranges::transform(found, results.begin(), [&](double value) { return value * unit; });
}

void pull_back_singular_values(double* matrix, std::int64_t rows, std::int64_t columns,
                               bool is_complex, const double* gradients) {
  const std::span parts(matrix, rows * columns * (is_complex ? 2 : 1));
  const double unit = normalize(parts);
  if (!(unit > 0)) return std::fill(parts.begin(), parts.end(), unit);
  (is_complex ? recompose<std::complex<double>> : recompose<double>)(matrix, rows, columns,
                                                                     gradients);
}

}  // namespace ndfold::cpu
