#include "cpu/linalg/reflections.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/float_format.h"

namespace ndfold::cpu::svd {
namespace {

// Halving keeps the error of a tall matrix as small as that of a square one.
double dot_by_halves(const double* a, const double* b, std::int64_t size) {
  constexpr int kStrands = 8;
  if (size > 32 * kStrands) {
    const std::int64_t half = size / 2 & -kStrands;
    return dot_by_halves(a, b, half) + dot_by_halves(a + half, b + half, size - half);
  }
  using Two [[gnu::vector_size(16)]] = double;
  Two sums[kStrands / 2] = {};
  std::int64_t i = 0;
  for (; i + kStrands <= size; i += kStrands) {
    NDFOLD_UNROLL
    for (int j = 0; j < kStrands; j += 2)
      sums[j / 2] += Two{a[i + j], a[i + j + 1]} * Two{b[i + j], b[i + j + 1]};
  }
  double rest = 0;
  for (; i < size; ++i) rest += a[i] * b[i];
  const Two sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  return (sum[0] + sum[1]) + rest;
}

// a^H b.
Parts inner_product(Column a, Column b) {
  const auto dot = [&](const double* x, const double* y) { return dot_by_halves(x, y, a.size); };
  if (a.imag == nullptr) return {dot(a.real, b.real)};
  return {dot(a.real, b.real) + dot(a.imag, b.imag), dot(a.real, b.imag) - dot(a.imag, b.real)};
}

}  // namespace

void add_multiple(Column to, Parts factor, Column x) {
  if (to.imag == nullptr) {
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < to.size; ++i) to.real[i] += factor.real * x.real[i];
    return;
  }
  for (std::int64_t i = 0; i < to.size; ++i) {
    const Parts term{x.real[i], x.imag[i]};
    to.real[i] += factor.real * term.real - factor.imag * term.imag;
    to.imag[i] += factor.real * term.imag + factor.imag * term.real;
  }
}

double find_reflection(Column x) {
  double peak = std::abs(x[0].imag);
  for (std::int64_t i = 1; i < x.size; ++i)
    peak = std::max({peak, std::abs(x[i].real), std::abs(x[i].imag)});
  if (peak == 0) return std::exchange(x.real[0], 0);

  // The squares of a small column would underflow.
  const int exponent = std::max(exponent_of(std::max(peak, std::abs(x.real[0]))), -1022);
  const double lift = power_of_two(-exponent);
  for (std::int64_t i = 0; i < x.size; ++i) x.set(i, {x[i].real * lift, x[i].imag * lift});

  // With this sign nothing cancels in the pivot.
  const double image = -std::copysign(std::sqrt(inner_product(x, x).real), x.real[0]);
  const Parts pivot{x.real[0] - image, x[0].imag};
  if (x.imag == nullptr) {
    for (std::int64_t i = 1; i < x.size; ++i) x.real[i] /= pivot.real;
  } else {
    const double squared = pivot.real * pivot.real + pivot.imag * pivot.imag;
    const Parts inverse{pivot.real / squared, -pivot.imag / squared};
    for (std::int64_t i = 1; i < x.size; ++i) x.set(i, x[i] * inverse);
  }
  x.set(0, {-pivot.real / image, -pivot.imag / image});
  return image * power_of_two(exponent);
}

void reflect(Column x, Parts t, Column v) {
  const Parts factor = -t * (x[0] + inner_product(v.from(1), x.from(1)));
  x.set(0, x[0] + factor);
  add_multiple(x.from(1), factor, v.from(1));
}

}  // namespace ndfold::cpu::svd
