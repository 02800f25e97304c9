#include "ndfold/device.h"

#include <charconv>
#include <utility>

#include "core/fail.h"

namespace ndfold {

Device Device::parse(std::string_view text) {
  if (text == "cpu") return cpu();
  if (text == "cuda") return cuda();
  if (constexpr std::string_view kPrefix = "cuda:"; text.starts_with(kPrefix)) {
    const char* last = text.data() + text.size();
    int index = -1;
    const char* stop = std::from_chars(text.data() + kPrefix.size(), last, index).ptr;
    if (stop == last && index >= 0) return cuda(index);
  }
  fail(ErrorKind::kValue, "unknown device '", text, "': expected 'cpu', 'cuda' or 'cuda:N'");
}

std::string to_string(Device device) {
  return device.is_cpu() ? "cpu" : "cuda:" + std::to_string(device.index);
}

namespace cuda {
namespace {

thread_local Stream stream_of_this_thread = nullptr;

}  // namespace

int device_count() { return static_cast<int>(devices().size()); }

Stream current_stream() { return stream_of_this_thread; }

StreamScope::StreamScope(Stream stream) : previous_(std::exchange(stream_of_this_thread, stream)) {}

StreamScope::~StreamScope() { stream_of_this_thread = previous_; }

}  // namespace cuda
}  // namespace ndfold
