#pragma once

#include <cassert>
#include <cstdint>

#include "core/portable.h"

namespace ndfold {

inline constexpr int kDigitBits = 32;

// A signed 64-bit significand times a power of two: any finite input, exactly.
struct Term {
  std::uint64_t significand = 0;
  int exponent = 0;
  bool negative = false;

  static NDFOLD_SHARED Term of(double finite) {
    constexpr std::uint64_t kHidden = std::uint64_t{1} << 52;
    const auto bits = reinterpret<std::uint64_t>(finite);
    const int biased = static_cast<int>((bits >> 52) & 0x7ff);
    return {(bits & (kHidden - 1)) | (biased != 0 ? kHidden : 0), larger(biased, 1) - 1075,
            (bits >> 63) != 0};
  }
  static NDFOLD_SHARED Term of(std::uint64_t value) { return {value, 0, false}; }
  static NDFOLD_SHARED Term of(std::int64_t value) {
    const auto bits = static_cast<std::uint64_t>(value);
    return {value < 0 ? 0 - bits : bits, 0, value < 0};
  }

  // The magnitude is the sum of digit(i) * 2^(32 (place() + i)) for i = 0, 1, 2.
  NDFOLD_SHARED int place() const { return exponent >> 5; }
  NDFOLD_SHARED std::uint32_t digit(int i) const {
    const int shift = exponent & 31;
    if (i == 0) return static_cast<std::uint32_t>(significand << shift);
    return static_cast<std::uint32_t>(significand >> (kDigitBits - shift) >>
                                      (kDigitBits * (i - 1)));
  }
};

// A non-negative number of the form integer * 2^n, of at most so many digits.
template <int kCapacity>
class BasicDyadic {
 public:
  // Zero. The digits are left unset, since clearing them would cost more than most operations.
  NDFOLD_SHARED BasicDyadic() {}

  BasicDyadic(const BasicDyadic&) = delete;
  BasicDyadic& operator=(const BasicDyadic&) = delete;

  // The setters work in place, on operands other than *this: a GPU has no stack for temporaries.
  NDFOLD_SHARED BasicDyadic& set(const Term& term) {
    start_at(term.place());
    for (int i = 0; i < 3; ++i) append(term.digit(i));
    return trim();
  }

  // To build a number: start at a place, append its digits from the lowest up, and trim.
  NDFOLD_SHARED void start_at(int place) {
    place_ = place;
    size_ = 0;
  }
  NDFOLD_SHARED void append(std::uint32_t digit) {
    assert(size_ < kCapacity);
    if (size_ == 0 && digit == 0) {
      ++place_;
    } else {
      digits_[size_++] = digit;
    }
  }
  NDFOLD_SHARED BasicDyadic& trim() {
    while (size_ > 0 && digits_[size_ - 1] == 0) --size_;
    return *this;
  }

  NDFOLD_SHARED bool is_zero() const { return size_ == 0; }

  // The place just above the leading digit.
  NDFOLD_SHARED int top() const { return place_ + size_; }

  // The digit that counts units of 2^(32 place).
  NDFOLD_SHARED std::uint32_t at(int place) const {
    return place >= place_ && place < top() ? digits_[place - place_] : 0;
  }

  // The value over 2^(32 top()), to a relative 2^-51.
  NDFOLD_SHARED double leading_fraction() const {
    return (at(top() - 1) + (at(top() - 2) + at(top() - 3) * 0x1p-32) * 0x1p-32) * 0x1p-32;
  }

  NDFOLD_SHARED BasicDyadic& set_product(const BasicDyadic& a, const BasicDyadic& b) {
    start_at(a.place_ + b.place_);
    unsigned __int128 column = 0;
    for (int k = 0; k < a.size_ + b.size_; ++k) {
      const int last = smaller(k, a.size_ - 1);
      NDFOLD_NO_UNROLL
      for (int i = larger(0, k - b.size_ + 1); i <= last; ++i) {
        column += static_cast<unsigned __int128>(std::uint64_t{a.digits_[i]} * b.digits_[k - i]);
      }
      append(static_cast<std::uint32_t>(column));
      column >>= kDigitBits;
    }
    return trim();
  }

  // a + sign * b, which must not be negative.
  NDFOLD_SHARED BasicDyadic& set_sum(const BasicDyadic& a, std::int64_t sign,
                                     const BasicDyadic& b) {
    const BasicDyadic& a_span = a.is_zero() ? b : a;
    const BasicDyadic& b_span = b.is_zero() ? a : b;
    const int bottom = smaller(a_span.place_, b_span.place_);
    start_at(bottom);
    std::int64_t carry = 0;
    for (int place = bottom; place <= larger(a_span.top(), b_span.top()); ++place) {
      carry += a.at(place) + sign * b.at(place);
      append(static_cast<std::uint32_t>(carry));
      carry >>= kDigitBits;
    }
    return trim();
  }

  // The sign of a - b.
  friend NDFOLD_SHARED int compare(const BasicDyadic& a, const BasicDyadic& b) {
    if (a.is_zero() || b.is_zero()) return (a.is_zero() ? 0 : 1) - (b.is_zero() ? 0 : 1);
    for (int place = larger(a.top(), b.top()); place-- > smaller(a.place_, b.place_);) {
      if (a.at(place) != b.at(place)) return a.at(place) > b.at(place) ? 1 : -1;
    }
    return 0;
  }

 private:
  int place_ = 0;  // Of the lowest digit.
  int size_ = 0;
  std::uint32_t digits_[kCapacity];
};

// It has room for N times a sum of N squares of float64 values: from 2^-2176 to 2^2176.
using Dyadic = BasicDyadic<144>;

}  // namespace ndfold
