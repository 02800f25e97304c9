#pragma once

// Roots of any order, in pairs of float64. Below, u = 2^-53.

#include <cmath>

#include "exact/exp_log.h"

namespace ndfold {

// Two float64 that stand for their sum. Each operation is within 2^-102 of its operands' size.
struct DoubleDouble {
  double high;
  double low = 0;

  static DoubleDouble sum_of(double a, double b) {
    const auto [rounded, error] = two_sum(a, b);
    return {rounded, error};
  }

  DoubleDouble operator+(DoubleDouble other) const {
    const auto [sum, error] = two_sum(high, other.high);
    return sum_of(sum, error + (low + other.low));
  }
  DoubleDouble operator-(DoubleDouble other) const {
    return *this + DoubleDouble{-other.high, -other.low};
  }
  DoubleDouble operator*(DoubleDouble other) const {
    const auto [product, error] = two_product<ScalarLanes>(high, other.high);
    return sum_of(product, error + (high * other.low + low * other.high));
  }
  DoubleDouble operator/(DoubleDouble other) const {
    const double quotient = high / other.high;
    return sum_of(quotient, (*this - other * DoubleDouble{quotient}).high / other.high);
  }
};

inline constexpr DoubleDouble kLn2{0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};

// The log of a normal x > 0, within 2^-73 of itself. With x = 2^k (1 + f), s = f / (2 + f) and z =
// s^2 < 2^-5.08, it is k ln 2 + s (2 + 2z/3 + 2z^2/5 + ...). The terms from z^4 on are 2^-23.4 of
// that series, and float64 has them within 4u. Those left out are 2^-81.
inline DoubleDouble precise_logarithm(double x) {
  const auto [k, f] = factored(x);
  const DoubleDouble s = DoubleDouble{f} / DoubleDouble::sum_of(2, f);
  const DoubleDouble z = s * s;
  // The series is taken 105 times, which makes its first four coefficients whole.
  DoubleDouble series{105 * atanh_series<4, 14>(z.high)};
  for (const double coefficient : {30, 42, 70, 210})
    series = series * z + DoubleDouble{coefficient};
  return kLn2 * DoubleDouble{k} + s * series / DoubleDouble{105};
}

// scale x^(1/order), for a finite scale > 0 and an x that is not subnormal. It is within 2^-61 of
// itself before the last rounding.
//
// The root is exp(t), where t = log(x) / order is below 1500 in magnitude wherever the result is in
// range, and so within 2^-62. With t = k ln 2 + r, an estimate e of exp(r) lacks the factor
// exp(r - log e), and r - log e is so small that its square does not count.
inline double scaled_root(double x, double order, double scale) {
  const bool is_ordinary = x > 0 && x < kInfinity;
  const DoubleDouble log = precise_logarithm(is_ordinary ? x : 1);
  if (!is_ordinary || !(std::abs(log.high / order) < 1500)) return scale * std::pow(x, 1 / order);

  const DoubleDouble t = log / DoubleDouble{order};
  const double k = std::round(t.high / kLn2.high);
  const DoubleDouble r = t - kLn2 * DoubleDouble{k};
  const double estimate = exponential(r.high);
  const DoubleDouble root{estimate, estimate * (r - precise_logarithm(estimate)).high};
  int exponent = 0;
  const DoubleDouble fraction{std::frexp(scale, &exponent)};
  return std::ldexp((root * fraction).high, static_cast<int>(k) + exponent);
}

}  // namespace ndfold
