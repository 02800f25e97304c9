#pragma once

#include <algorithm>
#include <cstdint>

#include "ndfold/tensor.h"

namespace ndfold::cpu {

// The positions that each window of a series covers. Neither end ever moves back, and each window
// holds its own position.
class WindowExtents {
 public:
  // So many positions before each one and after it, as far as the series goes.
  WindowExtents(std::int64_t length, std::int64_t before, std::int64_t after);

  // The positions up to each one whose times lie less than a positive `span` from its own. `times`
  // is a vector of native float64, int64 or uint64, which is refused unless it is finite and
  // sorted. If `backwards`, positions count from its end.
  WindowExtents(Tensor times, const Scalar& span, bool backwards);

  std::int64_t length() const { return length_; }
  std::int64_t longest() const { return longest_; }
  std::int64_t before() const { return before_; }  // Of windows by count.
  std::int64_t after() const { return after_; }
  bool is_timed() const { return times_.defined(); }
  bool runs_backwards() const { return backwards_; }

  // Gives the first position of `count` windows, from that of position `first` on.
  void find_starts(std::int64_t first, std::int64_t count, std::int64_t* starts) const;

  // One past a window's last position.
  std::int64_t stop(std::int64_t position) const {
    return std::min(position + after_ + 1, length_);
  }

 private:
  template <class T>
  T time_at(std::int64_t position) const;
  template <class T>
  bool reaches(std::int64_t position, std::int64_t earlier) const;
  template <class T>
  void find_timed_starts(std::int64_t first, std::int64_t count, std::int64_t* starts) const;
  template <class T>
  void survey_times();

  std::int64_t length_;
  std::int64_t before_ = 0;
  std::int64_t after_ = 0;
  std::int64_t longest_ = 1;
  Tensor times_;
  bool backwards_ = false;
  const std::byte* first_time_ = nullptr;
  std::int64_t time_step_ = 0;
  double span_ = 0;
  std::uint64_t widest_gap_ = 0;  // Between integer times in one window.
};

}  // namespace ndfold::cpu
