/// Tensors to and from DLPack capsules. nanobind's own ndarray hides the capsule's version and
/// flags, so only its plain structs are used here.

#include "dlpack.h"

#include <nanobind/ndarray.h>

#include <cstddef>
#include <memory>
#include <string>

#include "errors.h"
#include "loans.h"
#include "ndfold/error.h"

namespace ndfold::python {
namespace {

using DLTensor = nb::dlpack::dltensor;

/// DLManagedTensor.
struct Unversioned {
  static constexpr const char* kName = "dltensor";
  static constexpr const char* kUsedName = "used_dltensor";

  DLTensor tensor;
  void* context = nullptr;
  void (*deleter)(Unversioned*) = nullptr;
};

/// DLManagedTensorVersioned.
struct Versioned {
  static constexpr const char* kName = "dltensor_versioned";
  static constexpr const char* kUsedName = "used_dltensor_versioned";
  static constexpr std::uint32_t kMajor = 1;
  static constexpr std::uint64_t kReadOnly = 1;
  static constexpr std::uint64_t kCopied = 2;

  std::uint32_t major = kMajor;
  std::uint32_t minor = 0;
  void* context = nullptr;
  void (*deleter)(Versioned*) = nullptr;
  std::uint64_t flags = 0;
  DLTensor tensor;
};

[[noreturn]] void throw_buffer_error(const std::string& message) {
  throw nb::buffer_error(message.c_str());
}

nb::dlpack::dtype_code type_code(DType dtype) {
  using enum nb::dlpack::dtype_code;
  switch (kind(dtype)) {
    case DTypeKind::kBool:
      return Bool;
    case DTypeKind::kSigned:
      return Int;
    case DTypeKind::kUnsigned:
      return UInt;
    case DTypeKind::kComplex:
      return Complex;
    case DTypeKind::kFloat:
      break;
  }
  return dtype == DType::kBFloat16 ? Bfloat : Float;
}

nb::dlpack::dtype dtype_to_dlpack(DType dtype) {
  return {.code = static_cast<std::uint8_t>(type_code(dtype)),
          .bits = static_cast<std::uint8_t>(8 * itemsize(dtype)),
          .lanes = 1};
}

DType dtype_from_dlpack(nb::dlpack::dtype dtype) {
  for (std::size_t i = 0; i < kDTypes.size(); ++i) {
    if (dtype_to_dlpack(static_cast<DType>(i)) == dtype) return static_cast<DType>(i);
  }
  throw Error(ErrorKind::kType, "unsupported dtype (DLPack type code " +
                                    std::to_string(dtype.code) + ", " + std::to_string(dtype.bits) +
                                    " bits)");
}

Strides byte_strides(const DLTensor& source, const Shape& shape, DType dtype) {
  if (source.strides == nullptr) return Tensor::row_major_strides(shape, dtype);
  Strides strides(source.strides, source.strides + source.ndim);
  for (std::int64_t& stride : strides) stride *= itemsize(dtype);
  return strides;
}

template <class Managed>
void release(void* handle) {
  auto* managed = static_cast<Managed*>(handle);
  if (managed->deleter != nullptr) managed->deleter(managed);
}

template <class Managed>
Managed* contents(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, Managed::kName) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::kName));
}

template <class Managed>
Tensor consume(const nb::capsule& capsule, Managed* managed, bool writable) {
  // The new name tells the capsule's destructor that the memory is ours to release.
  PyCapsule_SetName(capsule.ptr(), Managed::kUsedName);
  const std::shared_ptr<void> owner = make_loan(managed, &release<Managed>);

  const DLTensor& source = managed->tensor;
  const DType dtype = dtype_from_dlpack(source.dtype);
  const Shape shape(source.shape, source.shape + source.ndim);
  const Device device = device_from_dlpack({source.device.device_type, source.device.device_id});
  // A null pointer must stay one, to be refused.
  const std::uint64_t offset = source.data != nullptr ? source.byte_offset : 0;
  return Tensor::borrow(static_cast<std::byte*>(source.data) + offset, dtype, shape,
                        byte_strides(source, shape, dtype),
                        {.owner = owner, .writable = writable, .device = device});
}

