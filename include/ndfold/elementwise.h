#pragma once

/// Elementwise ops, with NumPy 2's broadcasting and promotion. A plain number is weak: `x * 2.5`
/// keeps a floating `x`'s dtype. Results are new row-major tensors.

#include <cstdint>

#include "ndfold/tensor.h"

namespace ndfold {

/// `a + b`. Integers wrap.
Tensor add(const Operand& a, const Operand& b);
/// `a - b`. Integers wrap.
Tensor subtract(const Operand& a, const Operand& b);
/// `a * b`. Integers wrap.
Tensor multiply(const Operand& a, const Operand& b);
/// `a / b`. Integers give float64.
Tensor divide(const Operand& a, const Operand& b);
/// `a // b`. An integer divided by zero is zero.
Tensor floor_divide(const Operand& a, const Operand& b);
/// `a % b`, which has the sign of `b`.
Tensor remainder(const Operand& a, const Operand& b);
/// `a ** b`. Integers refuse negative powers.
Tensor pow(const Operand& a, const Operand& b);
/// The lesser of each pair. NaN propagates, and -0 is less than +0.
Tensor minimum(const Operand& a, const Operand& b);
/// The greater of each pair. NaN propagates, and +0 is greater than -0.
Tensor maximum(const Operand& a, const Operand& b);
Tensor negative(const Operand& x);
/// `+x`, a copy.
Tensor positive(const Operand& x);
/// The magnitude, which for complex input is real.
Tensor abs(const Operand& x);
/// -1, 0, 1 or NaN. For complex input, `x / abs(x)`.
Tensor sign(const Operand& x);
Tensor square(const Operand& x);
/// `1 / x`, truncated for integers.
Tensor reciprocal(const Operand& x);
/// The complex conjugate.
Tensor conj(const Operand& x);
/// The greatest whole number that is at most `x`.
Tensor floor(const Operand& x);
/// The square root, correctly rounded for real input.
Tensor sqrt(const Operand& x);
/// The exponential. Real results are within 1 ulp and alike on every processor.
Tensor exp(const Operand& x);
/// The natural logarithm. Real results are within 1 ulp and alike on every processor.
Tensor log(const Operand& x);

// These refuse complex input. Their results are within 1 ulp and alike on every processor.

/// `exp(x) - 1`.
Tensor expm1(const Operand& x);
/// `log(1 + x)`.
Tensor log1p(const Operand& x);
/// The hyperbolic tangent.
Tensor tanh(const Operand& x);
/// The error function.
Tensor erf(const Operand& x);
/// `1 - erf(x)`.
Tensor erfc(const Operand& x);
/// `1 / (1 + exp(-x))`.
Tensor sigmoid(const Operand& x);
/// `x * sigmoid(x)`.
Tensor silu(const Operand& x);
/// `log(1 + exp(x))`.
Tensor softplus(const Operand& x);

/// What stands for the normal distribution function in `gelu`.
enum class GeluApproximation : std::uint8_t {
  kNone,
  kTanh,  ///< `(1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2`.
};

/// `x` times the probability that a standard normal variable is below `x`.
Tensor gelu(const Operand& x, GeluApproximation approximate = GeluApproximation::kNone);

Tensor bitwise_and(const Operand& a, const Operand& b);
Tensor bitwise_or(const Operand& a, const Operand& b);
Tensor bitwise_xor(const Operand& a, const Operand& b);
Tensor bitwise_invert(const Operand& x);
Tensor bitwise_left_shift(const Operand& a, const Operand& b);
Tensor bitwise_right_shift(const Operand& a, const Operand& b);
Tensor equal(const Operand& a, const Operand& b);
Tensor not_equal(const Operand& a, const Operand& b);
Tensor less(const Operand& a, const Operand& b);
Tensor less_equal(const Operand& a, const Operand& b);
Tensor greater(const Operand& a, const Operand& b);
Tensor greater_equal(const Operand& a, const Operand& b);
/// Whether neither is zero.
Tensor logical_and(const Operand& a, const Operand& b);
/// Whether either is not zero.
Tensor logical_or(const Operand& a, const Operand& b);
/// Whether just one is zero.
Tensor logical_xor(const Operand& a, const Operand& b);
/// Whether `x` is zero.
Tensor logical_not(const Operand& x);
/// Whether `x`, or a part of it, is NaN.
Tensor isnan(const Operand& x);
/// Whether `x`, or a part of it, is infinite.
Tensor isinf(const Operand& x);
/// Whether no part of `x` is infinite or NaN.
Tensor isfinite(const Operand& x);
/// Whether the sign bit is set, as it is for -0.
Tensor signbit(const Operand& x);

/// `minimum(maximum(x, min), max)`.
Tensor clip(const Operand& x, const Operand& min, const Operand& max);
/// `a` where `condition` is not zero, else `b`.
Tensor where(const Operand& condition, const Operand& a, const Operand& b);

/// Casts as `Scalar::cast` does, into new storage.
Tensor astype(const Operand& x, DType dtype);
Tensor copy(const Tensor& x);
/// Broadcasts and casts `value` into the elements of `target`, which it may overlap.
void assign(const Tensor& target, const Operand& value);

inline Tensor operator-(const Tensor& x) { return negative(x); }
inline Tensor operator~(const Tensor& x) { return bitwise_invert(x); }
inline Tensor operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Tensor operator-(const Operand& a, const Operand& b) { return subtract(a, b); }
inline Tensor operator*(const Operand& a, const Operand& b) { return multiply(a, b); }
inline Tensor operator/(const Operand& a, const Operand& b) { return divide(a, b); }
inline Tensor operator%(const Operand& a, const Operand& b) { return remainder(a, b); }
inline Tensor operator&(const Operand& a, const Operand& b) { return bitwise_and(a, b); }
inline Tensor operator|(const Operand& a, const Operand& b) { return bitwise_or(a, b); }
inline Tensor operator^(const Operand& a, const Operand& b) { return bitwise_xor(a, b); }
inline Tensor operator<<(const Operand& a, const Operand& b) { return bitwise_left_shift(a, b); }
inline Tensor operator>>(const Operand& a, const Operand& b) { return bitwise_right_shift(a, b); }
inline Tensor operator==(const Operand& a, const Operand& b) { return equal(a, b); }
inline Tensor operator!=(const Operand& a, const Operand& b) { return not_equal(a, b); }
inline Tensor operator<(const Operand& a, const Operand& b) { return less(a, b); }
inline Tensor operator<=(const Operand& a, const Operand& b) { return less_equal(a, b); }
inline Tensor operator>(const Operand& a, const Operand& b) { return greater(a, b); }
inline Tensor operator>=(const Operand& a, const Operand& b) { return greater_equal(a, b); }

}  // namespace ndfold
