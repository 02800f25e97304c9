#pragma once

// Checks of axes and shapes that several families share.

#include <cstdint>
#include <optional>

#include "ndfold/attributes.h"
#include "ndfold/shape.h"
#include "ndfold/tensor.h"
#include "plan/plan.h"

namespace ndfold {

// An axis that may count from the end, counted from the start.
int resolve_axis(std::int64_t axis, int ndim);

// A position along `axis` that may count from the end, counted from the start.
std::int64_t resolve_position(std::int64_t position, std::int64_t extent, int axis);

inline Axes axis_or_all(std::optional<std::int64_t> axis) { return axis ? Axes(*axis) : Axes(); }

// Refuses anything but one axis.
std::int64_t single_axis(const Axes& axes);

// Refuses repeats. If `axes` are all, so is every bit.
AxisSet resolve_axes(const Axes& axes, int ndim);

inline bool contains(AxisSet set, std::size_t axis) { return ((set >> axis) & 1) != 0; }

void require_matrix(const Tensor& x);

// Refuses attributes without a shape.
const Shape& required_shape(const Attributes& attributes);

// Refuses a shape that no tensor can have.
TensorSpec checked_spec(const Shape& shape, DType dtype, Device device);

inline std::int64_t size_of(const Shape& shape) {
  std::int64_t size = 1;
  for (const std::int64_t extent : shape) size *= extent;
  return size;
}

Shape reduced_shape(const Shape& shape, AxisSet reduced, bool keepdims);

// The shape that both broadcast to.
Shape broadcast_shapes(const Shape& a, const Shape& b);

// The strides of `tensor` over `shape`, zero where it repeats. An error calls it `role`.
Strides broadcast_strides(const Tensor& tensor, const Shape& shape, const char* role);

// The same for `where`, which must be bool.
Strides strides_of_mask(const Tensor& mask, const Shape& shape);

}  // namespace ndfold
