#pragma once

#include "exact/ball.h"
#include "exact/error_free.h"

namespace ndfold {

// Covers whatever underflow can lose in one operation or block: under 2^11 steps of 2^-1074 each,
// even after a division by 2^-60. It is a normal number, which processors handle at full speed.
inline constexpr double kUnderflowLoss = 0x1p-1000;

// A ball whose centre is the sum of two float64 values, for float64 inputs or results. See Note
// [Balls]. Overflow turns `low` or `radius` into NaN or infinity, and such a ball proves nothing.
template <class L>
struct WideBall {
  using V = typename L::F64;

  V high{};
  V low{};
  V radius{};

  static NDFOLD_INLINE WideBall exactly(V value) { return {value, V{}, V{}}; }
  static NDFOLD_INLINE WideBall from(const Ball<L>& ball) {
    return {ball.centre, V{}, ball.radius};
  }

  NDFOLD_INLINE V estimate() const { return high + low; }

  NDFOLD_INLINE WideBall operator-() const { return {-high, -low, radius}; }

  // `high` is the plain float64 sum, so it follows IEEE 754 on NaN and infinities.
  NDFOLD_INLINE WideBall operator+(const WideBall& other) const {
    const auto highs = two_sum(high, other.high);
    const auto lows = two_sum(low, other.low);
    const auto rest = two_sum(lows.rounded, highs.error);
    return {highs.rounded, rest.rounded,
            radius + other.radius + magnitude(lows.error) + magnitude(rest.error)};
  }

  NDFOLD_INLINE WideBall operator-(const WideBall& other) const { return *this + -other; }

  // With |low| <= u|high| on both sides and p the product of the highs, the two cross products
  // round by u^2|p| each, their sum by 2u^2|p| and the last sum by 3u^2|p|; the product of the
  // lows, at most u^2|p|, is left out. That makes 8u^2|p|.
  NDFOLD_INLINE WideBall operator*(const WideBall& other) const {
    const WideBall a = normalized();
    const WideBall b = other.normalized();
    const auto product = two_product<L>(a.high, b.high);
    const V size = magnitude(product.rounded);
    const V bound = magnitude(a.high) * b.radius + (magnitude(b.high) + b.radius) * a.radius +
                    8 * kRoundoff * kRoundoff * size + kUnderflowLoss;
    const auto plain = magnitude(a.low) + magnitude(b.low) + a.radius + b.radius == 0;
    const auto is_zero = (magnitude(a.high) + a.radius == 0) | (magnitude(b.high) + b.radius == 0);
    const auto exact = (plain & (size >= kSafelyNormal)) | is_zero;
    return {product.rounded, product.error + (a.high * b.low + a.low * b.high),
            exact ? V{} : bound};
  }

  // Long division in two steps, with exact remainders. The divisor lies in [2^-60, 2^70].
  NDFOLD_INLINE WideBall operator/(V divisor) const {
    const WideBall a = normalized();
    const V first = a.high / divisor;
    const auto rest = two_sum(remainder_of<L>(a.high, first, divisor), a.low);
    const V second = rest.rounded / divisor;
    const V miss = a.radius + magnitude(rest.error) +
                   magnitude(remainder_of<L>(rest.rounded, second, divisor));
    return {first, second,
            miss / divisor + (loss_near(a.high) + loss_near(rest.rounded) + loss_near(miss))};
  }

  // For any q, a / b = q + (a - qb) / b. Two steps of long division choose q, and what they leave
  // bounds the error. The divisor's estimate may stand for it there only if its ball is small:
  // that takes a relative 2^-20 off the bound, once, which the doubling in `round` covers.
  NDFOLD_INLINE WideBall operator/(const WideBall& divisor) const {
    const V guess = divisor.estimate();
    const V first = estimate() / guess;
    const WideBall rest = *this + -(exactly(first) * divisor);
    const V second = rest.estimate() / guess;
    const WideBall left = rest + -(exactly(second) * divisor);
    const V miss = magnitude(left.estimate()) + left.radius;
    const V bound = miss == 0 ? V{} : miss / magnitude(guess) + kUnderflowLoss;
    // Adding zero turns -0 into +0.
    return {first + 0.0, second,
            divisor.radius < 0x1p-20 * magnitude(guess) ? bound : splat<V>(kInfinity)};
  }

  // One Newton step from s = fl(sqrt(high)). The centre is s^2 + t with |t| <= 3u s^2, and
  // sqrt(s^2 + t) = s + t / 2s - e with 0 <= e <= 1.2u^2 s. Rounding t and the quotient adds 3u^2
  // s. The radius r moves the root by at most r / s, as in Ball::sqrt.
  NDFOLD_INLINE WideBall sqrt() const {
    const WideBall a = normalized();
    const V root = L::sqrt(a.high);
    const V rest = remainder_of<L>(a.high, root, root) + a.low;
    const V miss = a.radius + loss_near(a.high);
    const auto exact = magnitude(rest) + miss == 0;
    return {root, exact ? V{} : rest / (2 * root),
            exact ? V{} : miss / root + 5 * kRoundoff * kRoundoff * root};
  }

  // As Ball::round. For float64, the hardware's own sum of `high` and an end of `low` is the
  // rounding.
  NDFOLD_INLINE Verdict<L> round(FloatFormat format) const {
    const WideBall a = normalized();
    if (!format.is_float64()) return Ball<L>{a.high, a.radius + magnitude(a.low)}.round(format);
    const V reach = a.radius == 0 ? V{} : 2 * a.radius + 4 * kRoundoff * magnitude(a.low);
    const V lower = a.high + (a.low - reach);
    const V upper = a.high + (a.low + reach);
    return {a.high, (lower == upper) & (magnitude(upper) < kInfinity)};
  }

  NDFOLD_INLINE Verdict<L> round_quotient(V n, FloatFormat format) const {
    return (*this / n).round(format);
  }

 private:
  // Above this, products and remainders are exact.
  static constexpr double kSafelyNormal = 0x1p-890;

  static NDFOLD_INLINE V loss_near(V x) {
    return ((x != 0) & (magnitude(x) < kSafelyNormal)) ? splat<V>(kUnderflowLoss) : V{};
  }

  NDFOLD_INLINE WideBall normalized() const {
    const auto sum = two_sum(high, low);
    return {sum.rounded, sum.error, radius};
  }
};

}  // namespace ndfold
