#include "ndfold/tensor.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "core/fail.h"
#include "core/storage.h"

namespace ndfold {
namespace {

// The number of elements. Like NumPy, refuses a shape whose non-empty axes overflow, even beside an
// empty one, so that no product of extents or stride made from them can overflow later.
std::int64_t checked_size(const Shape& shape, DType dtype) {
  if (shape.size() > kMaxDimensions) {
    fail(ErrorKind::kValue, "a tensor has at most ", kMaxDimensions, " dimensions, got ",
         static_cast<int>(shape.size()));
  }
  std::int64_t size = 1;
  std::int64_t bytes = itemsize(dtype);
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail(ErrorKind::kValue, "shape ", shape, " has a negative extent");
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(extent, 1), &bytes)) {
      fail(ErrorKind::kValue, "shape ", shape, " of ", dtype, " is too big: its size overflows");
    }
    size *= extent;
  }
  return size;
}

void check_strides(const Shape& shape, const Strides& strides) {
  if (strides.size() != shape.size()) {
    fail(ErrorKind::kValue, "strides ", strides, " do not match shape ", shape);
  }
  constexpr double kAddressSpace = 0x1p62;
  double reach = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    reach += static_cast<double>(shape[axis] - 1) * std::abs(static_cast<double>(strides[axis]));
  }
  if (reach >= kAddressSpace) {
    fail(ErrorKind::kValue, "strides ", strides, " overflow with shape ", shape);
  }
}

Strides packed_strides(const Shape& shape, DType dtype) {
  Strides strides = shape;
  std::int64_t stride = itemsize(dtype);
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

}  // namespace

Strides Tensor::row_major_strides(const Shape& shape, DType dtype) {
  checked_size(shape, dtype);
  return packed_strides(shape, dtype);
}

Tensor Tensor::empty(const Shape& shape, DType dtype, Device device) {
  Tensor tensor;
  tensor.size_ = checked_size(shape, dtype);
  const std::int64_t bytes = tensor.size_ * itemsize(dtype);
  tensor.owner_ = device.is_cpu() ? allocate_on_host(bytes) : cuda::allocate(bytes, device);
  tensor.data_ = static_cast<std::byte*>(tensor.owner_.get());
  tensor.shape_ = shape;
  tensor.strides_ = packed_strides(shape, dtype);
  tensor.device_ = device;
  tensor.dtype_ = dtype;
  tensor.writable_ = true;
  return tensor;
}

Tensor Tensor::borrow(const void* data, DType dtype, const Shape& shape, const Strides& strides,
                      Borrowed borrowed) {
  Tensor tensor;
  tensor.size_ = checked_size(shape, dtype);
  check_strides(shape, strides);
  if (data == nullptr && tensor.size_ > 0) {
    fail(ErrorKind::kValue, "a tensor of shape ", shape, " cannot borrow a null pointer");
  }
  tensor.data_ = static_cast<std::byte*>(const_cast<void*>(data));
  tensor.owner_ = std::move(borrowed.owner);
  tensor.shape_ = shape;
  tensor.strides_ = strides;
  tensor.device_ = borrowed.device;
  tensor.dtype_ = dtype;
  tensor.writable_ = borrowed.writable;
  tensor.byte_swapped_ = borrowed.byte_swapped && itemsize(dtype) > 1;
  return tensor;
}

Tensor Tensor::recorded(const TensorSpec& spec, std::shared_ptr<Node> node) {
  if (!node) fail(ErrorKind::kValue, "a recorded tensor needs a node");
  Tensor tensor;
  tensor.size_ = checked_size(spec.shape, spec.dtype);
  tensor.node_ = std::move(node);
  tensor.shape_ = spec.shape;
  tensor.strides_ = packed_strides(spec.shape, spec.dtype);
  tensor.device_ = spec.device;
  tensor.dtype_ = spec.dtype;
  return tensor;
}

Tensor Tensor::weak(const Scalar& value, DTypeKind kind) {
  Tensor tensor = empty({}, value.dtype());
  std::memcpy(tensor.data_, value.data(), itemsize(value.dtype()));
  tensor.weak_kind_ = kind;
  tensor.weak_side_ = static_cast<std::int8_t>(value.side());
  return tensor;
}

std::byte* Tensor::mutable_data() const {
  if (!writable_) fail(ErrorKind::kValue, "the tensor is read-only");
  return data_;
}

Scalar Tensor::at(const Dims& index) const {
  if (node_)
    fail(ErrorKind::kValue,
         "at: a recorded tensor has no elements to read or branch on; choose with where instead");
  if (!defined()) fail(ErrorKind::kValue, "at: the tensor is undefined");
  if (index.size() != shape_.size() && !(index.empty() && size_ == 1)) {
    fail(ErrorKind::kValue, "at: index ", index, " names no single element of shape ", shape_);
  }
  const std::byte* element = data_;
  for (std::size_t axis = 0; axis < index.size(); ++axis) {
    if (index[axis] < 0 || index[axis] >= shape_[axis]) {
      fail(ErrorKind::kValue, "at: index ", index, " is outside shape ", shape_);
    }
    element += index[axis] * strides_[axis];
  }
  std::array<std::byte, 16> bytes{};
  const int size = itemsize(dtype_);
  if (device_.is_cpu()) {
    std::copy_n(element, size, bytes.begin());
  } else {
    cuda::copy_bytes(bytes.data(), element, size, device_);
  }
  const int part = itemsize(real_dtype(dtype_));
  for (int start = 0; byte_swapped_ && start < size; start += part) {
    std::reverse(bytes.begin() + start, bytes.begin() + start + part);
  }
  const Scalar value(bytes.data(), dtype_);
  return weak_side_ == 0 ? value : Scalar::beside(value.as<double>(), weak_side_);
}

}  // namespace ndfold
