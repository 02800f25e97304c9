#pragma once

#include <cstdint>
#include <utility>

#include "module.h"
#include "ndfold/tensor.h"

namespace ndfold::python {

/// DLPack's device type and index.
using DLPackDevice = std::pair<std::int32_t, std::int32_t>;

DLPackDevice device_to_dlpack(Device device);

/// Where such memory is read. Pinned memory is the host's, and so is managed memory if no GPU is
/// usable. Throws BufferError for a device that is neither the CPU nor CUDA.
Device device_from_dlpack(DLPackDevice device);

/// Consumes a capsule. An unversioned one cannot say whether it may be written, so it is read-only
/// unless the producer's arrays are `always_writable`.
Tensor from_dlpack_capsule(const nb::capsule& capsule, bool always_writable);

/// A capsule that shares the tensor's memory. `copied` tells the consumer that no one else does.
nb::object to_versioned_capsule(const Tensor& tensor, bool copied);
nb::object to_unversioned_capsule(const Tensor& tensor);

}  // namespace ndfold::python
