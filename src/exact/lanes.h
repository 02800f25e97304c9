#pragma once

// Note [Lanes]
// The fast pass is written once, over a policy L that says what a register is: one value
// (ScalarLanes, on the GPU) or a SIMD vector (cpu/kernels/simd/vector_lanes.h). A comparison gives
// a mask, masks combine with & and |, and `mask ? a : b` selects lane by lane. A register of 32-bit
// elements widens into L::kParts<T> registers of 64-bit ones.

#include <cstdint>
#include <type_traits>

#include "core/float_format.h"
#include "core/portable.h"

namespace ndfold {

// The unit roundoff u of float64: rounding to nearest moves x by at most u|x|, if x is normal.
inline constexpr double kRoundoff = 0x1p-53;

template <class T>
using IntegerOfSize = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

template <class V>
struct BitsType {
  using Type = IntegerOfSize<V>;
};

#ifndef __CUDACC__
template <class V>
requires(!std::is_arithmetic_v<V>) struct BitsType<V> {
  using Type [[gnu::vector_size(sizeof(V))]] = IntegerOfSize<decltype(V{}[0])>;
};
#endif

// Signed integers as wide as V's lanes.
template <class V>
using BitsOf = typename BitsType<V>::Type;

template <class V>
using MaskOf = decltype((V{} < V{}) & (V{} < V{}));

template <class V, class T>
NDFOLD_INLINE V splat(T value) {
  return value - V{};  // Unlike a sum, this keeps the sign of zero.
}

template <class V>
NDFOLD_INLINE BitsOf<V> bits(V value) {
  return reinterpret<BitsOf<V>>(value);
}

template <class V>
NDFOLD_INLINE BitsOf<V> sign_bit() {
  return bits<V>(-V{});
}

template <class V>
NDFOLD_INLINE V magnitude(V value) {
  return reinterpret<V>(bits(value) & ~sign_bit<V>());
}

NDFOLD_INLINE double magnitude(double value) { return __builtin_fabs(value); }
NDFOLD_INLINE float magnitude(float value) { return __builtin_fabsf(value); }

template <class T>
NDFOLD_INLINE T largest_finite() {
  return reinterpret<T>(bits(static_cast<T>(kInfinity)) - 1);
}

struct ScalarLanes {
  template <class T>
  using Of = T;
  using F64 = double;
  using I64 = std::int64_t;

  template <class T>
  static constexpr int kParts = 1;

  template <class T>
  static NDFOLD_INLINE F64 to_f64(T x, int /*part*/) {
    return static_cast<F64>(x);
  }
  template <class T>
  static NDFOLD_INLINE I64 to_i64(T x, int /*part*/) {
    return x;
  }

  // `larger` and `smaller`, as one instruction where there is one.
  template <class T>
  static NDFOLD_INLINE T max(T a, T b) {
    return larger(a, b);
  }
  template <class T>
  static NDFOLD_INLINE T min(T a, T b) {
    return smaller(a, b);
  }

#ifdef __CUDA_ARCH__
  // These differ only on zeros of opposite sign, and if `b` is NaN. No caller minds.
  static NDFOLD_INLINE float max(float a, float b) { return fmaxf(a, b); }
  static NDFOLD_INLINE float min(float a, float b) { return fminf(a, b); }
#endif

  // a + b, on the units that multiply where those are others, to leave the adders free.
  static NDFOLD_INLINE F64 add_aside(F64 a, F64 b) { return a + b; }
  // a * b + c, rounded once or twice.
  static NDFOLD_INLINE F64 multiply_add(F64 a, F64 b, F64 c) { return __builtin_fma(a, b, c); }
  // a * b - product, exactly, where product = fl(a * b) and nothing underflows.
  static NDFOLD_INLINE F64 product_error(F64 a, F64 b, F64 product) {
    return __builtin_fma(a, b, -product);
  }
  static NDFOLD_INLINE F64 sqrt(F64 x) { return __builtin_sqrt(x); }
  static NDFOLD_INLINE bool all(bool mask) { return mask; }
};

}  // namespace ndfold
