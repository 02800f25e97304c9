#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>

#include "ndfold/small_vector.h"

namespace ndfold {

inline constexpr int kMaxDimensions = 64;

/// One integer per dimension.
using Dims = SmallVector<std::int64_t, 6>;
using Shape = Dims;
/// Distances between neighbours, in bytes. They may be negative or zero.
using Strides = Dims;

/// Formats as Python prints a tuple: "(2, 3)".
std::string to_string(const Dims& dims);

/// The axes to reduce: all of them (the default), or a list. Negative axes count from the end.
class Axes {
 public:
  Axes() = default;
  template <std::integral Integer>
  Axes(Integer axis) : list_{static_cast<std::int64_t>(axis)}, all_(false) {}
  Axes(std::initializer_list<std::int64_t> axes) : list_(axes), all_(false) {}
  explicit Axes(Dims axes) : list_(std::move(axes)), all_(false) {}

  /// Reduces nothing, as `axis=()` does in Python.
  static Axes none() { return Axes(Dims()); }

  bool is_all() const { return all_; }
  const Dims& list() const { return list_; }
  bool operator==(const Axes&) const = default;

 private:
  Dims list_;
  bool all_ = true;
};

}  // namespace ndfold
