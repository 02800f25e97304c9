// Elements stop being extremes in the order in which they started. So each window is linked to a
// range of that order, each element to a range of windows, and neither range ever moves back.

#include "cpu/windows/extreme_links.h"

#include <algorithm>
#include <vector>

#include "core/float_format.h"
#include "cpu/runtime/interrupt.h"
#include "cpu/runtime/tasks.h"

namespace ndfold::cpu {
namespace {

// Sums of such ranges by Note [Two stacks], so that a large or infinite term leaves no trace.
class RangeSums {
 public:
  // The terms are overwritten.
  explicit RangeSums(std::vector<double>& terms) : terms_(terms) {}

  double operator()(std::int64_t start, std::int64_t stop) {
    if (start == stop) return 0;
    if (start >= boundary_) {
      for (std::int64_t i = stop - 1; i > start; --i) terms_[i - 1] += terms_[i];
      boundary_ = stop_ = stop;
      back_ = 0;
    }
    while (stop_ < stop) back_ += terms_[stop_++];
    return terms_[start] + back_;
  }

 private:
  std::vector<double>& terms_;
  std::int64_t boundary_ = 0;
  std::int64_t stop_ = 0;
  double back_ = 0;
};

struct LinkJob {
  const WindowExtents& extents;
  ExtremeLinks links;
  bool transposed;
  const double* input;
  const double* values;
  double* output;
  std::int64_t step;  // In elements.
};

class Linker {
 public:
  explicit Linker(const LinkJob& job)
      : job_(job), length_(job.extents.length()), starts_(length_), ranges_(length_) {
    job.extents.find_starts(0, length_, starts_.data());
  }

  void run(std::int64_t series) {
    poll_interrupt();
    origin_ = series / job_.step * job_.step * length_ + series % job_.step;
    link();
    terms_.clear();
    if (job_.transposed) {
      sum_for_windows();
    } else {
      sum_for_elements();
    }
  }

 private:
  struct Span {
    std::int64_t start;
    std::int64_t stop;
  };

  std::int64_t at(std::int64_t position) const { return origin_ + position * job_.step; }

  double height(std::int64_t position) const {
    return job_.links.takes_least ? -job_.input[at(position)] : job_.input[at(position)];
  }

  double divisor(std::int64_t window) const {
    const auto [start, stop] = ranges_[window];
    return job_.links.ties == Ties::kEach || start == stop ? 1 : static_cast<double>(stop - start);
  }

  // From `head` on, the candidates are the window's elements that no later one exceeds. The first
  // `count` of them are its extremes, which are also the last of `linked_`.
  void link() {
    candidates_.clear();
    linked_.clear();
    std::int64_t head = 0;
    std::int64_t count = 0;
    std::int64_t next = 0;
    for (std::int64_t window = 0; window < length_; ++window) {
      for (; next < job_.extents.stop(window); ++next) {
        if (is_nan(height(next))) continue;
        while (std::ssize(candidates_) > head && height(candidates_.back()) < height(next)) {
          candidates_.pop_back();
        }
        count = std::min(count, std::ssize(candidates_) - head);
        candidates_.push_back(next);
      }
      for (; head < std::ssize(candidates_) && candidates_[head] < starts_[window]; ++head) {
        count = std::max<std::int64_t>(count - 1, 0);
      }
      const std::int64_t most = job_.links.ties == Ties::kFirst ? 1 : length_;
      while (count < most && head + count < std::ssize(candidates_) &&
             height(candidates_[head + count]) == height(candidates_[head])) {
        linked_.push_back(candidates_[head + count++]);
      }
      ranges_[window] = {std::ssize(linked_) - count, std::ssize(linked_)};
    }
  }

  void sum_for_windows() {
    for (const std::int64_t position : linked_) terms_.push_back(job_.values[at(position)]);
    RangeSums sums(terms_);
    for (std::int64_t window = 0; window < length_; ++window) {
      job_.output[at(window)] = sums(ranges_[window].start, ranges_[window].stop) / divisor(window);
    }
  }

  void sum_for_elements() {
    for (std::int64_t window = 0; window < length_; ++window) {
      terms_.push_back(job_.values[at(window)] / divisor(window));
      job_.output[at(window)] = 0;
    }
    RangeSums sums(terms_);
    Span windows{0, 0};
    for (std::int64_t link = 0; link < std::ssize(linked_); ++link) {
      while (ranges_[windows.start].stop <= link) ++windows.start;
      while (windows.stop < length_ && ranges_[windows.stop].start <= link) ++windows.stop;
      job_.output[at(linked_[link])] = sums(windows.start, windows.stop);
    }
  }

  const LinkJob& job_;
  std::int64_t length_;
  std::int64_t origin_ = 0;
  std::vector<std::int64_t> starts_;
  std::vector<Span> ranges_;  // Of each window, in `linked_`.
  std::vector<std::int64_t> candidates_;
  std::vector<std::int64_t> linked_;
  std::vector<double> terms_;
};

}  // namespace

void sum_over_links(const Windows& windows, ExtremeLinks links, bool transposed,
                    const Tensor& values, const Tensor& output) {
  const Tensor& x = windows.input;
  const LinkJob job{windows.extents,
                    links,
                    transposed,
                    reinterpret_cast<const double*>(x.data()),
                    reinterpret_cast<const double*>(values.data()),
                    reinterpret_cast<double*>(output.mutable_data()),
                    Tensor::row_major_strides(x.shape(), DType::kUInt8)[windows.axis]};
  share_tasks<Linker>(job, x.size() / windows.extents.length(), threads_for(x.size()),
                      [](Linker& linker, std::int64_t series) { linker.run(series); });
}

}  // namespace ndfold::cpu
