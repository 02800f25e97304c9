#pragma once

// Note [Balls]
// The fast pass carries each quantity as a ball: a centre, and a radius that bounds its distance
// from the exact value (van der Hoeven, "Ball arithmetic", 2009). Operations add the errors that
// they really make, so a radius of zero means that nothing has rounded. That gives both proofs in
// one test: a result is settled when the two ends of its ball round to the same value, and a ball
// of radius zero settles even a tie.
//
// Radii are themselves rounded, and the bounds below drop factors of 1 + O(ku) for k <= 2^10. Each
// such step loses a relative 2^-40 at worst once, or u per operation; fewer than 2^50 operations
// cannot halve a radius, so `round` doubles it.

#include "core/float_format.h"
#include "exact/error_free.h"
#include "exact/lanes.h"

namespace ndfold {

// A result, and the lanes in which it is known to be right.
template <class L, class Value = typename L::F64>
struct Verdict {
  Value value;
  MaskOf<typename L::F64> proven;

  static NDFOLD_INLINE Verdict certain(Value value) {
    return {value, typename L::F64{} == typename L::F64{}};
  }

  // Settles the lanes in `where` as `known`.
  NDFOLD_INLINE Verdict overruled(MaskOf<typename L::F64> where, Value known) const {
    return {where ? known : value, proven | where};
  }
};

// Rounds to the precision of a format narrower than float64, subnormals included, but not to its
// range.
template <class V>
NDFOLD_INLINE V round_to_precision(V x, FloatFormat format) {
  const V binade = reinterpret<V>(bits(x) & bits(splat<V>(kInfinity)));
  // x + splitter stays in splitter's binade, whose last place is the format's last place at x.
  const V splitter = larger(binade, splat<V>(power_of_two(format.min_exponent()))) *
                     (1.5 * power_of_two(53 - format.precision));
  return (x + splitter) - splitter;
}

// A float64 ball, for inputs and results of float32 or narrower. The inputs' range keeps every
// product and radius between 2^-900 and 2^500, so that nothing here underflows or overflows.
template <class L>
struct Ball {
  using V = typename L::F64;

  V centre{};
  V radius{};

  static NDFOLD_INLINE Ball exactly(V value) { return {value, V{}}; }

  NDFOLD_INLINE V estimate() const { return centre; }

  NDFOLD_INLINE Ball operator-() const { return {-centre, radius}; }

  NDFOLD_INLINE Ball operator+(const Ball& other) const {
    const auto sum = two_sum(centre, other.centre);
    return {sum.rounded, radius + other.radius + magnitude(sum.error)};
  }

  // (a + s)(b + t) - ab = at + (b + t)s.
  NDFOLD_INLINE Ball operator*(const Ball& other) const {
    const auto product = two_product<L>(centre, other.centre);
    return {product.rounded, magnitude(centre) * other.radius +
                                 (magnitude(other.centre) + other.radius) * radius +
                                 magnitude(product.error)};
  }

  // x / d - q = (x - qd) / d. The divisor lies in [2^-60, 2^70].
  NDFOLD_INLINE Ball operator/(V divisor) const {
    const V quotient = centre / divisor;
    return {quotient, (radius + magnitude(remainder_of<L>(centre, quotient, divisor))) / divisor};
  }

  // For an exact value x >= 0: |sqrt(x) - s| = |x - s^2| / (sqrt(x) + s) <= |x - s^2| / s.
  NDFOLD_INLINE Ball sqrt() const {
    const V root = L::sqrt(centre);
    const V miss = radius + magnitude(remainder_of<L>(centre, root, root));
    return {root, miss == 0 ? V{} : miss / root};
  }

  // Rounding is monotonic, so whatever lies between two values that round alike rounds as they do.
  // Computing an end moves it by at most u(|centre| + reach), which the last term of `reach`
  // covers.
  // The verdict's value is the centre, which the cast to the result's dtype will round.
  NDFOLD_INLINE Verdict<L> round(FloatFormat format) const {
    if (L::all(radius == 0)) return Verdict<L>::certain(centre);
    const V reach = 2 * radius + 4 * kRoundoff * magnitude(centre);
    const auto alike =
        round_to_precision(centre - reach, format) == round_to_precision(centre + reach, format);
    // Ends of opposite sign may both round to zero, and leave its sign open.
    return {centre, (alike & (reach < magnitude(centre))) | (radius == 0)};
  }

  // The same for its quotient by a whole number n. An exact value x needs no ball for that. A
  // midpoint m of the format has at most 25 bits, so up to n = 2^28 the product nm is a float64.
  // Any other x differs from it by over half a place of m, times n. So the float64 quotient is m
  // only if x / n is, and otherwise stays on the same side of it.
  NDFOLD_INLINE Verdict<L> round_quotient(V n, FloatFormat format) const {
    if (L::all((radius == 0) & (n <= 0x1p28))) return Verdict<L>::certain(centre / n);
    return (*this / n).round(format);
  }
};

}  // namespace ndfold
