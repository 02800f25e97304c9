// The files are those of cgroups(7) and proc_pid_mountinfo(5).

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>
#include <optional>
#include <sstream>
#include <string>

#include "cpu/runtime/processors.h"

namespace ndfold::cpu {
namespace {

constexpr std::int64_t kNoQuota = std::numeric_limits<int>::max();

bool lists_cpu(const std::string& controllers) {
  return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

// A mount's path has its spaces and backslashes in octal, as in \040. The root becomes "".
std::string mount_path(std::string text) {
  for (std::size_t at = 0; at + 3 < text.size(); ++at) {
    if (text[at] != '\\') continue;
    const auto digit = [&](int place) { return text[at + place] - '0'; };
    text.replace(at, 4, 1, static_cast<char>(64 * digit(1) + 8 * digit(2) + digit(3)));
  }
  return text == "/" ? "" : text;
}

// The process's cgroup in the one hierarchy of version 2, or in the CPU's of version 1.
std::optional<std::string> own_cgroup(const std::string& root, bool is_unified) {
  std::ifstream file(root + "/proc/self/cgroup");
  std::string number, controllers, path;
  while (std::getline(file, number, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, path)) {
    if (is_unified ? controllers.empty() : lists_cpu(controllers)) return path == "/" ? "" : path;
  }
  return std::nullopt;
}

// No quota is "max" in version 2, which does not parse, and -1 in version 1.
std::int64_t quota_in(const std::string& folder, bool is_unified) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (is_unified) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? (quota - 1) / period + 1 : kNoQuota;
}

std::int64_t quota_of_mount(const std::string& root, const std::string& line) {
  std::istringstream fields(line);
  std::string skipped, top, point, type, options;
  fields >> skipped >> skipped >> skipped >> top >> point;
  while (fields >> skipped && skipped != "-") continue;
  fields >> type >> skipped >> options;
  const bool is_unified = type == "cgroup2";
  if (!is_unified && !(type == "cgroup" && lists_cpu(options))) return kNoQuota;

  // A container's mount shows only the cgroups from `top` down.
  top = mount_path(top);
  const std::optional<std::string> own = own_cgroup(root, is_unified);
  if (!own || !(*own + "/").starts_with(top + "/")) return kNoQuota;
  const std::string below = own->substr(top.size()) + "/";
  if (below.starts_with("/../")) return kNoQuota;

  const std::string folder = root + mount_path(point);
  std::int64_t least = kNoQuota;
  for (std::size_t end = 0; end != std::string::npos; end = below.find('/', end + 1)) {
    least = std::min(least, quota_in(folder + below.substr(0, end), is_unified));
  }
  return least;
}

}  // namespace

int cgroup_quota(const std::string& root) {
  std::ifstream mounts(root + "/proc/self/mountinfo");
  std::int64_t least = kNoQuota;
  for (std::string line; std::getline(mounts, line);) {
    least = std::min(least, quota_of_mount(root, line));
  }
  return least == kNoQuota ? 0 : static_cast<int>(least);
}

}  // namespace ndfold::cpu
