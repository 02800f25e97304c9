#pragma once

// Casts between element types. Floats round once, to nearest. Integers wrap. Float-to-integer casts
// truncate and saturate, and NaN becomes 0. A real type drops the imaginary part.

#include <cstdint>
#include <type_traits>

#include "core/complex.h"
#include "core/float_format.h"
#include "core/portable.h"
#include "ndfold/dtype.h"

namespace ndfold {

// A bool as arrays store it: any byte but 0 is true, which C++'s bool does not allow.
struct StoredBool {
  std::uint8_t bits;
};

template <class T>
inline constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

// Calls `visitor` with a value of the type that stores `dtype`, which must be real.
template <class Visitor>
NDFOLD_INLINE auto visit_dtype(DType dtype, Visitor&& visitor) {
  // clang-format off
  switch (dtype) {
    case DType::kBool: return visitor(StoredBool{});
    case DType::kInt8: return visitor(std::int8_t{});
    case DType::kInt16: return visitor(std::int16_t{});
    case DType::kInt32: return visitor(std::int32_t{});
    case DType::kInt64: return visitor(std::int64_t{});
    case DType::kUInt8: return visitor(std::uint8_t{});
    case DType::kUInt16: return visitor(std::uint16_t{});
    case DType::kUInt32: return visitor(std::uint32_t{});
    case DType::kUInt64: return visitor(std::uint64_t{});
    case DType::kFloat16: return visitor(Float16{});
    case DType::kBFloat16: return visitor(BFloat16{});
    case DType::kFloat32: return visitor(float{});
    default: return visitor(double{});
  }
  // clang-format on
}

template <class Visitor>
NDFOLD_INLINE auto visit_any_dtype(DType dtype, Visitor&& visitor) {
  if (dtype == DType::kComplex64) return visitor(Complex<float>{});
  if (dtype == DType::kComplex128) return visitor(Complex<double>{});
  return visit_dtype(dtype, visitor);
}

template <class T>
inline constexpr DType kStoredDType = dtype_of<T>();
template <>
inline constexpr DType kStoredDType<StoredBool> = DType::kBool;

// The value of a stored element, in a type that has arithmetic.
template <class T>
NDFOLD_INLINE T decode(T value) {
  return value;
}

NDFOLD_INLINE std::uint8_t decode(StoredBool value) { return value.bits != 0 ? 1 : 0; }

NDFOLD_INLINE float decode(BFloat16 value) {
  return reinterpret<float>(static_cast<std::uint32_t>(value.bits) << 16);
}

NDFOLD_INLINE float decode(Float16 value) {
#ifdef __CUDA_ARCH__
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
#else
  const std::int32_t code = value.bits & 0x7fff;
  const std::int32_t rebias = code >= 0x7c00 ? 255 - 31 : 127 - 15;
  const std::int32_t normal = (code << 13) + (rebias << 23);
  const auto subnormal = reinterpret<std::int32_t>(static_cast<float>(code) * 0x1p-24F);
  const auto sign = static_cast<std::int32_t>((value.bits & 0x8000U) << 16);
  return reinterpret<float>((code < 0x400 ? subnormal : normal) | sign);
#endif
}

// `value` as a float64 that rounds to any narrower format as `value` itself does.
template <class T>
NDFOLD_INLINE double to_float64_rounding_to_odd(T value) {
  if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
    constexpr T kLowBits = 0x7ff;
    const auto nearest = static_cast<double>(value);
    const T sticky = (value & kLowBits) != 0 ? kLowBits + 1 : 0;
    return exponent_of(nearest) < 53 ? nearest : static_cast<double>((value & ~kLowBits) | sticky);
  } else {
    return static_cast<double>(value);
  }
}

template <class Half>
NDFOLD_INLINE Half to_half(double value) {
  constexpr FloatFormat kFormat = format_of(kStoredDType<Half>);
  constexpr std::int64_t kNanCode = kFormat.infinity_code() | (1 << (kFormat.precision - 2));
  const std::int64_t code = is_nan(value) ? kNanCode : kFormat.nearest_code(__builtin_fabs(value));
  return {static_cast<std::uint16_t>(code | (reinterpret<std::int64_t>(value) < 0 ? 0x8000 : 0))};
}

