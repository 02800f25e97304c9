#pragma once

#include <cstdint>

#include "cpu/tiles/tile_source.h"
#include "plan/tiling.h"

namespace ndfold::cpu {

// The slices of a tensor, as an op hands them over. The plan is from make_ordered_plan, with
// `input` as its first operand and `mask`, if any, as its second.
struct OrderedInput {
  const Plan& plan;
  const Tensor& input;
  DType cast;
  const Tensor* mask = nullptr;
  bool mask_inverted = false;
  bool replaces_nan = false;
  // Cast to the input's dtype, it stands in for what is masked, and for a NaN that is replaced.
  double stand_in = 0;

  std::int64_t length() const { return plan.reduced.size; }
  std::int64_t elements() const { return input.size(); }
};

// Reads `count` positions from `first` on, of a batch of neighbouring slices. The rows are valid
// until the next call.
class OrderedReader {
 public:
  // No tile will have more than `capacity` elements.
  OrderedReader(const OrderedInput& slices, DType reads, std::int64_t capacity, Scratch& scratch);

  // A row for each slice.
  Rows along(const Piece& batch, std::int64_t first, std::int64_t count) {
    return read({batch, first, count, true});
  }

  // A row for each position.
  Rows across(const Piece& batch, std::int64_t first, std::int64_t count) {
    return read({batch, first, count, false});
  }

  // Whether the last rows lie in the input itself, and that is too large to be in cache.
  bool reads_from_afar() const { return from_afar_; }

  struct Sample {
    Rows values;
    std::int64_t masked;
  };

  // One row of `count` elements from all over a slice.
  Sample sample(const Piece& slice, std::int64_t count);

 private:
  struct Window {
    const Piece& batch;
    std::int64_t first;
    std::int64_t count;
    bool along;
  };

  Rows read(const Window& window);
  void take_buffers();
  Rows read_buffers(std::int64_t rows, std::int64_t columns);
  Region first_run(const Window& window, const Tensor& tensor, int operand) const;
  void pack(const Window& window, const Tensor& tensor, int operand, std::byte* to) const;
  void pack_slice(const Window& window, const Tensor& tensor, int operand, std::byte* to) const;

  const OrderedInput& slices_;
  bool edits_;
  bool from_afar_ = false;
  std::int64_t capacity_;
  Scratch& scratch_;
  TileSource source_;
  std::byte* values_ = nullptr;
  std::byte* mask_ = nullptr;
};

}  // namespace ndfold::cpu
