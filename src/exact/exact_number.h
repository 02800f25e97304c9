#pragma once

#include "exact/dyadic.h"
#include "exact/rounding.h"

namespace ndfold {

// A signed number with the operators of a ball and no error, so that one formula serves both.
class ExactNumber {
 public:
  static ExactNumber exactly(double finite) { return ExactNumber(Term::of(finite)); }

  explicit ExactNumber(const Term& term) : negative_(term.negative) { size_.set(term); }
  // From a wide accumulator.
  template <class Wide>
  explicit ExactNumber(const Wide& sum) : negative_(sum.is_negative()) {
    sum.magnitude(size_);
  }

  bool is_zero() const { return size_.is_zero(); }
  bool is_negative() const { return negative_ && !is_zero(); }
  bool is_positive() const { return !negative_ && !is_zero(); }

  ExactNumber operator+(const ExactNumber& other) const { return {*this, other, other.negative_}; }
  ExactNumber operator-(const ExactNumber& other) const { return {*this, other, !other.negative_}; }
  ExactNumber operator*(const ExactNumber& other) const { return {*this, other}; }

  // The magnitude of its quotient by a divisor that is not zero, or the root of that, rounded once.
  double round_quotient(const ExactNumber& divisor, bool root, FloatFormat format) const {
    BasicRatio<Size> ratio;
    const Size zero;
    ratio.numerator.set_sum(size_, 1, zero);
    ratio.denominator.set_sum(divisor.size_, 1, zero);
    ratio.root = root;
    return ratio.round(format);
  }

 private:
  // A squared skewness has terms of degree 6 in float64 values, which span 2098 bits, and of degree
  // 8 in a count of 63 bits. Rounding multiplies by two midpoints more.
  using Size = BasicDyadic<432>;

  ExactNumber(const ExactNumber& a, const ExactNumber& b) : negative_(a.negative_ != b.negative_) {
    size_.set_product(a.size_, b.size_);
  }

  ExactNumber(const ExactNumber& a, const ExactNumber& b, bool b_is_negative) {
    const bool a_leads = compare(a.size_, b.size_) >= 0;
    negative_ = a_leads ? a.negative_ : b_is_negative;
    size_.set_sum(a_leads ? a.size_ : b.size_, a.negative_ == b_is_negative ? 1 : -1,
                  a_leads ? b.size_ : a.size_);
  }

  Size size_;
  bool negative_;
};

}  // namespace ndfold
