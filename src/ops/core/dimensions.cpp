#include "ops/core/dimensions.h"

#include "core/fail.h"

namespace ndfold {

int resolve_axis(std::int64_t axis, int ndim) {
  if (axis < -ndim || axis >= ndim) {
    fail(ErrorKind::kAxis, "axis ", axis, " is out of bounds for array of dimension ", ndim);
  }
  return static_cast<int>(axis < 0 ? axis + ndim : axis);
}

std::int64_t resolve_position(std::int64_t position, std::int64_t extent, int axis) {
  if (position < -extent || position >= extent) {
    fail(ErrorKind::kIndex, "index ", position, " is out of bounds for axis ", axis, " with size ",
         extent);
  }
  return position < 0 ? position + extent : position;
}

std::int64_t single_axis(const Axes& axes) {
  if (axes.list().size() != 1) fail(ErrorKind::kType, "axis must be one integer");
  return axes.list()[0];
}

AxisSet resolve_axes(const Axes& axes, int ndim) {
  if (axes.is_all()) return ~AxisSet{};
  AxisSet set = 0;
  for (const std::int64_t axis : axes.list()) {
    const int resolved = resolve_axis(axis, ndim);
    if (contains(set, resolved)) {
      fail(ErrorKind::kValue, "axis ", axis, " is repeated in ", axes.list());
    }
    set |= AxisSet{1} << resolved;
  }
  return set;
}

void require_matrix(const Tensor& x) {
  if (x.ndim() < 2)
    fail(ErrorKind::kValue, "a matrix needs two axes, but the shape is ", x.shape());
}

const Shape& required_shape(const Attributes& attributes) {
  if (!attributes.shape) fail(ErrorKind::kType, "a shape is required");
  return *attributes.shape;
}

TensorSpec checked_spec(const Shape& shape, DType dtype, Device device) {
  Tensor::row_major_strides(shape, dtype);
  return {shape, dtype, device};
}

Shape reduced_shape(const Shape& shape, AxisSet reduced, bool keepdims) {
  Shape result;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const bool is_reduced = contains(reduced, axis);
    if (!is_reduced || keepdims) result.push_back(is_reduced ? 1 : shape[axis]);
  }
  return result;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  std::int64_t* extent = result.end() - shorter.size();
  for (const std::int64_t other : shorter) {
    if (*extent == 1) *extent = other;
    if (*extent++ != other && other != 1) {
      fail(ErrorKind::kValue, "shapes ", a, " and ", b, " could not be broadcast together");
    }
  }
  return result;
}

Strides broadcast_strides(const Tensor& tensor, const Shape& shape, const char* role) {
  Strides strides = Strides::filled(shape.size(), 0);
  const int missing = static_cast<int>(shape.size()) - tensor.ndim();
  for (int axis = 0; axis < tensor.ndim(); ++axis) {
    const std::int64_t extent = tensor.shape()[axis];
    if (missing < 0 || (extent != 1 && extent != shape[missing + axis])) {
      fail(ErrorKind::kValue, role, " has shape ", tensor.shape(), ", which does not broadcast to ",
           shape);
    }
    if (extent != 1) strides[missing + axis] = tensor.strides()[axis];
  }
  return strides;
}

Strides strides_of_mask(const Tensor& mask, const Shape& shape) {
  if (mask.dtype() != DType::kBool)
    fail(ErrorKind::kType, "where must be bool, got ", mask.dtype());
  return broadcast_strides(mask, shape, "where");
}

}  // namespace ndfold
