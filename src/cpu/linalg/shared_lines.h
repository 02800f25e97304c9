#pragma once

#include <algorithm>
#include <cstdint>

#include "cpu/runtime/tasks.h"

namespace ndfold::cpu::svd {

// Calls run(first, end) on ranges that cover `count` independent lines of a matrix, each of which
// takes `steps` steps. In a batch the pool is taken, and the ranges stay on this thread.
template <class Run>
void share_lines(std::int64_t count, std::int64_t steps, const Run& run) {
  if (count * steps <= tuning::kElementsPerThread) return run(0, count);
  const std::int64_t together = divide_up(tuning::kElementsPerThread, steps);
  for_each_task(divide_up(count, together), count * steps, [&](std::int64_t task) {
    run(task * together, std::min(count, (task + 1) * together));
  });
}

}  // namespace ndfold::cpu::svd
