#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "ndfold/device.h"
#include "ndfold/dtype.h"
#include "ndfold/scalar.h"
#include "ndfold/shape.h"

namespace ndfold {

/// What a recorder attaches to a tensor in place of storage.
class Node {
 public:
  virtual ~Node() = default;

  /// Whether its elements belong to another tensor, as those of an argument or a view do. Its own
  /// views hold it, as its copies do.
  bool is_aliased = false;
};

/// A tensor without its elements.
struct TensorSpec {
  Shape shape;
  DType dtype = DType::kFloat64;
  Device device = {};

  bool operator==(const TensorSpec&) const = default;
};

/// What there is to know about memory that someone else allocated.
struct Borrowed {
  std::shared_ptr<void> owner = nullptr;  ///< Kept alive by the tensor and its copies.
  bool writable = false;
  bool byte_swapped = false;
  Device device = {};
};

/// A strided view on shared or borrowed storage. Copies share the elements.
class Tensor {
 public:
  /// A placeholder with no elements, for which `defined()` is false.
  Tensor() = default;

  /// New storage in row-major order, not initialised.
  static Tensor empty(const Shape& shape, DType dtype, Device device = {});

  /// A view on memory of any alignment. `data` is the address of element (0, ..., 0).
  static Tensor borrow(const void* data, DType dtype, const Shape& shape, const Strides& strides,
                       Borrowed borrowed = {});

  /// A row-major view on `data`, writable unless `T` is const.
  template <class T>
  static Tensor borrow(T* data, const Shape& shape) {
    constexpr DType kDType = dtype_of<std::remove_const_t<T>>();
    return borrow(data, kDType, shape, row_major_strides(shape, kDType),
                  {.writable = !std::is_const_v<T>});
  }

  /// A tensor that stands for a recorded value.
  static Tensor recorded(const TensorSpec& spec, std::shared_ptr<Node> node);

  /// A 0-d tensor that mixes with others as a Python number does: it takes their dtype, unless its
  /// kind is a later one. An integer past 64 bits is a float64 `value` of an integer `kind`.
  static Tensor weak(const Scalar& value, DTypeKind kind);
  static Tensor weak(const Scalar& value) { return weak(value, kind(value.dtype())); }

  static Strides row_major_strides(const Shape& shape, DType dtype);

  bool defined() const { return size_ >= 0; }
  const Shape& shape() const { return shape_; }
  const Strides& strides() const { return strides_; }
  int ndim() const { return static_cast<int>(shape_.size()); }
  std::int64_t size() const { return size_; }
  DType dtype() const { return dtype_; }
  Device device() const { return device_; }
  bool writable() const { return writable_; }
  bool byte_swapped() const { return byte_swapped_; }
  std::optional<DTypeKind> weak_kind() const { return weak_kind_; }
  TensorSpec spec() const { return {shape_, dtype_, device_}; }
  const std::shared_ptr<void>& owner() const { return owner_; }
  const std::shared_ptr<Node>& node() const { return node_; }

  const std::byte* data() const { return data_; }
  /// Throws if the tensor is read-only.
  std::byte* mutable_data() const;

  /// The element at `index`, one entry per dimension. A tensor of one element needs no index.
  Scalar at(const Dims& index = {}) const;

  template <class T>
  T item(const Dims& index = {}) const {
    return at(index).as<T>();
  }

  /// This tensor if it is on `device` already, else a copy there. The copy of a broadcast tensor
  /// may be broadcast too, and is then read-only.
  Tensor to(Device device) const;

 private:
  std::byte* data_ = nullptr;
  std::shared_ptr<void> owner_;
  std::shared_ptr<Node> node_;
  Shape shape_;
  Strides strides_;
  std::int64_t size_ = -1;
  Device device_;
  DType dtype_ = DType::kFloat64;
  bool writable_ = false;
  bool byte_swapped_ = false;
  std::optional<DTypeKind> weak_kind_;
  std::int8_t weak_side_ = 0;  // As `Scalar::side`.
};

/// A tensor or a number, which is weak.
struct Operand : Tensor {
  Operand(Tensor tensor) : Tensor(std::move(tensor)) {}
  template <Number T>
  Operand(T number) : Tensor(weak(number)) {}
};

}  // namespace ndfold
