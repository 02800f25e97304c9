#include "cuda/cards.h"

#include <algorithm>
#include <charconv>
#include <string>
#include <vector>

#include "core/fail.h"
#include "cuda/runtime.h"

namespace ndfold::cuda {
namespace {

// Machine code runs on the later cards of its major version, and PTX on all later ones. A suffix
// keeps both to one capability ("90a") or one major version ("100f").
bool runs_on(std::string_view architecture, int capability, bool can_compile_ptx) {
  int target = 0;
  const char* end = architecture.data() + architecture.size();
  const std::string_view suffix(std::from_chars(architecture.data(), end, target).ptr, end);
  const bool same_major = capability / 10 == target / 10;
  if (capability < target || (suffix.starts_with('a') && capability != target) ||
      (suffix.starts_with('f') && !same_major)) {
    return false;
  }
  return (same_major && !suffix.ends_with("-virtual")) ||
         (can_compile_ptx && !suffix.ends_with("-real"));
}

int attribute_of(Device device, cudaDeviceAttr attribute) {
  int value = 0;
  const cudaError_t status = cudaDeviceGetAttribute(&value, attribute, device.index);
  if (status != cudaSuccess) check(status, "looking for " + to_string(device));
  return value;
}

}  // namespace

bool has_code_for(std::string_view architectures, int capability, bool can_compile_ptx) {
  if (architectures.empty()) return true;
  for (std::size_t begin = 0, end = 0; begin < architectures.size(); begin = end + 1) {
    end = std::min(architectures.find(',', begin), architectures.size());
    if (runs_on(architectures.substr(begin, end - begin), capability, can_compile_ptx)) return true;
  }
  return false;
}

void require_usable(Device device) {
  const int capability = 10 * attribute_of(device, cudaDevAttrComputeCapabilityMajor) +
                         attribute_of(device, cudaDevAttrComputeCapabilityMinor);
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "reading the driver's version");
  // A driver compiles no PTX from a later toolkit than its own.
  if (!has_code_for(NDFOLD_CUDA_ARCHITECTURES, capability, driver >= CUDART_VERSION)) {
    const bool has_ptx = has_code_for(NDFOLD_CUDA_ARCHITECTURES, capability, true);
    fail(ErrorKind::kDevice, "this build has no code for ", device, ": add ", capability,
         " to CMAKE_CUDA_ARCHITECTURES", has_ptx ? ", or update the driver" : "");
  }
  if (attribute_of(device, cudaDevAttrMemoryPoolsSupported) == 0) {
    fail(ErrorKind::kDevice, device, " has no memory pools, which the back end needs");
  }
}

std::vector<Device> devices() {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) {
    cudaGetLastError();
    return {};
  }
  std::vector<Device> usable;
  for (int index = 0; index < count; ++index) {
    try {
      require_usable(Device::cuda(index));
      usable.push_back(Device::cuda(index));
    } catch (const Error&) {
      // Using the card gives the reason.
    }
  }
  return usable;
}

}  // namespace ndfold::cuda
