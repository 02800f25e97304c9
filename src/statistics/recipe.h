#pragma once

#include <cstdint>

#include "core/float_format.h"
#include "ndfold/dtype.h"
#include "ndfold/skip.h"
#include "statistics/statistic.h"

namespace ndfold {

// As is_floating, without its table, which device code cannot read.
NDFOLD_INLINE constexpr bool is_float(DType dtype) {
  return dtype == DType::kFloat16 || dtype == DType::kBFloat16 || dtype == DType::kFloat32 ||
         dtype == DType::kFloat64;
}

// Such values may change on their way to float64.
NDFOLD_INLINE constexpr bool is_wide_integer(DType dtype) {
  return dtype == DType::kInt64 || dtype == DType::kUInt64;
}

// Everything that a back end needs to know about one result, apart from where the data is.
struct Recipe {
  Statistic statistic = statistics::kSum;
  Skip skip = Skip::kNothing;
  DType input = DType::kFloat64;  // After the caller's cast.
  DType result = DType::kFloat64;
  DType second = DType::kFloat16;  // As `input`, for the second half of a pair.
  std::uint8_t parts = 1;          // How many pairs count as one value: 2 if it is complex.
  bool has_initial = false;
  bool bias = true;  // These two are as in SciPy's skewness and kurtosis.
  bool fisher = true;
  // The initial value as a float64 if the result is floating, else as an int64, wrapped.
  double initial_real = 0;
  std::int64_t initial_integer = 0;
  double ddof = 0;

  NDFOLD_INLINE FloatFormat format() const { return format_of(result); }

  // Reducers give results in this dtype, and the cast to `result` rounds or wraps them.
  NDFOLD_INLINE DType result_lanes() const {
    return is_float(result) ? DType::kFloat64 : DType::kInt64;
  }

  // Whether plain float64 has enough bits to spare for the fast pass.
  NDFOLD_INLINE bool is_narrow() const {
    return !format_of(input).is_float64() && !format_of(second).is_float64() &&
           result != DType::kFloat64;
  }

  NDFOLD_INLINE bool has_wide_integers() const {
    return is_wide_integer(input) || is_wide_integer(second);
  }
};

}  // namespace ndfold
