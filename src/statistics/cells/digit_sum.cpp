#include "statistics/cells/digit_sum.h"

#include <iterator>

namespace ndfold::cells {

void DigitSum::grow(int place, int end) {
  if (limbs_.empty()) place_ = place;
  if (place < place_) limbs_.insert(limbs_.begin(), std::exchange(place_, place) - place, 0);
  if (end - place_ > std::ssize(limbs_)) limbs_.resize(end - place_);
}

void DigitSum::carry() { *this = carried(); }

void DigitSum::add_limbs(int place, std::span<const std::int64_t> limbs, std::int64_t terms) {
  if (limbs.empty()) return;
  std::int64_t* limb = reach(place, place + static_cast<int>(limbs.size()));
  for (const std::int64_t amount : limbs) *limb++ += amount;
  count_terms(terms);
}

// Carries are truncated, so no limb comes to stand for more than the terms' magnitudes add up to.
DigitSum DigitSum::carried() const {
  constexpr std::int64_t kBase = std::int64_t{1} << kDigitBits;
  DigitSum result(place_, {});
  std::int64_t carry = 0;
  for (std::size_t i = 0; i < limbs_.size() || carry != 0; ++i, carry /= kBase) {
    if (i < limbs_.size()) carry += limbs_[i];
    if (result.limbs_.empty() && carry % kBase == 0) {
      ++result.place_;
    } else {
      result.limbs_.push_back(carry % kBase);
    }
  }
  while (!result.limbs_.empty() && result.limbs_.back() == 0) result.limbs_.pop_back();
  return result;
}

}  // namespace ndfold::cells
