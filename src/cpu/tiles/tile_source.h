#pragma once

#include <cstdint>

#include "cpu/kernels.h"
#include "cpu/runtime/scratch.h"
#include "ndfold/tensor.h"

namespace ndfold::cpu {

inline void swap_bytes(std::byte* elements, std::int64_t count, DType dtype) {
  kernels().swap_bytes(elements, is_complex(dtype) ? 2 * count : count,
                       itemsize(real_dtype(dtype)));
}

// How elements change between memory and a kernel.
struct Conversion {
  DType stored = DType::kBool;
  bool byte_swapped = false;
  DType cast = DType::kBool;   // What the caller asked for.
  DType reads = DType::kBool;  // What the kernel takes.

  bool changes_nothing() const { return !byte_swapped && stored == cast && cast == reads; }
  friend bool operator==(const Conversion&, const Conversion&) = default;
};

// Turns regions of an operand into rows that a kernel can load: in place where it can, otherwise in
// a buffer, by gathering, swapping bytes and casting. It keeps no position, so tiles can be read
// again.
class TileSource {
 public:
  TileSource() = default;
  // No region will have more than `capacity` elements. If `may_step`, the kernel can load elements
  // that lie apart.
  TileSource(const Conversion& conversion, std::int64_t capacity, Scratch& scratch,
             bool may_step = false)
      : conversion_(conversion), may_step_(may_step), capacity_(capacity), scratch_(&scratch) {}

  const Conversion& conversion() const { return conversion_; }

  bool reads_in_place(const Region& region) const {
    return conversion_.changes_nothing() &&
           (may_step_ || has_adjacent_columns(region, itemsize(conversion_.stored)));
  }

  // The rows are valid until the next call.
  Rows read(const Region& region) {
    if (!reads_in_place(region)) return copy(region);
    const int size = itemsize(conversion_.stored);
    if (!has_adjacent_columns(region, size)) {
      return {region.data, region.row_stride, nullptr, region.lookahead, region.column_stride};
    }
    const std::int64_t row_bytes = region.columns * size;
    const bool packed = region.row_stride == row_bytes;
    return {region.data, region.row_stride,
            packed ? region.data + region.rows * row_bytes : nullptr, region.lookahead};
  }

 private:
  static bool has_adjacent_columns(const Region& region, int size) {
    return region.column_stride == size || region.columns == 1;
  }

  Rows copy(const Region& region);
  std::byte* other_buffer(const std::byte* in_use);

  Conversion conversion_;
  bool may_step_ = false;
  std::int64_t capacity_ = 0;
  Scratch* scratch_ = nullptr;
  std::byte* buffers_[2] = {};
};

// Turns regions of a mask into rows of bytes in a padded buffer, zero for each element to leave
// out.
class MaskSource {
 public:
  MaskSource(bool inverted, std::int64_t capacity, Scratch& scratch)
      : inverted_(inverted), capacity_(capacity), scratch_(scratch) {}

  Rows read(const Region& region);

 private:
  bool inverted_;
  std::int64_t capacity_;
  Scratch& scratch_;
  std::byte* buffer_ = nullptr;
};

}  // namespace ndfold::cpu
