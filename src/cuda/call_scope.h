#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "cuda/runtime.h"
#include "ndfold/tensor.h"

namespace ndfold::cuda {

// Lives while one call queues its kernels. It makes their device current, and keeps the borrowed
// memory among their operands alive until they have finished: its owner knows nothing of our
// stream, and could hand it out again at once.
//
// Letting go of an owner runs foreign code, which may call CUDA or wait for Python's lock. So that
// is left to a later call's own thread, and never done in a callback or under a lock of ours.
class CallScope {
 public:
  // Null operands are passed over.
  CallScope(Device device, std::initializer_list<const Tensor*> operands,
            std::span<const Tensor> more_operands = {});
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope();

 private:
  DeviceScope current_;
  Device device_;
  std::vector<std::shared_ptr<void>> owners_;
  cudaEvent_t finished_ = nullptr;
};

// Lets go of the borrowed memory whose kernels have finished. Some device must be current.
void release_finished();

}  // namespace ndfold::cuda