// As to_half, in fewer steps: the two formats differ only in their length.
NDFOLD_INLINE BFloat16 to_bfloat16(float value) {
  const auto code = reinterpret<std::uint32_t>(value);
  const std::uint32_t nearest = code + 0x7fff + ((code >> 16) & 1);
  return {static_cast<std::uint16_t>((is_nan(value) ? (code & 0x80000000) | 0x7fc00000 : nearest) >>
                                     16)};
}

template <class Integer, class Float>
NDFOLD_INLINE Integer saturate(Float value) {
  constexpr int kValueBits = 8 * sizeof(Integer) - (std::is_signed_v<Integer> ? 1 : 0);
  constexpr auto kHighest = static_cast<Integer>(~std::uint64_t{0} >> (64 - kValueBits));
  constexpr auto kLowest = static_cast<Integer>(~kHighest);
  constexpr Float kTooHigh = 2 * static_cast<Float>(std::uint64_t{1} << (kValueBits - 1));
  if (value >= kTooHigh) return kHighest;
  if (value <= static_cast<Float>(kLowest)) return kLowest;
  return is_nan(value) ? 0 : static_cast<Integer>(value);
}

template <class To, class From>
NDFOLD_INLINE To cast(From stored) {
  const auto value = decode(stored);
  if constexpr (std::is_same_v<To, StoredBool>) {
    return {static_cast<std::uint8_t>(value != decltype(value){})};
  } else if constexpr (std::is_same_v<To, From>) {
    return stored;
  } else if constexpr (kIsComplex<To>) {
    using Part = typename To::value_type;
    if constexpr (kIsComplex<From>) {
      return {cast<Part>(value.real), cast<Part>(value.imag)};
    } else {
      return {cast<Part>(stored), 0};
    }
  } else if constexpr (kIsComplex<From>) {
    return cast<To>(value.real);
  } else if constexpr (std::is_same_v<To, BFloat16> && std::is_same_v<From, float>) {
    return to_bfloat16(value);
  } else if constexpr (kIsHalf<To>) {
    return to_half<To>(to_float64_rounding_to_odd(value));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<decltype(value)>) {
    return saturate<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

template <class T>
using UnsignedOfSize =
    std::conditional_t<(sizeof(T) > 2),
                       std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>,
                       std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint8_t>>;

// An element of any real dtype, in the low bits.
using ElementBits = std::uint64_t;

template <class T>
NDFOLD_INLINE T from_element_bits(ElementBits bits) {
  return reinterpret<T>(static_cast<UnsignedOfSize<T>>(bits));
}

template <class Widest>
NDFOLD_SHARED ElementBits cast_to_bits(Widest value, DType to) {
  return visit_dtype(to, [&]<class To>(To) -> ElementBits {
    return reinterpret<UnsignedOfSize<To>>(cast<To>(value));
  });
}

// A cast between dtypes that are known only at run time. Widening first changes no value, and needs
// 13 + 3 * 13 casts in place of 13 * 13.
NDFOLD_SHARED ElementBits cast_bits(ElementBits bits, DType from, DType to) {
  if (from == DType::kUInt64) return cast_to_bits(bits, to);
  double real = 0;
  std::int64_t integer = 0;
  const bool is_real = visit_dtype(from, [&]<class From>(From) {
    const auto value = decode(from_element_bits<From>(bits));
    if constexpr (std::is_floating_point_v<decltype(value)>) {
      real = is_nan(value) ? kNan : value;  // A GPU gives the NaN of a half its own payload.
    } else {
      integer = static_cast<std::int64_t>(+value);
    }
    return std::is_floating_point_v<decltype(value)>;
  });
  return is_real ? cast_to_bits(real, to) : cast_to_bits(integer, to);
}

}  // namespace ndfold
