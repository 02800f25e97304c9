#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <utility>
#include <vector>

namespace ndfold {

/// A vector that keeps up to `Local` elements in place, so that small calls do not allocate.
template <class T, std::size_t Local>
class SmallVector {
 public:
  using value_type = T;

  SmallVector() = default;
  SmallVector(std::initializer_list<T> values) : SmallVector(values.begin(), values.end()) {}

  template <std::input_iterator Iterator>
  SmallVector(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(static_cast<T>(*first));
  }

  static SmallVector filled(std::size_t count, const T& value) {
    SmallVector result;
    while (result.size() < count) result.push_back(value);
    return result;
  }

  std::size_t size() const { return spilled_.empty() ? local_size_ : spilled_.size(); }
  bool empty() const { return size() == 0; }

  T* data() { return spilled_.empty() ? local_.data() : spilled_.data(); }
  const T* data() const { return spilled_.empty() ? local_.data() : spilled_.data(); }
  T* begin() { return data(); }
  T* end() { return data() + size(); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }
  T& back() { return data()[size() - 1]; }
  const T& back() const { return data()[size() - 1]; }

  void push_back(T value) {
    if (spilled_.empty() && local_size_ < Local) {
      local_[local_size_++] = std::move(value);
    } else {
      spill(std::move(value));
    }
  }

  friend bool operator==(const SmallVector& a, const SmallVector& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  [[gnu::noinline]] void spill(T value) {
    if (spilled_.empty()) {
      spilled_.assign(std::move_iterator(local_.begin()), std::move_iterator(local_.end()));
      local_size_ = 0;
    }
    spilled_.push_back(std::move(value));
  }

  std::array<T, Local> local_{};
  std::size_t local_size_ = 0;
  std::vector<T> spilled_;
};

}  // namespace ndfold
