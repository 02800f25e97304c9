#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace ndfold {

enum class DType : std::uint8_t {
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kComplex64,
  kComplex128,
};

enum class DTypeKind : std::uint8_t { kBool, kSigned, kUnsigned, kFloat, kComplex };

struct DTypeInfo {
  std::string_view name;  ///< NumPy's.
  DTypeKind kind;
  int itemsize;
};

/// One row per DType, in the enum's order.
inline constexpr std::array<DTypeInfo, 15> kDTypes{{
    {"bool", DTypeKind::kBool, 1},
    {"int8", DTypeKind::kSigned, 1},
    {"int16", DTypeKind::kSigned, 2},
    {"int32", DTypeKind::kSigned, 4},
    {"int64", DTypeKind::kSigned, 8},
    {"uint8", DTypeKind::kUnsigned, 1},
    {"uint16", DTypeKind::kUnsigned, 2},
    {"uint32", DTypeKind::kUnsigned, 4},
    {"uint64", DTypeKind::kUnsigned, 8},
    {"float16", DTypeKind::kFloat, 2},
    {"bfloat16", DTypeKind::kFloat, 2},
    {"float32", DTypeKind::kFloat, 4},
    {"float64", DTypeKind::kFloat, 8},
    {"complex64", DTypeKind::kComplex, 8},
    {"complex128", DTypeKind::kComplex, 16},
}};

constexpr const DTypeInfo& info(DType dtype) { return kDTypes[static_cast<std::size_t>(dtype)]; }
constexpr std::string_view name(DType dtype) { return info(dtype).name; }
constexpr DTypeKind kind(DType dtype) { return info(dtype).kind; }
constexpr int itemsize(DType dtype) { return info(dtype).itemsize; }
constexpr bool is_floating(DType dtype) { return kind(dtype) == DTypeKind::kFloat; }
constexpr bool is_complex(DType dtype) { return kind(dtype) == DTypeKind::kComplex; }
constexpr bool is_inexact(DType dtype) { return is_floating(dtype) || is_complex(dtype); }
constexpr bool is_integer(DType dtype) { return dtype != DType::kBool && !is_inexact(dtype); }

/// The dtype of a complex dtype's two parts. Any other is its own.
constexpr DType real_dtype(DType dtype) {
  if (dtype == DType::kComplex64) return DType::kFloat32;
  return dtype == DType::kComplex128 ? DType::kFloat64 : dtype;
}

/// The storage of an IEEE 754 binary16 value.
struct Float16 {
  std::uint16_t bits;
};

/// The storage of a bfloat16 value: the upper half of a float32.
struct BFloat16 {
  std::uint16_t bits;
};

/// The storage of a complex value. `std::complex` has the same, and is taken wherever this is.
template <class T>
struct Complex {
  using value_type = T;
  T real;
  T imag;
};

template <class T>
concept ComplexNumber = std::is_floating_point_v<typename T::value_type> &&
                            std::is_trivially_copyable_v<T> &&
                            sizeof(T) == 2 * sizeof(typename T::value_type) &&
                        !requires(T value) {
  value.size();
};

template <class T>
concept Number = std::is_arithmetic_v<T> || ComplexNumber<T>;

/// The DType whose elements are stored as `T`.
template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::kBool;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr int kWider = (sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4);
    constexpr DType kNarrowest = std::is_signed_v<T> ? DType::kInt8 : DType::kUInt8;
    return static_cast<DType>(static_cast<int>(kNarrowest) + kWider);
  } else if constexpr (std::is_same_v<T, Float16>) {
    return DType::kFloat16;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return DType::kBFloat16;
  } else if constexpr (std::is_same_v<T, float>) {
    return DType::kFloat32;
  } else if constexpr (ComplexNumber<T>) {
    return dtype_of<typename T::value_type>() == DType::kFloat32 ? DType::kComplex64
                                                                 : DType::kComplex128;
  } else {
    static_assert(std::is_same_v<T, double>, "ndfold has no dtype for this type");
    return DType::kFloat64;
  }
}

}  // namespace ndfold
