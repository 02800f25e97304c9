#include "cuda/kernels/elements.cuh"
#include "cuda/kernels/entries.h"

namespace ndfold::cuda {
namespace {

__global__ void copy_elements(const __grid_constant__ CopyJob job) {
  const std::int64_t threads = std::int64_t{gridDim.x} * blockDim.x;
  std::int64_t number = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  for (; number < job.layout.kept.size; number += threads) {
    const Offsets place = job.layout.locate(job.layout.kept, number);
    ElementBits bits = load_bits(job.from + place.bytes[0], job.from_size);
    if (job.from_dtype != job.to_dtype) bits = cast_by_call(bits, job.from_dtype, job.to_dtype);
    store_bits(job.to + place.bytes[1], job.to_size, bits);
  }
}

}  // namespace

Kernel<CopyJob> copy_kernel() { return copy_elements; }

}  // namespace ndfold::cuda
