#include "cuda/kernels/elements.cuh"
#include "cuda/kernels/entries.h"

namespace ndfold::cuda {
namespace {

__global__ void copy_elements(const __grid_constant__ CopyJob job) {
  for (std::int64_t number = grid_thread(); number < job.layout.kept.size;
       number += grid_threads()) {
    const Offsets place = job.layout.locate(job.layout.kept, number);
    const ElementBits bits = load_as(job.from, place.bytes[0], job.to_dtype);
    store_bits(job.to + place.bytes[1], job.to_size, bits);
  }
}

}  // namespace

Kernel<CopyJob> copy_kernel() { return copy_elements; }

}  // namespace ndfold::cuda
