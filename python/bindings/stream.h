#pragma once

/// CUDA streams as Python passes them: a `cudaStream_t` as an integer, with DLPack's special
/// values.

#include <bit>
#include <cstdint>

#include "ndfold/device.h"

namespace ndfold::python {

inline constexpr std::intptr_t kNoOrdering = -1;
inline constexpr std::intptr_t kLegacyStream = 1;

inline cuda::Stream stream_from_number(std::intptr_t number) {
  return number == kLegacyStream ? nullptr : std::bit_cast<cuda::Stream>(number);
}

inline std::intptr_t stream_to_number(cuda::Stream stream) {
  return stream == nullptr ? kLegacyStream : std::bit_cast<std::intptr_t>(stream);
}

}  // namespace ndfold::python
