#pragma once

#include <cstdint>

#include "exact/dyadic.h"

namespace ndfold {

// A Kulisch accumulator: a fixed-point sum wide enough that adding never rounds (Kulisch, "Computer
// Arithmetic and Validity"). Limb i counts units of 2^(32 (kLowestPlace + i)). Terms arrive as
// 32-bit digits, so a 64-bit limb takes 2^30 of them before its carry must move on.
template <int kLowestPlace, int kHighestPlace>
class WideAccumulator {
 public:
  static constexpr int kFirstPlace = kLowestPlace;
  static constexpr int kLimbs = kHighestPlace - kLowestPlace + 1;
  static constexpr std::int64_t kTermsBetweenCarries = std::int64_t{1} << 29;

  // Calls add_to_limb(index, amount) for each piece of `term`. For callers that add atomically.
  template <class AddToLimb>
  static NDFOLD_SHARED void scatter(const Term& term, AddToLimb&& add_to_limb) {
    const std::int64_t sign = term.negative ? -1 : 1;
    NDFOLD_UNROLL
    for (int i = 0; i < 3; ++i) add_to_limb(term.place() - kLowestPlace + i, sign * term.digit(i));
  }

  NDFOLD_SHARED void add(const Term& term) {
    scatter(term, [&](int limb, std::int64_t amount) { limbs_[limb] += amount; });
    count_terms(1);
  }

  // Adds the terms that `produce(add)` gives, of which there are at most `count`, itself at most
  // kTermsBetweenCarries. Counting them one by one would chain each to the last through memory.
  template <class Produce>
  NDFOLD_SHARED void add_many(std::int64_t count, Produce&& produce) {
    produce([&](const Term& term) {
      scatter(term, [&](int limb, std::int64_t amount) { limbs_[limb] += amount; });
    });
    count_terms(count);
  }

  // For callers that add to them directly. Each must stay below 2^62.
  NDFOLD_SHARED std::int64_t* limbs() { return limbs_; }

  // Leaves each limb but the highest in [0, 2^32).
  NDFOLD_SHARED void carry() {
    for (int i = 0; i + 1 < kLimbs; ++i) {
      limbs_[i + 1] += limbs_[i] >> kDigitBits;
      limbs_[i] &= 0xffffffff;
    }
    terms_ = 0;
  }

  NDFOLD_SHARED bool is_negative() const { return is_negative(used_limbs()); }

  // Sets `result` to the magnitude of the sum.
  template <class Number>
  NDFOLD_SHARED Number& magnitude(Number& result) const {
    const Used used = used_limbs();
    const std::int64_t sign = is_negative(used) ? -1 : 1;
    result.start_at(kLowestPlace + used.begin);
    std::int64_t carry = 0;
    for (int i = used.begin; i < used.end; ++i) {
      carry += sign * limbs_[i];
      result.append(static_cast<std::uint32_t>(carry));
      carry >>= kDigitBits;
    }
    result.append(static_cast<std::uint32_t>(carry));
    return result.trim();
  }

 private:
  struct Used {
    int begin = 0;
    int end = kLimbs;
  };

  // Most limbs are zero, and are passed over four at a time.
  NDFOLD_SHARED Used used_limbs() const {
    const auto four_zeros = [&](int i) {
      return (limbs_[i] | limbs_[i + 1] | limbs_[i + 2] | limbs_[i + 3]) == 0;
    };
    Used used;
    while (used.end >= 4 && four_zeros(used.end - 4)) used.end -= 4;
    while (used.begin + 4 <= used.end && four_zeros(used.begin)) used.begin += 4;
    return used;
  }

  NDFOLD_SHARED bool is_negative(Used used) const {
    std::int64_t carry = 0;
    for (int i = used.begin; i < used.end; ++i) carry = (carry + limbs_[i]) >> kDigitBits;
    return carry < 0;
  }

  NDFOLD_SHARED void count_terms(std::int64_t added) {
    terms_ += added;
    if (terms_ >= kTermsBetweenCarries) carry();
  }

  std::int64_t limbs_[kLimbs] = {};
  std::int64_t terms_ = 0;
};

// 2^63 float64 values span 2^-1074 to 2^1087, and their squares 2^-2148 to 2^2111.
using WideSumAccumulator = WideAccumulator<-34, 34>;
using WideSquareAccumulator = WideAccumulator<-68, 66>;
// Their fourth powers span 2^-4296 to 2^4159.
using WidePowerAccumulator = WideAccumulator<-135, 131>;

}  // namespace ndfold
