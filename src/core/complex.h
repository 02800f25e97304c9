#pragma once

// Complex arithmetic and order, with NumPy's results at zeros, infinities and NaN.

#include "core/portable.h"
#include "ndfold/dtype.h"

namespace ndfold {

template <class T>
inline constexpr bool kIsComplex = false;
template <class T>
inline constexpr bool kIsComplex<Complex<T>> = true;

template <class T>
NDFOLD_INLINE Complex<T> operator-(Complex<T> z) {
  return {-z.real, -z.imag};
}

template <class T>
NDFOLD_INLINE Complex<T> operator+(Complex<T> a, Complex<T> b) {
  return {a.real + b.real, a.imag + b.imag};
}

template <class T>
NDFOLD_INLINE Complex<T> operator-(Complex<T> a, Complex<T> b) {
  return {a.real - b.real, a.imag - b.imag};
}

template <class T>
NDFOLD_INLINE Complex<T> operator*(Complex<T> a, Complex<T> b) {
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}

// Smith's division: scaling by the divisor's larger part spares its square.
template <class T>
NDFOLD_INLINE Complex<T> operator/(Complex<T> a, Complex<T> b) {
  if (b.real == 0 && b.imag == 0) return {a.real / T{0}, a.imag / T{0}};
  if (larger(b.real, -b.real) >= larger(b.imag, -b.imag)) {
    const T ratio = b.imag / b.real;
    const T scale = b.real + b.imag * ratio;
    return {(a.real + a.imag * ratio) / scale, (a.imag - a.real * ratio) / scale};
  }
  const T ratio = b.real / b.imag;
  const T scale = b.imag + b.real * ratio;
  return {(a.real * ratio + a.imag) / scale, (a.imag * ratio - a.real) / scale};
}

template <class T>
NDFOLD_INLINE bool operator==(Complex<T> a, Complex<T> b) {
  return a.real == b.real && a.imag == b.imag;
}

// By real parts, then imaginary ones. A value with a NaN is in no order.
template <class T>
NDFOLD_INLINE bool operator<(Complex<T> a, Complex<T> b) {
  return a.real == b.real ? a.imag < b.imag : a.real < b.real && !is_nan(a) && !is_nan(b);
}

template <class T>
NDFOLD_INLINE bool operator<=(Complex<T> a, Complex<T> b) {
  return a < b || a == b;
}

}  // namespace ndfold
