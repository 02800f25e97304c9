#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "ndfold/device.h"

namespace ndfold::cuda {

// Device memory for the kernels that are queued on the current stream while it lives. `device` must
// be the current one.
class Workspace {
 public:
  Workspace(std::int64_t bytes, Device device);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  std::byte* data() const { return data_; }

 private:
  std::byte* data_ = nullptr;
};

// Whether `allocate` made this owner, whose memory is not reused before the device has been idle.
bool is_from_heap(const std::shared_ptr<void>& owner);

}  // namespace ndfold::cuda
