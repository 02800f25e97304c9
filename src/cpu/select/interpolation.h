#pragma once

// Where a quantile lies among sorted values, and the value there.

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/float_format.h"
#include "exact/error_free.h"
#include "ndfold/attributes.h"

namespace ndfold::cpu {

// A `fraction` of the way from the value of this rank to the next.
struct Place {
  std::int64_t rank;
  double fraction;
};

// NumPy multiplies in q's own dtype, and that rounding decides which elements are picked. A dtype
// too narrow to count the values is not followed.
inline Place place_of(double q, DType q_dtype, std::int64_t count, QuantileMethod method) {
  const std::int64_t last = count - 1;
  const bool by_share = method == QuantileMethod::kInvertedCdf;
  const std::int64_t steps = by_share ? count : last;
  double position = static_cast<double>(steps) * q;
  const FloatFormat format = format_of(q_dtype);
  if (!format.is_float64() && steps <= std::int64_t{1} << format.precision) {
    position = Scalar(position).cast(q_dtype).as<double>();
  }
  if (by_share) position = larger(std::ceil(position) - 1, 0.0);
  if (position >= static_cast<double>(last)) return {last, 0};
  const auto rank = static_cast<std::int64_t>(position);
  const double fraction = position - static_cast<double>(rank);
  switch (method) {
    case QuantileMethod::kLower:
      return {rank, 0};
    case QuantileMethod::kHigher:
      return {fraction > 0 ? rank + 1 : rank, 0};
    case QuantileMethod::kNearest:
      return {fraction > 0.5 || (fraction == 0.5 && rank % 2 != 0) ? rank + 1 : rank, 0};
    case QuantileMethod::kMidpoint:
      return {rank, fraction > 0 ? 0.5 : 0};
    default:
      return {rank, fraction};
  }
}

// start + t * gap, from exact pairs. Only the terms of first order in u = 2^-53 round before the
// last addition, so that one is given a value within 2^-101 max(|start|, |start + gap|).
inline double advance(Split<double> start, Split<double> gap, double t) {
  const auto step = two_product<ScalarLanes>(gap.rounded, t);
  const auto sum = two_sum(start.rounded, step.rounded);
  return sum.rounded + ((sum.error + start.error) + (step.error + gap.error * t));
}

// The value a fraction t in (0, 1) of the way from a up to b.
template <class T>
double interpolate(T a, T b, double t) {
  if (a == b) return static_cast<double>(a);
  if constexpr (std::is_integral_v<T>) {
    const auto as_pair = [](auto whole) {
      const auto low = whole & 0x7ff;
      return two_sum(static_cast<double>(whole - low), static_cast<double>(low));
    };
    const std::uint64_t gap = static_cast<std::uint64_t>(b) - static_cast<std::uint64_t>(a);
    return advance(as_pair(a), as_pair(gap), t);
  } else {
    const double low = a;
    const double high = b;
    if (std::isinf(low)) return std::isinf(high) ? kNan : low;
    if (std::isinf(high)) return high;
    // Values this large may be more than the largest float64 apart.
    const double scale = larger(-low, high) > 0x1p1021 ? 0.25 : 1;
    return advance({low * scale, 0}, two_sum(high * scale, -low * scale), t) / scale;
  }
}

}  // namespace ndfold::cpu
