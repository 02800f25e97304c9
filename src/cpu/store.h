#pragma once

#include <cstddef>
#include <cstdint>

#include "ndfold/tensor.h"

namespace ndfold::cpu {

// Casts `count` adjacent values to `target`'s dtype, and stores them `stride` bytes apart in it,
// from byte `offset` on.
void store_values(const std::byte* values, DType dtype, std::int64_t count, const Tensor& target,
                  std::int64_t offset, std::int64_t stride);

// Casts each element of `from` into `to`, which has the same shape and does not overlap it.
void copy(const Tensor& from, const Tensor& to);

}  // namespace ndfold::cpu
