#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ndfold {

/// Where a tensor's elements live.
struct Device {
  enum class Kind : std::uint8_t { kCpu, kCuda };

  Kind kind = Kind::kCpu;
  int index = 0;

  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int index = 0) { return {Kind::kCuda, index}; }
  /// Reads "cpu", "cuda" or "cuda:N".
  static Device parse(std::string_view text);

  constexpr bool is_cpu() const { return kind == Kind::kCpu; }
  friend constexpr bool operator==(const Device&, const Device&) = default;
};

std::string to_string(Device device);

namespace cuda {

/// Whether this build has the CUDA back end.
bool is_built();

/// The usable GPUs: those that have memory pools, and for which this build has code. There are none
/// without the back end or without a driver.
std::vector<Device> devices();

int device_count();

/// Waits for all the work on a GPU, and lets go of the borrowed memory that was kept alive for it.
void synchronize(Device device = Device::cuda());

/// A `cudaStream_t`. Null is the legacy default stream.
using Stream = void*;

/// The stream on which this thread's device work is queued.
Stream current_stream();

/// Sets this thread's stream while it lives.
class StreamScope {
 public:
  explicit StreamScope(Stream stream);
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;
  ~StreamScope();

 private:
  Stream previous_;
};

/// Makes the work queued later on `waiter` wait for all that `producer` holds now.
void order_streams(Device device, Stream producer, Stream waiter);

}  // namespace cuda
}  // namespace ndfold
