#include "cuda/runtime.h"

#include <cuda.h>

#include "core/fail.h"
#include "cuda/cards.h"

namespace ndfold::cuda {
namespace {

// Linking the driver would keep the library from loading on a machine without one.
template <class Function>
Function* driver_function(const char* name) {
  void* address = nullptr;
#if CUDART_VERSION >= 13000
  cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault);
#else
  cudaGetDriverEntryPoint(name, &address, cudaEnableDefault);
#endif
  return reinterpret_cast<Function*>(address);
}

}  // namespace

void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next library to ask would take this error for its own.
  fail(status == cudaErrorMemoryAllocation ? ErrorKind::kMemory : ErrorKind::kDevice,
       "CUDA failed while ", action, ": ", cudaGetErrorString(status));
}

bool is_built() { return true; }

DeviceScope::DeviceScope(Device device) {
  require_usable(device);
  check(cudaGetDevice(&previous_), "looking for a GPU");
  if (device.index == previous_) return;
  check(cudaSetDevice(device.index), "selecting " + to_string(device));
  switched_ = true;
}

DeviceScope::~DeviceScope() {
  if (!switched_) return;
  // Selecting a device creates its context, which takes much of its memory. A thread that has never
  // chosen one is said to be on device 0, and goes back to having no context.
  static auto* const kGetState =
      driver_function<decltype(cuDevicePrimaryCtxGetState)>("cuDevicePrimaryCtxGetState");
  static auto* const kSetContext = driver_function<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  unsigned flags = 0;
  int has_context = 1;
  // These fail only if the driver has, and then the next checked call says so.
  if (kGetState != nullptr && kSetContext != nullptr) kGetState(previous_, &flags, &has_context);
  if (has_context != 0) {
    cudaSetDevice(previous_);
  } else {
    kSetContext(nullptr);
  }
}

int multiprocessors(Device device) {
  int count = 0;
  check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device.index),
        "reading the GPU's size");
  return count;
}

void order_streams(Device device, Stream producer, Stream waiter) {
  if (producer == waiter) return;
  const DeviceScope scope(device);
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
  cudaError_t status = cudaEventRecord(event, static_cast<cudaStream_t>(producer));
  if (status == cudaSuccess) status = cudaStreamWaitEvent(static_cast<cudaStream_t>(waiter), event);
  const cudaError_t destroyed = cudaEventDestroy(event);
  check(status != cudaSuccess ? status : destroyed, "ordering two streams");
}

}  // namespace ndfold::cuda
