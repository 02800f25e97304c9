// Two small GPUs whose memory is the host's, and whose streams run everything at once.

#include <cuda_runtime.h>

#include <cstdint>
#include <map>
#include <new>

#include "blocks.h"

namespace {

constexpr int kDevices = 2;
constexpr int kMultiprocessors = 2;
constexpr std::size_t kMemoryBytes = std::size_t{1} << 30;
constexpr std::align_val_t kAlignment{256};

int current_device = 0;
int calls_before_failure = -1;
std::size_t loaded = 0;

// The size of each block, by its address. It outlives the tensors in static storage.
std::map<std::uintptr_t, std::size_t>& allocations() {
  static auto& blocks = *new std::map<std::uintptr_t, std::size_t>;
  return blocks;
}

cudaError_t next_status() {
  return calls_before_failure >= 0 && calls_before_failure-- == 0 ? cudaErrorUnknown : cudaSuccess;
}

template <class Action>
cudaError_t unless_failing(Action action) {
  const cudaError_t status = next_status();
  if (status == cudaSuccess) action();
  return status;
}

}  // namespace

namespace emulator {

void fail_after(int calls) { calls_before_failure = calls; }

std::size_t bytes_loaded() { return loaded; }

void check_access(const void* address, std::size_t bytes) {
  loaded += bytes;
  const auto first = reinterpret_cast<std::uintptr_t>(address);
  auto block = allocations().upper_bound(first);
  if (first % bytes != 0 || block == allocations().begin()) fault(cudaErrorIllegalAddress);
  --block;
  if (first + bytes > block->first + block->second) fault(cudaErrorIllegalAddress);
}

cudaError_t launch(const cudaLaunchConfig_t& config, const std::function<void()>& kernel) {
  const cudaError_t status = next_status();
  return status != cudaSuccess ? status : run_grid(config.gridDim.x, config.blockDim.x, kernel);
}

}  // namespace emulator

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.

const char* cudaGetErrorString(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorInvalidDevice:
      return "invalid device ordinal";
    case cudaErrorInvalidConfiguration:
      return "invalid launch shape";
    case cudaErrorIllegalAddress:
      return "a load was misaligned or out of bounds";
    case cudaErrorLaunchFailure:
      return "threads wait at a barrier that others never reach";
    default:
      return "planted failure";
  }
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaGetDeviceCount(int* count) {
  return unless_failing([&] { *count = kDevices; });
}

cudaError_t cudaGetDevice(int* device) {
  return unless_failing([&] { *device = current_device; });
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= kDevices) return cudaErrorInvalidDevice;
  return unless_failing([&] { current_device = device; });
}

cudaError_t cudaDeviceGetAttribute(int* value, int /*attribute*/, int /*device*/) {
  return unless_failing([&] { *value = kMultiprocessors; });
}

cudaError_t cudaDeviceSynchronize() { return next_status(); }
cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return next_status(); }
cudaError_t cudaStreamWaitEvent(cudaStream_t /*stream*/, cudaEvent_t /*event*/) {
  return next_status();
}
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* /*event*/, unsigned /*flags*/) {
  return next_status();
}
cudaError_t cudaEventRecord(cudaEvent_t /*event*/, cudaStream_t /*stream*/) {
  return next_status();
}
cudaError_t cudaEventDestroy(cudaEvent_t /*event*/) { return next_status(); }

cudaError_t cudaMemPoolCreate(cudaMemPool_t* /*pool*/, const cudaMemPoolProps* /*properties*/) {
  return next_status();
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, int /*attribute*/, void* /*value*/) {
  return next_status();
}

cudaError_t cudaMallocFromPoolAsync(void** block, std::size_t bytes, cudaMemPool_t /*pool*/,
                                    cudaStream_t /*stream*/) {
  if (bytes > kMemoryBytes) return cudaErrorMemoryAllocation;
  return unless_failing([&] {
    *block = std::memset(operator new(bytes, kAlignment), 0xa5, bytes);
    allocations()[reinterpret_cast<std::uintptr_t>(*block)] = bytes;
  });
}

cudaError_t cudaFreeAsync(void* block, cudaStream_t /*stream*/) {
  allocations().erase(reinterpret_cast<std::uintptr_t>(block));
  operator delete(block, kAlignment);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t /*stream*/) {
  return unless_failing([&] { std::memset(to, value, bytes); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, int /*kind*/,
                            cudaStream_t /*stream*/) {
  return unless_failing([&] { std::memcpy(to, from, bytes); });
}

// NOLINTEND(readability-identifier-naming)