Strides element_strides(const Tensor& tensor) {
  Strides strides = tensor.strides();
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (strides[axis] % itemsize(tensor.dtype()) != 0 && tensor.shape()[axis] > 1) {
      throw_buffer_error("DLPack needs strides of whole elements, not " +
                         to_string(tensor.strides()) + " bytes; ask for a copy");
    }
    strides[axis] /= itemsize(tensor.dtype());
  }
  return strides;
}

/// What an exported capsule points into, freed when the consumer calls the deleter.
template <class Managed>
struct Export {
  Managed managed;
  std::shared_ptr<void> owner;
  Shape shape;
  Strides strides;
};

template <class Managed>
nb::object to_capsule(const Tensor& tensor, const Managed& header) {
  if (tensor.byte_swapped()) {
    throw_buffer_error("DLPack needs the machine's byte order; ask for a copy");
  }
  auto held = std::make_unique<Export<Managed>>(
      Export<Managed>{header, tensor.owner(), tensor.shape(), element_strides(tensor)});
  const auto [device_type, device_id] = device_to_dlpack(tensor.device());
  held->managed.tensor = {.data = const_cast<std::byte*>(tensor.data()),
                          .device = {device_type, device_id},
                          .ndim = tensor.ndim(),
                          .dtype = dtype_to_dlpack(tensor.dtype()),
                          .shape = held->shape.data(),
                          .strides = held->strides.data()};
  held->managed.deleter = [](Managed* self) {
    delete static_cast<Export<Managed>*>(self->context);
  };
  Managed& managed = held->managed;
  nb::object capsule = checked(PyCapsule_New(&managed, Managed::kName, [](PyObject* self) {
    if (auto* unconsumed = contents<Managed>(self)) release<Managed>(unconsumed);
  }));
  managed.context = held.release();
  return capsule;
}

}  // namespace

DLPackDevice device_to_dlpack(Device device) {
  return {device.is_cpu() ? nb::device::cpu::value : nb::device::cuda::value, device.index};
}

Device device_from_dlpack(DLPackDevice device) {
  switch (device.first) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
    case nb::device::rocm_host::value:
      return Device::cpu();
    case nb::device::cuda::value:
      return Device::cuda(device.second);
    case nb::device::cuda_managed::value:
      return cuda::device_count() > 0 ? Device::cuda(device.second) : Device::cpu();
    default:
      throw_buffer_error("DLPack device type " + std::to_string(device.first) +
                         " is neither the CPU nor CUDA");
  }
}

Tensor from_dlpack_capsule(const nb::capsule& capsule, bool always_writable) {
  if (auto* managed = contents<Versioned>(capsule.ptr())) {
    if (managed->major != Versioned::kMajor) {
      throw_buffer_error("DLPack version " + std::to_string(managed->major) + " is not supported");
    }
    // A write into the producer's throw-away copy would be lost.
    return consume(capsule, managed,
                   (managed->flags & (Versioned::kReadOnly | Versioned::kCopied)) == 0);
  }
  if (auto* managed = contents<Unversioned>(capsule.ptr())) {
    return consume(capsule, managed, always_writable);
  }
  throw_buffer_error("expected an unused DLPack capsule, got " + quoted(capsule));
}

nb::object to_versioned_capsule(const Tensor& tensor, bool copied) {
  Versioned header;
  header.flags = (tensor.writable() ? 0 : Versioned::kReadOnly) | (copied ? Versioned::kCopied : 0);
  return to_capsule(tensor, header);
}

nb::object to_unversioned_capsule(const Tensor& tensor) {
  if (!tensor.writable()) {
    throw_buffer_error("a read-only tensor needs DLPack 1.0: pass max_version=(1, 0)");
  }
  return to_capsule(tensor, Unversioned{});
}

}  // namespace ndfold::python
