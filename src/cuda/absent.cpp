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

std::vector<Device> devices() { return {}; }

void synchronize(Device device) {
  if (!device.is_cpu()) refuse("a wait", device);
}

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

void reduce(const Reduction& reduction) { refuse("a reduction", reduction.input().device()); }

void count_equal(const Tensor& a, const Tensor& /*b*/, AxisSet /*reduced*/, DType /*compared*/,
                 const Tensor& /*out*/) {
  refuse("a reduction", a.device());
}

void sweep_slices(const SweepJob& whole) { refuse("a reduction", whole.x.device()); }

void class_losses(const ClassLosses& losses) { refuse("a loss", losses.logits.device()); }

void make_losses_whole(const Tensor& halves) { refuse("a loss", halves.device()); }

void make_mean_loss_whole(const Tensor& total, const Tensor& /*divisor*/, const Tensor& /*mean*/,
                          const Tensor& /*mean_share*/) {
  refuse("a loss", total.device());
}

}  // namespace ndfold::cuda
