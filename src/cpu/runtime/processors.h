#pragma once

// What the system lets this process use. Threads have an affinity each, and the main thread's
// stands for the process's.

#include <string>
#include <thread>

namespace ndfold::cpu {

// The process's processors, or as many as its CPU quota keeps busy if those are fewer.
int usable_processors();

// The tightest CPU quota of the process's cgroups and their ancestors, in processors, rounded up.
// Zero if there is none. `root` is put before each path of the system.
int cgroup_quota(const std::string& root = "");

// A new thread has its maker's affinity, which may be one processor. This gives it the process's,
// or, if that cannot hold `threads`, the one that the process had when the library was loaded.
void unpin(std::thread& helper, int threads);

}  // namespace ndfold::cpu
