#include "cuda/call_scope.h"

#include <list>
#include <map>
#include <mutex>
#include <utility>

#include "cuda/memory.h"

namespace ndfold::cuda {
namespace {

struct Loan {
  cudaEvent_t finished;
  std::vector<std::shared_ptr<void>> owners;
};

struct Ledger {
  std::mutex mutex;
  // By device and stream. A stream finishes its loans in their order.
  std::map<std::pair<int, Stream>, std::list<Loan>> loans;
};

// Never destroyed: at exit, the owners' interpreter and the driver may be gone.
Ledger& ledger() {
  static Ledger* const kLedger = new Ledger;
  return *kLedger;
}

// Without this, asking after an event would spoil a graph that any thread is capturing.
class BesideCaptures {
 public:
  BesideCaptures() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  BesideCaptures(const BesideCaptures&) = delete;
  BesideCaptures& operator=(const BesideCaptures&) = delete;
  ~BesideCaptures() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

// After a device has failed, none of its kernels runs. Its next checked call says so.
bool is_over(cudaEvent_t event) {
  const cudaError_t status = cudaEventQuery(event);
  if (status != cudaSuccess) cudaGetLastError();
  return status != cudaErrorNotReady;
}

bool is_capturing() {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream(), &status), "looking at the stream");
  return status != cudaStreamCaptureStatusNone;
}

}  // namespace

CallScope::CallScope(Device device, std::initializer_list<const Tensor*> operands,
                     std::span<const Tensor> more_operands)
    : current_(device), device_(device) {
  release_finished();
  const auto keep = [&](const Tensor& operand) {
    if (operand.owner() && !is_from_heap(operand.owner())) owners_.push_back(operand.owner());
  };
  for (const Tensor* operand : operands) {
    if (operand != nullptr) keep(*operand);
  }
  for (const Tensor& operand : more_operands) keep(operand);
  // Captured kernels do not run now, and whoever replays them must keep their operands.
  if (owners_.empty() || is_capturing()) return;
  check(cudaEventCreateWithFlags(&finished_, cudaEventDisableTiming), "creating an event");
}

// Also after an error, since some kernels may have been queued.
CallScope::~CallScope() {
  if (finished_ == nullptr) return;
  try {
    check(cudaEventRecord(finished_, stream()), "recording an event");
    auto& [mutex, loans] = ledger();
    const std::lock_guard lock(mutex);
    loans[{device_.index, current_stream()}].push_back({finished_, owners_});
  } catch (const std::exception&) {
    cudaStreamSynchronize(stream());
    cudaEventDestroy(finished_);
  }
}

void release_finished() {
  std::list<Loan> over;  // Declared first, so that it is destroyed once the lock is free.
  auto& [mutex, loans] = ledger();
  const std::lock_guard lock(mutex);
  if (loans.empty()) return;
  const BesideCaptures beside_captures;
  for (auto& [place, queue] : loans) {
    while (!queue.empty() && is_over(queue.front().finished)) {
      cudaEventDestroy(queue.front().finished);
      over.splice(over.end(), queue, queue.begin());
    }
  }
  std::erase_if(loans, [](const auto& entry) { return entry.second.empty(); });
}

void synchronize(Device device) {
  if (device.is_cpu()) return;
  const DeviceScope scope(device);
  check(cudaDeviceSynchronize(), "waiting for the GPU");
  release_finished();
}

}  // namespace ndfold::cuda
