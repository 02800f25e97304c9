// Stands in for the back end in a build without CUDA.

#include "core/fail.h"
#include "core/storage.h"
#include "cuda/backend.h"

namespace ndfold::cuda {
namespace {

[[noreturn]] void refuse(std::string_view action, Device device) {
  fail(ErrorKind::kDevice, action, " on ", device, " needs a build with NDFOLD_CUDA=ON");
}

}  // namespace

bool is_built() { return false; }

int device_count() { return 0; }

void order_streams(Device device, Stream /*producer*/, Stream /*waiter*/) {
  refuse("a stream", device);
}

std::shared_ptr<void> allocate(std::int64_t /*bytes*/, Device device) {
  refuse("a tensor", device);
}

void copy_bytes(void* /*to*/, const void* /*from*/, std::int64_t /*bytes*/, Device device) {
  refuse("a copy", device);
}

void copy(const Tensor& from, const Tensor& /*to*/) { refuse("a copy", from.device()); }

void reduce(const Reduction& reduction) { refuse("a reduction", reduction.input.device()); }

}  // namespace ndfold::cuda
