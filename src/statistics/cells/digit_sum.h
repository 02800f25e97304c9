#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "exact/wide_accumulator.h"

namespace ndfold::cells {

// A wide accumulator that holds only the places in use: limb i counts units of 2^(32 (place + i)).
class DigitSum {
 public:
  DigitSum() = default;
  // Each limb is below 2^32 in magnitude.
  DigitSum(int place, std::vector<std::int64_t> limbs) : place_(place), limbs_(std::move(limbs)) {}

  void add(const Term& term) {
    if (term.significand == 0) return;
    const std::int64_t sign = 1 - 2 * std::int64_t{term.negative};
    std::int64_t* const limb = reach(term.place(), term.place() + 3);
    NDFOLD_UNROLL
    for (int i = 0; i < 3; ++i) limb[i] += sign * term.digit(i);
    count_terms(1);
  }
  void merge(const DigitSum& other) { add_limbs(other.place_, other.limbs_, other.terms_ + 1); }
  // Limbs from `place` on, each of which is the sum of at most so many digits.
  void add_limbs(int place, std::span<const std::int64_t> limbs, std::int64_t terms);

  // The same number, with every limb below 2^32 in magnitude and no zero at either end.
  DigitSum carried() const;

  int place() const { return place_; }
  const std::vector<std::int64_t>& limbs() const { return limbs_; }

 private:
  // The limb at `place`, with room up to `end`.
  std::int64_t* reach(int place, int end) {
    if (place < place_ || end - place_ > std::ssize(limbs_)) grow(place, end);
    return limbs_.data() + (place - place_);
  }
  [[gnu::noinline]] void grow(int place, int end);

  void count_terms(std::int64_t added) {
    terms_ += added;
    if (terms_ >= WideSumAccumulator::kTermsBetweenCarries) carry();
  }
  [[gnu::noinline]] void carry();

  int place_ = 0;
  std::vector<std::int64_t> limbs_;
  std::int64_t terms_ = 0;
};

}  // namespace ndfold::cells
