#pragma once

#include <cstdint>

#include "cpu/kernels.h"
#include "ndfold/tensor.h"
#include "statistics/exact_sums.h"

namespace ndfold::cpu {

// The redo of one series: exact sums that slide only when a result is asked for. They move on from
// the last such window, or start afresh if that is less work, so each value enters and leaves once
// at most.
class ExactWindow {
 public:
  // Its elements lie `step` bytes apart, from `first` on.
  void start(const Tensor& input, const std::byte* first, std::int64_t step);

  // The result for positions [start, stop), neither of which has moved back. `ratio` is working
  // space.
  double result(const Recipe& recipe, std::int64_t start, std::int64_t stop, ExactRatio& ratio);

 private:
  // A 64-bit integer, or else the bits of a float64.
  std::uint64_t word_at(std::int64_t position) const;
  void take(std::int64_t first, std::int64_t stop, std::int64_t sign, bool with_squares);

  const Tensor* input_ = nullptr;
  const std::byte* first_ = nullptr;
  std::int64_t step_ = 0;
  Convert widen_ = nullptr;
  std::int64_t start_ = 0;
  std::int64_t stop_ = 0;
  ExactSums<1> sums_;
  std::int64_t infinities_[2] = {};  // Positive, and negative.
};

}  // namespace ndfold::cpu
