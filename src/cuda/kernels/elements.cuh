#pragma once

// Reading and writing elements whose dtype is known only at run time.

#include <cuda_runtime.h>

#include "core/cast.h"
#include "cuda/job.h"

namespace ndfold::cuda {

__device__ __forceinline__ std::int64_t grid_thread() {
  return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ __forceinline__ std::int64_t grid_threads() {
  return std::int64_t{gridDim.x} * blockDim.x;
}

template <class Word>
__device__ __forceinline__ Word read_only(const std::byte* address) {
  return __ldg(reinterpret_cast<const Word*>(address));
}

__device__ __forceinline__ ElementBits load_bits(const std::byte* address, int size) {
  if (size == 4) return *reinterpret_cast<const std::uint32_t*>(address);
  if (size == 8) return *reinterpret_cast<const std::uint64_t*>(address);
  if (size == 2) return *reinterpret_cast<const std::uint16_t*>(address);
  return *reinterpret_cast<const std::uint8_t*>(address);
}

__device__ __forceinline__ void store_bits(std::byte* address, int size, ElementBits bits) {
  if (size == 4) *reinterpret_cast<std::uint32_t*>(address) = static_cast<std::uint32_t>(bits);
  if (size == 8) *reinterpret_cast<std::uint64_t*>(address) = bits;
  if (size == 2) *reinterpret_cast<std::uint16_t*>(address) = static_cast<std::uint16_t>(bits);
  if (size == 1) *reinterpret_cast<std::uint8_t*>(address) = static_cast<std::uint8_t>(bits);
}

// One copy of all the casts serves a whole file of kernels.
[[maybe_unused]] static __device__ __noinline__ ElementBits cast_by_call(ElementBits bits,
                                                                         DType from, DType to) {
  return cast_bits(bits, from, to);
}

__device__ __forceinline__ ElementBits cast_if_needed(ElementBits bits, DType from, DType to) {
  return from == to ? bits : cast_by_call(bits, from, to);
}

__device__ __forceinline__ ElementBits load_as(const Stored& from, std::int64_t offset, DType to) {
  return cast_if_needed(load_bits(from.data + offset, from.size), from.dtype, to);
}

// A stored element, cast as the recipe asks and then to `reads`.
__device__ __forceinline__ ElementBits cast_input(const Job& job, ElementBits bits, DType reads) {
  const DType asked = job.recipe().input;
  return cast_if_needed(cast_if_needed(bits, job.operands.input.dtype, asked), asked, reads);
}

__device__ __forceinline__ bool mask_keeps(const Operands& operands, std::int64_t offset) {
  return operands.mask == nullptr ||
         (read_only<std::uint8_t>(operands.mask + offset) != 0) != operands.mask_inverted;
}

// Whether R runs a stage, and so keeps its results in the job's slices. See stages.cuh.
template <class R>
inline constexpr bool kIsStage = requires {
  typename R::Stage;
};

// Stands in the output for a result that the redo will supply. As a float it is a NaN with a
// payload, which no reduction returns. Integer results are either all redone or all proven.
inline constexpr ElementBits kUnproven = ~ElementBits{0};

// `value` has the dtype `lanes`.
__device__ __forceinline__ void store_result(const Result& result, std::int64_t index,
                                             ElementBits value, DType lanes) {
  const DType dtype = result.recipe.result;
  if (lanes == DType::kFloat64 && dtype == DType::kFloat32) {
    value = reinterpret<std::uint32_t>(static_cast<float>(reinterpret<double>(value)));
  } else if (dtype != lanes) {
    value = cast_by_call(value, lanes, dtype);
  }
  store_bits(result.output + index * result.size, result.size, value);
}

}  // namespace ndfold::cuda
