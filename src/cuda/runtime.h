#pragma once

// The CUDA runtime, with every status checked.

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ndfold/device.h"

namespace ndfold::cuda {

// Throws unless `status` is success. `action` says what was being done.
void check(cudaError_t status, std::string_view action);

inline cudaStream_t stream() { return static_cast<cudaStream_t>(current_stream()); }

// Makes a device this thread's current one while it lives. Throws if it is not usable.
class DeviceScope {
 public:
  explicit DeviceScope(Device device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  int previous_ = 0;
  bool switched_ = false;
};

int multiprocessors(Device device);

// How many blocks of a kernel the current device runs at once.
template <class Argument>
std::int64_t resident_blocks(void (*kernel)(Argument), int threads, Device device) {
  int each = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, threads, 0),
        "sizing a kernel");
  return std::int64_t{each} * multiprocessors(device);
}

struct Grid {
  std::int64_t blocks;
  int threads;
};

template <class Argument>
void launch(void (*kernel)(Argument), Grid grid, const Argument& argument) {
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(grid.blocks));
  config.blockDim = dim3(static_cast<unsigned>(grid.threads));
  config.stream = stream();
  check(cudaLaunchKernelEx(&config, kernel, argument), "launching a kernel");
}

}  // namespace ndfold::cuda
