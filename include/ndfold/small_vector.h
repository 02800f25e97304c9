#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace ndfold {

/// A vector that keeps up to `Local` elements in place, so that small calls do not allocate.
template <class T, std::size_t Local>
class SmallVector {
 public:
  using value_type = T;

  // Not defaulted, or `{}` would zero the unused room, which is much of a small call's time.
  SmallVector() noexcept {}
  SmallVector(std::initializer_list<T> values) : SmallVector(values.begin(), values.end()) {}

  template <std::input_iterator Iterator>
  SmallVector(Iterator first, Iterator last) : SmallVector() {
    if constexpr (std::is_pointer_v<Iterator> && std::is_arithmetic_v<T>) {
      // The usual few dimensions need no check each.
      const auto count = static_cast<std::size_t>(last - first);
      if (count <= Local) {
        for (std::size_t i = 0; i < Local && i < count; ++i) local()[i] = static_cast<T>(first[i]);
        size_ = count;
        return;
      }
    }
    for (; first != last; ++first) emplace_back(static_cast<T>(*first));
  }

  SmallVector(const SmallVector& other) : SmallVector(other.begin(), other.end()) {}
  SmallVector(SmallVector&& other) noexcept { take(other); }

  SmallVector& operator=(const SmallVector& other) {
    if (this == &other) return *this;
    clear();
    for (const T& value : other) emplace_back(value);
    return *this;
  }

  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this == &other) return *this;
    release();
    take(other);
    return *this;
  }

  ~SmallVector() { release(); }

  static SmallVector filled(std::size_t count, const T& value) {
    SmallVector result;
    while (result.size() < count) result.push_back(value);
    return result;
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](std::size_t index) { return data_[index]; }
  const T& operator[](std::size_t index) const { return data_[index]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void push_back(T value) { emplace_back(std::move(value)); }

  /// Appends what `make()` returns, built in place. It must not refer to this vector's elements.
  template <class Make>
  T& append_result_of(const Make& make) {
    if (size_ == capacity_) [[unlikely]] {
      grow();
    }
    T& element = *::new (static_cast<void*>(data_ + size_)) T(make());
    ++size_;
    return element;
  }

  void clear() noexcept {
    std::destroy_n(data_, size_);
    size_ = 0;
  }

  friend bool operator==(const SmallVector& a, const SmallVector& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  template <class Value>
  void emplace_back(Value&& value) {
    append_result_of([&]() -> Value&& { return std::forward<Value>(value); });
  }

  T* local() { return reinterpret_cast<T*>(local_); }

  [[gnu::noinline]] void grow() {
    const std::size_t size = size_;
    const std::size_t capacity = 2 * capacity_;
    T* larger = std::allocator<T>().allocate(capacity);
    std::uninitialized_move_n(data_, size, larger);
    release();
    data_ = larger;
    size_ = size;
    capacity_ = capacity;
  }

  void release() noexcept {
    clear();
    if (capacity_ != Local) std::allocator<T>().deallocate(data_, capacity_);
  }

  // This vector holds nothing beforehand, and `other` nothing afterwards.
  void take(SmallVector& other) noexcept {
    size_ = other.size_;
    capacity_ = std::exchange(other.capacity_, Local);
    if (capacity_ != Local) {
      data_ = std::exchange(other.data_, other.local());
      other.size_ = 0;
      return;
    }
    data_ = local();
    for (std::size_t i = 0; i < Local && i < size_; ++i) {
      std::construct_at(data_ + i, std::move(other.data_[i]));
    }
    other.clear();
  }

  T* data_ = local();
  std::size_t size_ = 0;
  std::size_t capacity_ = Local;
  alignas(T) std::byte local_[Local * sizeof(T)];  // NOLINT(bugprone-sizeof-expression)
};

}  // namespace ndfold
