#pragma once

// The keys of rank_kernels.h, for values that have been widened to 64 bits.

#include <cstdint>

#include "cpu/select/interpolation.h"
#include "cpu/select/rank_kernels.h"
#include "statistics/recipe.h"

namespace ndfold::cpu {

class WideKeys {
 public:
  explicit WideKeys(DType input) : reads_(is_wide_integer(input) ? input : DType::kFloat64) {}

  DType reads() const { return reads_; }

  bool is_missing(std::int64_t word) const {
    return reads_ == DType::kFloat64 && is_nan(reinterpret<double>(word));
  }

  // Turns the bits of a value into its key, and back.
  std::int64_t turned(std::int64_t word) const {
    if (reads_ == DType::kFloat64) return reorder<double>(word);
    return reads_ == DType::kInt64 ? word : reorder<std::uint64_t>(word);
  }

  // The value a `fraction` of the way from one key's to the next one's.
  double between(std::int64_t lower, std::int64_t upper, double fraction) const {
    if (reads_ == DType::kFloat64) return between<double>(lower, upper, fraction);
    return reads_ == DType::kInt64 ? between<std::int64_t>(lower, upper, fraction)
                                   : between<std::uint64_t>(lower, upper, fraction);
  }

 private:
  template <class T>
  static double between(std::int64_t lower, std::int64_t upper, double fraction) {
    const T low = reinterpret<T>(reorder<T>(lower));
    if (fraction == 0) return static_cast<double>(low);
    return interpolate(low, reinterpret<T>(reorder<T>(upper)), fraction);
  }

  DType reads_;
};

}  // namespace ndfold::cpu
