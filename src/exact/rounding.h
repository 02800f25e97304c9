#pragma once

// Rounds exact ratios and their square roots once. An estimate is moved, one code at a time, until
// exact comparisons put the true value between its two midpoints; no division or root is trusted.

#include <cmath>
#include <cstdint>

#include "core/float_format.h"
#include "exact/dyadic.h"

namespace ndfold {

// The value of a code. Infinity's code gives 2^(max_exponent + 1), which is where IEEE 754 places
// it for rounding.
NDFOLD_SHARED Term term_of_code(std::int64_t code, FloatFormat format) {
  const int fraction_bits = format.precision - 1;
  const std::int64_t binade = larger<std::int64_t>(code >> fraction_bits, 1) - 1;
  return {static_cast<std::uint64_t>(code - (binade << fraction_bits)),
          static_cast<int>(binade) + format.min_exponent() - fraction_bits};
}

// numerator / denominator, or its square root, with a positive denominator.
template <class Number>
struct BasicRatio {
  Number numerator;
  Number denominator;
  bool root = false;
  Number spare[3];  // Working space, also for whoever sets the ratio up.

  // The nearest value of `format`, ties to even.
  NDFOLD_SHARED double round(FloatFormat format) {
    if (numerator.is_zero()) return 0;
    const std::int64_t first_guess = format.nearest_code(estimate());
    std::int64_t code = first_guess;
    while (code < format.infinity_code() && rounds_above(code, format)) ++code;
    if (code == first_guess) {
      while (code > 0 && !rounds_above(code - 1, format)) --code;
    }
    if (code == format.infinity_code()) return kInfinity;
    const Term value = term_of_code(code, format);
    return std::ldexp(static_cast<double>(value.significand), value.exponent);
  }

 private:
  NDFOLD_SHARED double estimate() const {
    const double fraction = numerator.leading_fraction() / denominator.leading_fraction();
    const int exponent = kDigitBits * (numerator.top() - denominator.top());
    return root ? std::ldexp(std::sqrt(fraction), exponent / 2) : std::ldexp(fraction, exponent);
  }

  // Whether the value rounds to something above `code`.
  NDFOLD_SHARED bool rounds_above(std::int64_t code, FloatFormat format) {
    const Term value = term_of_code(code, format);
    const Number& midpoint = spare[0].set({2 * value.significand + 1, value.exponent - 1});
    const Number& scaled = spare[1].set_product(midpoint, denominator);
    const int side = compare(numerator, root ? spare[2].set_product(scaled, midpoint) : scaled);
    return side > 0 || (side == 0 && code % 2 != 0);
  }
};

using ExactRatio = BasicRatio<Dyadic>;

// floor(dividend / divisor), for an integer dividend below 2^128 and a quotient below 2^64.
NDFOLD_SHARED std::uint64_t truncated_quotient(const Dyadic& dividend, std::uint64_t divisor) {
  unsigned __int128 value = 0;
  for (int place = 3; place >= 0; --place) value = (value << kDigitBits) | dividend.at(place);
  return static_cast<std::uint64_t>(value / divisor);
}

}  // namespace ndfold
