#include "cpu/windows/extents.h"

#include <cmath>
#include <cstring>
#include <utility>

#include "core/fail.h"
#include "exact/error_free.h"

namespace ndfold::cpu {

WindowExtents::WindowExtents(std::int64_t length, std::int64_t before, std::int64_t after)
    : length_(length),
      before_(std::min(before, length - 1)),
      after_(std::min(after, length - 1)),
      longest_(std::min(before_ + after_ + 1, length)) {}

template <class T>
T WindowExtents::time_at(std::int64_t position) const {
  T time;
  std::memcpy(&time, first_time_ + position * time_step_, sizeof time);
  return time;
}

// The difference of the times is exact, so that no window depends on a rounding.
template <class T>
bool WindowExtents::reaches(std::int64_t position, std::int64_t earlier) const {
  if (backwards_) std::swap(position, earlier);
  if constexpr (std::is_integral_v<T>) {
    return time_at<std::uint64_t>(position) - time_at<std::uint64_t>(earlier) <= widest_gap_;
  } else {
    const auto gap = two_sum(time_at<T>(position), -time_at<T>(earlier));
    return gap.rounded == span_ ? gap.error < 0 || span_ == kInfinity : gap.rounded < span_;
  }
}

template <class T>
void WindowExtents::survey_times() {
  for (std::int64_t i = 0; i < length_; ++i) {
    const T time = time_at<T>(i);
    if (!std::isfinite(time)) fail(ErrorKind::kValue, "times must be finite, got ", time);
    if (i > 0 && time < time_at<T>(i - 1)) {
      fail(ErrorKind::kValue, "times must be sorted, but they fall at position ", i);
    }
  }
  if (backwards_ && length_ > 0) {
    first_time_ += (length_ - 1) * time_step_;
    time_step_ = -time_step_;
  }
  for (std::int64_t i = 1; i < length_; ++i) {
    if (reaches<T>(i, i - longest_)) ++longest_;
  }
  for (std::int64_t i = 1; i < length_; ++i) {
    if (!reaches<T>(i, std::max<std::int64_t>(i + 1 - longest_, 0))) return;
  }
  // Even times give windows by count, with which lanes can hold segments of a series.
  *this = {length_, backwards_ ? 0 : longest_ - 1, backwards_ ? longest_ - 1 : 0};
}

WindowExtents::WindowExtents(Tensor times, const Scalar& span, bool backwards)
    : length_(times.size()),
      times_(std::move(times)),
      backwards_(backwards),
      first_time_(times_.data()),
      time_step_(times_.strides()[0]),
      span_(span.as<double>()) {
  if (!is_floating(span.dtype())) {
    widest_gap_ = span.as<std::uint64_t>() - 1;
  } else {
    widest_gap_ = span_ < 0x1p64 ? static_cast<std::uint64_t>(std::ceil(span_)) - 1 : UINT64_MAX;
  }
  if (times_.dtype() == DType::kFloat64) {
    survey_times<double>();
  } else if (times_.dtype() == DType::kInt64) {
    survey_times<std::int64_t>();
  } else {
    survey_times<std::uint64_t>();
  }
}

template <class T>
void WindowExtents::find_timed_starts(std::int64_t first, std::int64_t count,
                                      std::int64_t* starts) const {
  std::int64_t start = std::max<std::int64_t>(first + 1 - longest_, 0);
  for (std::int64_t inside = first; start < inside;) {
    const std::int64_t middle = start + (inside - start) / 2;
    if (reaches<T>(first, middle)) {
      inside = middle;
    } else {
      start = middle + 1;
    }
  }
  for (std::int64_t i = 0; i < count; ++i) {
    while (!reaches<T>(first + i, start)) ++start;
    starts[i] = start;
  }
}

void WindowExtents::find_starts(std::int64_t first, std::int64_t count,
                                std::int64_t* starts) const {
  if (!is_timed()) {
    const std::int64_t start = first - before_;
    const std::int64_t clipped = std::clamp<std::int64_t>(-start, 0, count);
    std::fill_n(starts, clipped, 0);
    for (std::int64_t i = clipped; i < count; ++i) starts[i] = start + i;
  } else if (times_.dtype() == DType::kFloat64) {
    find_timed_starts<double>(first, count, starts);
  } else {
    find_timed_starts<std::uint64_t>(first, count, starts);
  }
}

}  // namespace ndfold::cpu
