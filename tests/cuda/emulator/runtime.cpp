// Two small GPUs whose memory is the host's, and whose streams run everything at once.

#include <cuda.h>
#include <cuda_runtime.h>

#include <array>
#include <cstdint>
#include <map>
#include <new>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "blocks.h"

struct Event {
  int device;
  const void* stream = nullptr;
  bool is_pending = false;
};

namespace {

constexpr int kDevices = 2;
constexpr int kMultiprocessors = 2;
constexpr std::size_t kMemoryBytes = std::size_t{1} << 30;
constexpr std::align_val_t kAlignment{256};

int current_device = 0;
int calls_before_failure = -1;
std::size_t loaded = 0;
std::array<emulator::Card, kDevices> cards;
auto& events = *new std::set<Event*>;
std::optional<const void*> captured;
bool is_capture_spoilt = false;
cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;

// The size of each block, by its address. It outlives the tensors in static storage.
std::map<std::uintptr_t, std::size_t>& allocations() {
  static auto& blocks = *new std::map<std::uintptr_t, std::size_t>;
  return blocks;
}

cudaError_t next_status() {
  return calls_before_failure >= 0 && calls_before_failure-- == 0 ? cudaErrorUnknown : cudaSuccess;
}

// For the calls that create the current device's context if it has none.
cudaError_t status_in_context() {
  cards[current_device].has_context = true;
  return next_status();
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

Card& card(int device) { return cards.at(device); }

int& driver_version() {
  static int version = CUDART_VERSION;
  return version;
}

void finish(const void* stream) {
  for (Event* event : events) {
    event->is_pending &= event->device != current_device || event->stream != stream;
  }
}

int live_events() { return static_cast<int>(events.size()); }

void begin_capture(const void* stream) { captured = stream; }

bool end_capture() {
  captured.reset();
  return !std::exchange(is_capture_spoilt, false);
}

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
  const cudaError_t status = status_in_context();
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
  return unless_failing([&] {
    current_device = device;
    cards[device].has_context = true;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  if (device < 0 || device >= kDevices) return cudaErrorInvalidDevice;
  const emulator::Card& card = cards[device];
  const std::array<int, 4> values{card.capability / 10, card.capability % 10,
                                  card.has_memory_pools ? 1 : 0, kMultiprocessors};
  return unless_failing([&] { *value = values[attribute]; });
}

cudaError_t cudaDriverGetVersion(int* version) {
  return unless_failing([&] { *version = emulator::driver_version(); });
}

CUresult cuCtxSetCurrent(CUcontext /*context*/) {
  current_device = 0;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(int device, unsigned* /*flags*/, int* is_active) {
  *is_active = cards[device].has_context ? 1 : 0;
  return CUDA_SUCCESS;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** address, unsigned /*version*/,
                                             unsigned long long /*flags*/) {
  const std::map<std::string_view, void*> functions{
      {"cuCtxSetCurrent", reinterpret_cast<void*>(cuCtxSetCurrent)},
      {"cuDevicePrimaryCtxGetState", reinterpret_cast<void*>(cuDevicePrimaryCtxGetState)}};
  *address = functions.at(name);
  return status_in_context();
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  *status = captured == stream ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return status_in_context();
}

cudaError_t cudaDeviceSynchronize() {
  for (Event* event : events) event->is_pending &= event->device != current_device;
  return status_in_context();
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  emulator::finish(stream);
  return status_in_context();
}

cudaError_t cudaStreamWaitEvent(cudaStream_t /*stream*/, cudaEvent_t /*event*/) {
  return status_in_context();
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return unless_failing([&] { events.insert(*event = new Event{current_device}); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return unless_failing([&] { *event = {event->device, stream, true}; });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  if (captured && (capture_mode == cudaStreamCaptureModeGlobal || captured == event->stream)) {
    is_capture_spoilt = true;
  }
  return event->is_pending ? cudaErrorNotReady : cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  events.erase(event);
  delete event;
  return next_status();
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* /*pool*/, const cudaMemPoolProps* /*properties*/) {
  return next_status();
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, int /*attribute*/, void* /*value*/) {
  return next_status();
}

cudaError_t cudaMallocFromPoolAsync(void** block, std::size_t bytes, cudaMemPool_t /*pool*/,
                                    cudaStream_t /*stream*/) {
  cards[current_device].has_context = true;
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
