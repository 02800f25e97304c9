#include "cuda/runtime.h"

#include "core/fail.h"

namespace ndfold::cuda {

void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next library to ask would take this error for its own.
  fail(status == cudaErrorMemoryAllocation ? ErrorKind::kMemory : ErrorKind::kDevice,
       "CUDA failed while ", action, ": ", cudaGetErrorString(status));
}

bool is_built() { return true; }

int device_count() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

DeviceScope::DeviceScope(Device device) {
  check(cudaGetDevice(&previous_), "looking for a GPU");
  if (device.index == previous_) return;
  check(cudaSetDevice(device.index), "selecting " + to_string(device));
  switched_ = true;
}

DeviceScope::~DeviceScope() {
  // This fails only if the driver has, and then the next checked call says so.
  if (switched_) cudaSetDevice(previous_);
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
