#include "cpu/linalg/singular_values.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/float_format.h"
#include "cpu/linalg/bidiagonal.h"
#include "cpu/linalg/real_svd.h"

namespace ndfold::cpu {
namespace {

// Scales the parts so that no square overflows. Gives the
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
  if (is_complex) {
    const std::int64_t side = std::min(rows, columns);
    find_real_singular_values(Bidiagonal(matrix, rows, columns).core(), side, side, values);
  } else {
    find_real_singular_values(matrix, rows, columns, values);
  }
  for (double& value : results) value *= unit;
}

void pull_back_singular_values(double* matrix, std::int64_t rows, std::int64_t columns,
                               bool is_complex, const double* gradients) {
  const std::span parts(matrix, rows * columns * (is_complex ? 2 : 1));
  const double unit = normalize(parts);
  if (!(unit > 0)) return std::fill(parts.begin(), parts.end(), unit);
  if (!is_complex) return pull_back_real_singular_values(matrix, rows, columns, gradients);
  Bidiagonal reduced(matrix, rows, columns);
  const std::int64_t side = std::min(rows, columns);
  pull_back_real_singular_values(reduced.core(), side, side, gradients);
  reduced.expand_into(matrix);
}

}  // namespace ndfold::cpu
