#pragma once

// What the derivatives with kernels of their own share. See Note [Gradients of rows].

#include <cstdint>

#include "cpu/softmax/gradient_kernels.h"
#include "ndfold/op.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"

namespace ndfold {

inline bool is_narrow_float(DType dtype) { return is_floating(dtype) && itemsize(dtype) <= 4; }

inline std::int64_t slice_length(const Shape& shape, AxisSet axes) {
  return size_of(reduced_shape(shape, ~axes, false));
}

// Whether a call's slices are rows of narrow floats on the CPU: its `axes` are the last ones.
inline bool has_narrow_rows(const Backward& call, AxisSet axes) {
  const Tensor& x = call.inputs[0];
  bool is_inside = false;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (is_inside && !contains(axes, axis) && x.shape()[axis] != 1) return false;
    is_inside = is_inside || (contains(axes, axis) && x.shape()[axis] != 1);
  }
  return x.device().is_cpu() && x.size() > 0 && is_narrow_float(x.dtype()) &&
         is_narrow_float(call.gradient().dtype()) &&
         call.attributes.dtype.value_or(x.dtype()) == x.dtype() &&
         slice_length(x.shape(), axes) <= cpu::kLongestGradientRow;
}

// A matrix with rows of this length. It is a view if `x` is row-major.
inline Tensor as_rows(const Tensor& x, std::int64_t length) {
  const Shape shape{x.size() / length, length};
  return x.shape() == shape ? x : reshape(x, shape);
}

}  // namespace ndfold
