#pragma once

#include <cstdint>
#include <memory>

#include "ndfold/device.h"
#include "ndfold/tensor.h"

namespace ndfold {

// Uninitialised memory on the host, aligned for any dtype.
std::shared_ptr<void> allocate_on_host(std::int64_t bytes);

// As `allocate_on_host`, but zeroed. The system zeroes a large block as its pages are first
// touched.
std::shared_ptr<void> allocate_zeros_on_host(std::int64_t bytes);

// The bytes that a tensor's elements lie in, as offsets from its `data()`.
struct ByteRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

ByteRange byte_range(const Tensor& tensor);

bool may_overlap(const Tensor& a, const Tensor& b);

bool is_row_major(const Tensor& tensor);

// True only if no two elements share a byte. Strides that interleave count as if some did.
bool has_distinct_elements(const Tensor& tensor);

// Whether the elements fill their byte range, in any order, with no gap and no overlap.
bool is_dense(const Tensor& tensor);

// Whether every element's address is a multiple of its size.
bool is_aligned(const Tensor& tensor);

// The CUDA back end defines these, or its stand-in in a build without it. Both are ordered on the
// current stream.
namespace cuda {

std::shared_ptr<void> allocate(std::int64_t bytes, Device device);

// Either side may be on the host, and is then no longer in use when this returns.
void copy_bytes(void* to, const void* from, std::int64_t bytes, Device device);

}  // namespace cuda
}  // namespace ndfold
