#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "ndfold/dtype.h"

namespace ndfold {

/// One value with its dtype.
class Scalar {
 public:
  template <Number T>
  Scalar(T value) : dtype_(dtype_of<T>()) {
    std::memcpy(storage_, &value, sizeof value);
  }

  /// Reads the element at `data`, which has the machine's byte order.
  Scalar(const void* data, DType dtype);

  /// A number that float64 cannot hold, such as an integer past 64 bits. It counts as `nearest`,
  /// but `side`, the sign of what that left out, spares a cast to a narrower dtype a second
  /// rounding.
  static Scalar beside(double nearest, int side);
  /// Zero, unless the value came from `beside`.
  int side() const;

  DType dtype() const { return dtype_; }
  const void* data() const { return storage_; }

  /// Rounds to nearest. Float-to-integer casts truncate and saturate, and NaN becomes 0. A real
  /// dtype drops the imaginary part.
  Scalar cast(DType dtype) const;

  template <class T>
  T as() const {
    T value;
    std::memcpy(static_cast<void*>(&value), cast(dtype_of<T>()).data(), sizeof value);
    return value;
  }

  /// Whether the dtype and the bits are the same.
  bool operator==(const Scalar&) const = default;

 private:
  std::uint64_t storage_[2] = {};
  DType dtype_;
};

}  // namespace ndfold
