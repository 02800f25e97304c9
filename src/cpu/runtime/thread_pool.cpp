#include "cpu/runtime/thread_pool.h"

#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "core/float_environment.h"
#include "core/tuning.h"
#include "cpu/runtime/interrupt.h"
#include "cpu/runtime/processors.h"

namespace ndfold::cpu {
namespace {

thread_local int own_number = 0;

// Tells whether `ready` came true within the spinning time.
template <class Ready>
bool spin_until(const Ready& ready) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::microseconds(tuning::kSpinMicroseconds);
  do {
    for (int spin = 0; spin < 32; ++spin) {
      if (ready()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("yield");
#endif
    }
  } while (Clock::now() < deadline);
  return false;
}

// A condition variable whose waiters spin first. Notifying costs nothing unless one is asleep.
class Notifier {
 public:
  template <class Ready>
  void wait_until(const Ready& ready) {
    if (spin_until(ready)) return;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    changed_.wait(lock, ready);
    --sleepers_;
  }

  // Tells whether `ready` came true before it was time to look for an interrupt.
  template <class Ready>
  bool wait_a_while(const Ready& ready) {
    if (spin_until(ready)) return true;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    const bool is_ready =
        changed_.wait_for(lock, std::chrono::milliseconds(tuning::kInterruptMilliseconds), ready);
    --sleepers_;
    return is_ready;
  }

  void notify() {
    if (sleepers_ == 0) return;
    { const std::lock_guard lock(mutex_); }  // One that saw the old state is waiting by now.
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<int> sleepers_ = 0;
};

// Serves one caller at a time. The caller says how many helpers may join. Each that wakes claims
// one of those openings, and the caller cancels the unclaimed ones when it has run out of work.
class Pool {
 public:
  using Work = void (*)(const void*, int);

  bool try_run(int threads, Work work, const void* context) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    const int offered = std::min(threads - 1, grow_to(threads - 1));
    work_ = work;
    context_ = context;
    finished_ = 0;
    openings_ = offered;
    work_offered_.notify();
    guard([&] { work(context, 0); });
    const int taken = offered - openings_.exchange(0);
    while (!helper_finished_.wait_a_while([&] { return finished_ == taken; })) {
      if (!failed_) guard(check_interrupt);
    }
    const std::exception_ptr error = std::exchange(error_, nullptr);
    if (error) failed_ = false;
    busy_.store(false, std::memory_order_release);
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  int grow_to(int helpers) {
    try {
      for (; helpers_ < helpers; ++helpers_) {
        std::thread helper(&Pool::serve, this, helpers_ + 1);
        unpin(helper, helpers + 1);
        helper.detach();
      }
    } catch (const std::exception&) {
      // The system grants no more threads. Fewer give the same result.
    }
    return helpers_;
  }

  void serve(int number) {
    own_number = number;
    const DefaultFloatEnvironment environment;
    abandon_work_when(failed_);
    while (true) {
      work_offered_.wait_until([&] { return openings_ > 0; });
      int thread = openings_;
      if (thread == 0 || !openings_.compare_exchange_strong(thread, thread - 1)) continue;
      guard([&] { work_(context_, thread); });
      ++finished_;
      helper_finished_.notify();
    }
  }

  // Keeps the first exception: the later ones follow from it.
  template <class Run>
  void guard(const Run& run) {
    try {
      run();
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  std::atomic<bool> busy_ = false;
  int helpers_ = 0;
  // What helpers watch and what the caller watches have a cache line each.
  alignas(tuning::kCacheLine) std::atomic<int> openings_ = 0;
  Work work_ = nullptr;
  const void* context_ = nullptr;
  alignas(tuning::kCacheLine) std::atomic<int> finished_ = 0;
  alignas(tuning::kCacheLine) Notifier work_offered_;
  Notifier helper_finished_;
  alignas(tuning::kCacheLine) std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
};

// Pools are never destroyed: their threads outlive static destructors, and a forked child, which
// has none of those threads, must not touch the locks that they may hold.
std::atomic<Pool*> shared_pool = nullptr;

[[maybe_unused]] const int kForgetsPoolOnFork =
    pthread_atfork(nullptr, nullptr, [] { shared_pool = nullptr; });

Pool& pool() {
  Pool* existing = shared_pool;
  if (existing != nullptr) return *existing;
  auto fresh = std::make_unique<Pool>();
  return shared_pool.compare_exchange_strong(existing, fresh.get()) ? *fresh.release() : *existing;
}

}  // namespace

int thread_number() { return own_number; }

void run_on_threads(int threads, void (*work)(const void*, int), const void* context) {
  if (threads <= 1 || !pool().try_run(threads, work, context)) work(context, 0);
}

}  // namespace ndfold::cpu
