#include "plan/numbering.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/fail.h"

namespace ndfold {

Numbering::Numbering(const Shape& shape, const Strides& leader, std::vector<Strides> operands)
    : operands_(std::move(operands)), strides_(Strides::filled(shape.size(), 0)) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) slowest_first_.push_back(static_cast<std::int64_t>(axis));
  }
  // As for the planner, a broadcast axis is the slowest.
  std::ranges::stable_sort(slowest_first_, std::greater(), [&](std::int64_t axis) {
    return static_cast<std::uint64_t>(std::abs(leader[axis])) - 1;
  });
  std::int64_t stride = 1;
  for (std::size_t place = slowest_first_.size(); place-- > 0;) {
    const std::int64_t axis = slowest_first_[place];
    const auto runs_on = [&](const Strides& strides) {
      return place == 0 || strides[slowest_first_[place - 1]] == strides[axis] * shape[axis];
    };
    strides_[axis] = stride;
    if (__builtin_mul_overflow(
            stride, shape[axis] + (std::ranges::all_of(operands_, runs_on) ? 0 : 1), &stride)) {
      fail(ErrorKind::kValue, "shape ", shape, " is too big: its size overflows");
    }
  }
}

Dims Numbering::offsets(std::int64_t number) const {
  Dims offsets = Dims::filled(operands_.size(), 0);
  for (const std::int64_t axis : slowest_first_) {
    const std::int64_t steps = number / strides_[axis];
    number %= strides_[axis];
    for (std::size_t i = 0; i < operands_.size(); ++i) offsets[i] += steps * operands_[i][axis];
  }
  return offsets;
}

}  // namespace ndfold
