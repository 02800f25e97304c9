#include "ops/copy.h"

#include "core/fail.h"
#include "core/storage.h"
#include "cpu/store.h"
#include "cuda/backend.h"

namespace ndfold {
namespace {

// Whether sending all the bytes that a tensor spans is both usable on a GPU and no more than its
// size.
bool travels_as_it_is(const Tensor& tensor) {
  const ByteRange range = byte_range(tensor);
  return !tensor.byte_swapped() && is_aligned(tensor) &&
         range.end - range.begin <= tensor.size() * itemsize(tensor.dtype());
}

Tensor packed_copy(const Tensor& tensor) {
  Tensor packed = Tensor::empty(tensor.shape(), tensor.dtype(), tensor.device());
  copy_elements(tensor, packed);
  return packed;
}

}  // namespace

void copy_elements(const Tensor& from, const Tensor& to) {
  if (is_complex(from.dtype()) || is_complex(to.dtype())) {
    fail(ErrorKind::kType, "unsupported dtype ",
         is_complex(to.dtype()) ? to.dtype() : from.dtype());
  }
  if (from.size() == 0) return;
  if (may_overlap(from, to)) return copy_elements(packed_copy(from), to);
  if (from.device().is_cpu()) {
    cpu::copy(from, to);
  } else {
    cuda::copy(from, to);
  }
}

Tensor Tensor::to(Device device) const {
  if (!defined() || node_) fail(ErrorKind::kValue, "to: the tensor has no elements to move");
  if (device == device_) return *this;
  if (!device.is_cpu() && !device_.is_cpu()) return to(Device::cpu()).to(device);

  const Tensor source = travels_as_it_is(*this) ? *this : packed_copy(*this);
  const ByteRange range = byte_range(source);
  const std::int64_t bytes = range.end - range.begin;
  const Tensor storage = empty({bytes}, DType::kUInt8, device);
  cuda::copy_bytes(storage.data_, source.data_ + range.begin, bytes,
                   device.is_cpu() ? device_ : device);
  return borrow(storage.data_ - range.begin, dtype_, shape_, source.strides_,
                {.owner = storage.owner_, .writable = is_dense(source), .device = device});
}

}  // namespace ndfold
