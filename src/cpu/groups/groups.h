#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include "core/fail.h"
#include "cpu/tiles/tile_source.h"
#include "plan/operands.h"
#include "plan/tiling.h"

namespace ndfold::cpu {

// In the plan of a grouped call, this role counts elements of the row-major result.
inline constexpr Role kResultPlace = kThird;

// Turns values of some dtype into labels, as a histogram's bins do.
struct Labeller {
  DType reads;
  std::function<void(const std::byte* values, std::int64_t count, std::int64_t* labels)> label;
};

// An input whose positions along the reduced axes belong to groups, as an op hands it over.
struct Groups {
  OperandList operands;  // The input, and any mask and weights.
  Plan plan;             // From make_ordered_plan, in order.
  const Tensor& labels;  // A vector, with one for each position. A negative one is left out.
  std::int64_t size;
  std::int64_t result_stride;  // From one group's result to the next one's, in elements.
  bool mask_inverted = false;
  const Labeller* labeller = nullptr;

  std::int64_t positions() const { return plan.reduced.size; }
  std::int64_t elements() const { return plan.kept.size * plan.reduced.size; }

  [[noreturn]] void refuse_label(std::int64_t label) const {
    fail(ErrorKind::kValue, "label ", label, " is out of range for size ", size);
  }
};

// The positions, cut into spans of at most `longest` that each lie along the main dimension.
class PositionSpans {
 public:
  struct Span {
    std::int64_t first;
    std::int64_t length;
  };

  PositionSpans(const DimGroup& reduced, std::int64_t longest)
      : extent_(std::max<std::int64_t>(reduced.main.extent, 1)),
        longest_(std::min(longest, extent_)),
        per_line_(divide_up(extent_, longest_)),
        count_(reduced.size / extent_ * per_line_) {}

  std::int64_t count() const { return count_; }
  std::int64_t longest() const { return longest_; }

  Span operator[](std::int64_t number) const {
    const std::int64_t skipped = number % per_line_ * longest_;
    return {number / per_line_ * extent_ + skipped, std::min(longest_, extent_ - skipped)};
  }

 private:
  std::int64_t extent_;
  std::int64_t longest_;
  std::int64_t per_line_;
  std::int64_t count_;
};

// Gives labels as adjacent int64 of any alignment, which are valid until the next call.
class LabelReader {
 public:
  LabelReader(const Groups& groups, std::int64_t capacity, Scratch& scratch)
      : groups_(groups),
        source_({groups.labels.dtype(), groups.labels.byte_swapped(), groups.labels.dtype(),
                 groups.labeller != nullptr ? groups.labeller->reads : DType::kInt64},
                capacity, scratch),
        computed_(groups.labeller != nullptr ? scratch.take<std::int64_t>(capacity) : nullptr) {}

  const std::byte* stored(std::int64_t position) const {
    return groups_.labels.data() + position * groups_.labels.strides()[0];
  }

  const std::byte* read(PositionSpans::Span span) {
    const std::byte* values =
        source_.read({stored(span.first), 1, span.length, 0, groups_.labels.strides()[0]}).data;
    if (computed_ == nullptr) return values;
    groups_.labeller->label(values, span.length, computed_);
    return reinterpret_cast<const std::byte*>(computed_);
  }

 private:
  const Groups& groups_;
  TileSource source_;
  std::int64_t* computed_;
};

}  // namespace ndfold::cpu
