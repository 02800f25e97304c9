// The tile functions that give numbers.

#include "cpu/kernels/entries.h"
#include "cpu/kernels/simd/vector_lanes.h"
#include "cpu/tiles/loops.h"
#include "exact/exp_log.h"

namespace ndfold::cpu::NDFOLD_ISA {
namespace {

template <class F, class T>
void vector_loop(const std::byte* from, const std::byte* /*b*/, const std::byte* /*c*/,
                 std::byte* to, std::int64_t count) {
  const std::int64_t bytes = count * sizeof(T);
  std::int64_t done = 0;
  for (; done + kVectorBytes <= bytes; done += kVectorBytes) {
    store_bytes(to + done, F{}(load_bytes<Vector<T>>(from + done)));
  }
  if (done == bytes) return;
  const Vector<T> last = F{}(load_partial<T, T>(from + done, count % kLanes<T>, nullptr));
  __builtin_memcpy(to + done, &last, bytes - done);
}

template <class F>
TileFunction vector_loop_of(DType dtype, F /*function*/) {
  if (dtype == DType::kFloat32) return vector_loop<F, float>;
  return dtype == DType::kFloat64 ? vector_loop<F, double> : nullptr;
}

template <class T>
NDFOLD_INLINE T product(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return 1U * a * b;  // As int, two 16-bit factors could overflow.
  } else {
    return a * b;
  }
}

// NaN wins, and -0 is less than +0, as in `min` and `max`.
template <bool kLeast, class T>
NDFOLD_INLINE T extreme(T a, T b) {
  const T winner = is_nan(a) || (kLeast ? a <= b : b <= a) ? a : b;
  if constexpr (std::is_floating_point_v<T>) {
    return a == b ? reinterpret<T>(kLeast ? bits(a) | bits(b) : bits(a) & bits(b)) : winner;
  } else {
    return winner;
  }
}

template <class T>
NDFOLD_INLINE T absolute(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return magnitude(x);
  } else {
    return x < 0 ? 0 - static_cast<std::make_unsigned_t<T>>(x) : x;
  }
}

template <class T>
NDFOLD_INLINE T sign(T x) {
  return is_nan(x) ? x : static_cast<T>((T{0} < x) - (x < T{0}));
}

NDFOLD_INLINE float round_down(float x) { return __builtin_floorf(x); }
NDFOLD_INLINE double round_down(double x) { return __builtin_floor(x); }
NDFOLD_INLINE float root(float x) { return __builtin_sqrtf(x); }
NDFOLD_INLINE double root(double x) { return __builtin_sqrt(x); }

// Where the result is a float32, |y log x| < 104, so its float64 errors of 2^-51 of that move the
// result by under 2^-44 before the one rounding.
void float32_power(const std::byte* bases, const std::byte* exponents, const std::byte* /*c*/,
                   std::byte* result, std::int64_t count) {
  using F64 = Vector<double>;
  for (std::int64_t i = 0; i < count; i += kLanes<double>) {
    const std::int64_t lanes = smaller<std::int64_t>(kLanes<double>, count - i);
    const auto widen = [&](const std::byte* floats) {
      const std::byte* end = floats + count * sizeof(float);
      return VectorLanes::to_f64(load_partial<float, float>(floats + i * sizeof(float), lanes, end),
                                 0);
    };
    const F64 x = widen(bases);
    const F64 y = widen(exponents);
    const auto is_whole = [](F64 value) {
      const F64 size = smaller(magnitude(value), splat<F64>(0x1p24));
      return (size + 0x1p52) - 0x1p52 == size;
    };
    F64 power = exponential(y * logarithm(magnitude(x)));
    power = ((y == 0) | (x == 1) | ((x == -1) & ~is_nan(y))) ? splat<F64>(1.0) : power;
    power = ((bits(x) < 0) & is_whole(y) & ~is_whole(y / 2)) ? -power : power;
    power = ((x < 0) & (x > -kInfinity) & ~is_whole(y)) ? splat<F64>(kNan) : power;
    const auto narrow = __builtin_convertvector(power, Vector<float, kLanes<double>>);
    if (lanes == kLanes<double>) {
      store_bytes(result + i * sizeof(float), narrow);
    } else {
      __builtin_memcpy(result + i * sizeof(float), &narrow, lanes * sizeof(float));
    }
  }
}

}  // namespace

TileFunction arithmetic_function(Function function, DType dtype) {
  constexpr unsigned kWrapping = kWords | kInexact;
  constexpr unsigned kOrdered = kBools | kIntegers | kFloats;
  switch (function) {
    case Function::kAdd:
      return loop_of<kWrapping>(dtype, [](auto a, auto b) { return a + b; });
    case Function::kSubtract:
      return loop_of<kWrapping>(dtype, [](auto a, auto b) { return a - b; });
    case Function::kMultiply:
      return loop_of<kWords | kFloats>(dtype, [](auto a, auto b) { return product(a, b); });
    case Function::kDivide:
      return loop_of<kFloats>(dtype, [](auto a, auto b) { return a / b; });
    case Function::kPow:
      return dtype == DType::kFloat32 ? float32_power : nullptr;
    case Function::kMinimum:
      return loop_of<kOrdered>(dtype, [](auto a, auto b) { return extreme<true>(a, b); });
    case Function::kMaximum:
      return loop_of<kOrdered>(dtype, [](auto a, auto b) { return extreme<false>(a, b); });
    case Function::kNegative:
      return loop_of<kWrapping>(dtype, [](auto x) { return -x; });
    case Function::kConjugate:
      return loop_of<kComplexes>(dtype, []<class Z>(Z z) { return Z{z.real, -z.imag}; });
    case Function::kAbs:
      return loop_of<kSigned | kFloats>(dtype, [](auto x) { return absolute(x); });
    case Function::kSign:
      return loop_of<kIntegers | kFloats>(dtype, [](auto x) { return sign(x); });
    case Function::kFloor:
      return loop_of<kFloats>(dtype, [](auto x) { return round_down(x); });
    case Function::kSqrt:
      return loop_of<kFloats>(dtype, [](auto x) { return root(x); });
    case Function::kExp:
      return vector_loop_of(dtype, [](auto x) { return exponential(x); });
    case Function::kLog:
      return vector_loop_of(dtype, [](auto x) { return logarithm(x); });
    default:
      return special_function(function, dtype);
  }
}

}  // namespace ndfold::cpu::NDFOLD_ISA
