#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "core/tuning.h"
#include "cpu/interrupt.h"

namespace ndfold::cpu {

void run_on_threads(int threads, void (*work)(const void* context, int thread),
                    const void* context);

// Calls work(0) here, and work(i) for some of 1 .. threads - 1 on the pool: on those threads that
// are free and wake before work(0) returns. So the calls must share their tasks through a
// TaskQueue. Returns when all are done, and rethrows an exception if any threw.
template <class Work>
void run_on_threads(int threads, const Work& work) {
  run_on_threads(
      threads,
      [](const void* context, int thread) { (*static_cast<const Work*>(context))(thread); }, &work);
}

// Hands out tasks 0 .. count - 1 in runs that shrink: long ones keep a thread on one stream of
// memory, and short ones let all finish together.
class TaskQueue {
 public:
  TaskQueue(std::int64_t count, int threads) : count_(count), shares_(std::int64_t{2} * threads) {}

  // Calls `run` with each task that this thread gets.
  template <class Run>
  void drain(const Run& run) {
    std::int64_t first = next_.load(std::memory_order_relaxed);
    while (first < count_) {
      const std::int64_t end = first + std::max<std::int64_t>(1, (count_ - first) / shares_);
      if (!next_.compare_exchange_weak(first, end, std::memory_order_relaxed)) continue;
      for (; first < end; ++first) {
        if (cancelled_.load(std::memory_order_relaxed)) return;
        poll_interrupt();
        run(first);
      }
    }
  }

  // Drops the tasks that have not started.
  void cancel() { cancelled_.store(true, std::memory_order_relaxed); }

 private:
  std::int64_t count_;
  std::int64_t shares_;
  std::atomic<bool> cancelled_ = false;
  alignas(tuning::kCacheLine) std::atomic<std::int64_t> next_ = 0;
};

}  // namespace ndfold::cpu
