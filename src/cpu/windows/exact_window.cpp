#include "cpu/windows/exact_window.h"

#include <algorithm>
#include <array>

namespace ndfold::cpu {

void ExactWindow::start(const Tensor& input, const std::byte* first, std::int64_t step) {
  input_ = &input;
  first_ = first;
  step_ = step;
  start_ = stop_ = 0;
  const DType dtype = input.dtype();
  widen_ = kernels().converter(dtype, is_wide_integer(dtype) ? dtype : DType::kFloat64);
}

double ExactWindow::result(const Recipe& recipe, std::int64_t start, std::int64_t stop,
                           ExactRatio& ratio) {
  if (stop_ - start <= start - start_) {
    sums_ = {};
    infinities_[0] = infinities_[1] = 0;
    start_ = stop_ = start;
  }
  const bool with_squares = recipe.statistic.sums.has(kSumXX);
  take(start_, start, -1, with_squares);
  take(stop_, stop, 1, with_squares);
  start_ = start;
  stop_ = stop;
  sums_.specials = (infinities_[0] != 0 ? kSawPositiveInfinity : 0) |
                   (infinities_[1] != 0 ? kSawNegativeInfinity : 0);
  return reinterpret<double>(sums_.finish(recipe, ratio));
}

std::uint64_t ExactWindow::word_at(std::int64_t position) const {
  const std::byte* element = first_ + position * step_;
  const DType dtype = input_->dtype();
  std::array<std::byte, sizeof(double)> bytes{};
  if (input_->byte_swapped()) {
    std::reverse_copy(element, element + itemsize(dtype), bytes.begin());
    element = bytes.data();
  }
  std::uint64_t word = 0;
  widen_(element, reinterpret_cast<std::byte*>(&word), 1);
  return word;
}

void ExactWindow::take(std::int64_t first, std::int64_t stop, std::int64_t sign,
                       bool with_squares) {
  const DType dtype = input_->dtype();
  for (std::int64_t position = first; position < stop; ++position) {
    const std::uint64_t word = word_at(position);
    Term term;
    if (dtype == DType::kUInt64) {
      term = Term::of(word);
    } else if (dtype == DType::kInt64) {
      term = Term::of(static_cast<std::int64_t>(word));
    } else if (const auto x = reinterpret<double>(word); is_nan(x)) {
      continue;
    } else if (magnitude(x) == kInfinity) {
      infinities_[x < 0 ? 1 : 0] += sign;
    } else {
      term = Term::of(x);
    }
    sums_.count += sign;
    const Term signed_term{term.significand, term.exponent, term.negative != (sign < 0)};
    sums_.of<kSumX>().add(signed_term);
    if (with_squares) {
      for_product(term, signed_term, [&](const Term& half) { sums_.of<kSumXX>().add(half); });
    }
  }
}

}  // namespace ndfold::cpu
