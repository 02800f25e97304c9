#include "cuda/memory.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "core/storage.h"
#include "cuda/call_scope.h"
#include "cuda/runtime.h"

namespace ndfold::cuda {
namespace {

// One device's memory, from a stream-ordered pool of our own.
//
// A tensor may have been used on any stream, by us or by whoever it was exported to, and the stream
// that made it may be gone. So its memory is only reused after the whole device has been idle. To
// make that wait rare, released blocks are retired in batches.
class Heap {
 public:
  explicit Heap(Device device) : device_(device) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = device.index;
    check(cudaMemPoolCreate(&pool_, &properties), "creating a memory pool");
    std::uint64_t kept = 2 * kBatchBytes;
    check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &kept),
          "setting up a memory pool");
  }

  std::byte* allocate(std::int64_t bytes) {
    const auto size = static_cast<std::size_t>(std::max<std::int64_t>(bytes, 1));
    void* block = nullptr;
    cudaError_t status = cudaMallocFromPoolAsync(&block, size, pool_, stream());
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      check(retire(take_batch(true)), "freeing memory");
      status = cudaMallocFromPoolAsync(&block, size, pool_, stream());
    }
    if (status != cudaSuccess) check(status, "allocating " + std::to_string(bytes) + " bytes");
    return static_cast<std::byte*>(block);
  }

  // Runs in destructors, also at exit, when the driver may be gone. A failure leaks the batch.
  void release(void* block, std::int64_t bytes) noexcept {
    try {
      {
        const std::lock_guard lock(mutex_);
        released_.push_back(block);
        released_bytes_ += bytes;
      }
      check(retire(take_batch(false)), "freeing memory");
    } catch (const std::exception&) {
    }
  }

 private:
  static constexpr std::int64_t kBatchBytes = std::int64_t{128} << 20;
  static constexpr std::size_t kBatchBlocks = 4096;

  std::vector<void*> take_batch(bool even_if_small) {
    const std::lock_guard lock(mutex_);
    const bool full = released_bytes_ >= kBatchBytes || released_.size() >= kBatchBlocks;
    if (!full && !even_if_small) return {};
    released_bytes_ = 0;
    return std::exchange(released_, {});
  }

  cudaError_t retire(const std::vector<void*>& blocks) const {
    if (blocks.empty()) return cudaSuccess;
    const DeviceScope scope(device_);
    cudaError_t status = cudaDeviceSynchronize();
    for (void* block : blocks) {
      if (status == cudaSuccess) status = cudaFreeAsync(block, nullptr);
    }
    return status == cudaSuccess ? cudaStreamSynchronize(nullptr) : status;
  }

  Device device_;
  cudaMemPool_t pool_ = nullptr;
  std::mutex mutex_;
  std::vector<void*> released_;
  std::int64_t released_bytes_ = 0;
};

struct BackToHeap {
  void operator()(void* block) const { heap.release(block, bytes); }

  Heap& heap;
  std::int64_t bytes;
};

// Heaps are never destroyed, since tensors may outlive static destructors.
Heap& heap_of(Device device) {
  static std::mutex mutex;
  static auto& heaps = *new std::map<int, Heap>;
  const std::lock_guard lock(mutex);
  return heaps.try_emplace(device.index, device).first->second;
}

}  // namespace

Workspace::Workspace(std::int64_t bytes, Device device) {
  if (bytes > 0) data_ = heap_of(device).allocate(bytes);
}

Workspace::~Workspace() {
  // This fails only if the stream has, and then the next checked call says so.
  if (data_ != nullptr) cudaFreeAsync(data_, stream());
}

std::shared_ptr<void> allocate(std::int64_t bytes, Device device) {
  const DeviceScope scope(device);
  release_finished();
  Heap& heap = heap_of(device);
  return {static_cast<void*>(heap.allocate(bytes)), BackToHeap{heap, bytes}};
}

bool is_from_heap(const std::shared_ptr<void>& owner) {
  return std::get_deleter<BackToHeap>(owner) != nullptr;
}

void copy_bytes(void* to, const void* from, std::int64_t bytes, Device device) {
  if (bytes == 0) return;
  const DeviceScope scope(device);
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()), "copying");
  check(cudaStreamSynchronize(stream()), "copying");
  release_finished();
}

}  // namespace ndfold::cuda
