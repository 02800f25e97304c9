#pragma once

// Takes the place of CUDA's header, so that the back end's own sources, kernels included, compile
// as C++ and run on the host. It has only what they use.

#include <cstddef>
#include <cstring>
#include <functional>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the names are CUDA's.

#define CUDART_VERSION 13000

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __grid_constant__
#define __launch_bounds__(...)
// Blocks run one after the other, so one static variable serves them all.
#define __shared__ static

struct dim3 {
  explicit dim3(unsigned x = 1) : x(x) {}
  unsigned x;
};

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

extern dim3 threadIdx;
extern dim3 blockIdx;
extern dim3 blockDim;
extern dim3 gridDim;

void __syncthreads();
int __syncthreads_or(int predicate);
long long __shfl_xor_sync(unsigned mask, long long value, int distance);
inline void __threadfence() {}

// Threads change only at barriers and shuffles, so any update is atomic.
template <class T>
T atomicAdd(T* address, T amount) {
  return (*address += amount) - amount;
}

inline unsigned atomicOr(unsigned* address, unsigned bits) {
  const unsigned before = *address;
  *address |= bits;
  return before;
}

namespace emulator {

// Faults the kernel unless the bytes are aligned to their size and lie in one device allocation.
void check_access(const void* address, std::size_t bytes);

// Through `check_access`, so far.
std::size_t bytes_loaded();

// Runs blocks and their threads last to first, which shows up a missing barrier.
void set_reversed(bool reversed);

// Makes the runtime call after the next `calls` fail. A negative number switches this off.
void fail_after(int calls);

struct Card {
  int capability = 90;
  bool has_memory_pools = true;
  bool has_context = false;
};

Card& card(int device);
int& driver_version();

// Kernels run at once, but the events after them count as pending until something waits for them,
// or this is called.
void finish(const void* stream);
int live_events();

// While a stream is captured, asking after an event spoils the capture, unless the mode is relaxed.
void begin_capture(const void* stream);
// False if it was spoilt.
bool end_capture();

}  // namespace emulator

template <class T>
T __ldg(const T* address) {
  emulator::check_access(address, sizeof(T));
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

enum cudaError_t {
  cudaSuccess,
  cudaErrorMemoryAllocation,
  cudaErrorInvalidDevice,
  cudaErrorInvalidConfiguration,
  cudaErrorIllegalAddress,
  cudaErrorLaunchFailure,
  cudaErrorNotReady,
  cudaErrorUnknown,
};

enum cudaDeviceAttr {
  cudaDevAttrComputeCapabilityMajor,
  cudaDevAttrComputeCapabilityMinor,
  cudaDevAttrMemoryPoolsSupported,
  cudaDevAttrMultiProcessorCount,
};

enum cudaStreamCaptureMode { cudaStreamCaptureModeGlobal, cudaStreamCaptureModeRelaxed };
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone, cudaStreamCaptureStatusActive };

enum {
  cudaEnableDefault,
  cudaEventDisableTiming,
  cudaMemAllocationTypePinned,
  cudaMemLocationTypeDevice,
  cudaMemPoolAttrReleaseThreshold,
  cudaMemcpyDefault,
};

using cudaStream_t = struct Stream*;
using cudaEvent_t = struct Event*;
using cudaMemPool_t = struct Pool*;

struct cudaMemPoolProps {
  int allocType;
  struct {
    int type;
    int id;
  } location;
};

struct cudaLaunchConfig_t {
  dim3 gridDim{};
  dim3 blockDim{};
  cudaStream_t stream = nullptr;
};

const char* cudaGetErrorString(cudaError_t status);
cudaError_t cudaGetLastError();
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);
cudaError_t cudaDriverGetVersion(int* version);
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** address, unsigned version,
                                             unsigned long long flags);
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode);
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status);
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventQuery(cudaEvent_t event);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties);
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, int attribute, void* value);
cudaError_t cudaMallocFromPoolAsync(void** block, std::size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream);
cudaError_t cudaFreeAsync(void* block, cudaStream_t stream);
cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, int kind,
                            cudaStream_t stream);

namespace emulator {

cudaError_t launch(const cudaLaunchConfig_t& config, const std::function<void()>& kernel);

}  // namespace emulator

template <class Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel /*kernel*/,
                                                          int threads,
                                                          std::size_t /*shared_bytes*/) {
  *blocks = 256 / threads;
  return cudaSuccess;
}

template <class Argument>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Argument),
                               const Argument& argument) {
  return emulator::launch(*config, [&] { kernel(argument); });
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
