#include "cpu/runtime/processors.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>

namespace ndfold::cpu {

#ifdef __linux__
namespace {

// Empty if the machine has more processors than the set can hold.
cpu_set_t process_affinity() {
  cpu_set_t allowed;
  if (sched_getaffinity(getpid(), sizeof allowed, &allowed) != 0) CPU_ZERO(&allowed);
  return allowed;
}

const cpu_set_t kAffinityAtLoad = process_affinity();

}  // namespace

int usable_processors() {
  const cpu_set_t allowed = process_affinity();
  int count = CPU_COUNT(&allowed);
  if (count == 0) count = static_cast<int>(std::thread::hardware_concurrency());
  const int quota = cgroup_quota();
  return quota > 0 ? std::min(count, quota) : count;
}

void unpin(std::thread& helper, int threads) {
  cpu_set_t allowed = process_affinity();
  if (CPU_COUNT(&allowed) < threads) CPU_OR(&allowed, &allowed, &kAffinityAtLoad);
  // If the system refuses, the helper still works where it is.
  pthread_setaffinity_np(helper.native_handle(), sizeof allowed, &allowed);
}
#else
int usable_processors() { return static_cast<int>(std::thread::hardware_concurrency()); }

void unpin(std::thread& /*helper*/, int /*threads*/) {}
#endif

}  // namespace ndfold::cpu
