#pragma once

#include <algorithm>
#include <cstdint>

#include "cpu/thread_pool.h"
#include "ndfold/runtime.h"

namespace ndfold::cpu {

// Calls run(0) .. run(count - 1), on as many threads as that many `elements` in all repay.
template <class Run>
void for_each_task(std::int64_t count, std::int64_t elements, const Run& run) {
  const std::int64_t useful = std::min(count, elements / tuning::kElementsPerThread);
  if (useful < 2) {
    for (std::int64_t task = 0; task < count; ++task) run(task);
    return;
  }
  const int threads = static_cast<int>(std::min<std::int64_t>(useful, num_threads()));
  TaskQueue queue(count, threads);
  run_on_threads(threads, [&](int /*thread*/) { queue.drain(run); });
}

}  // namespace ndfold::cpu
