// Each thread of a block is a fiber that runs until it must wait at a barrier or a shuffle.

#include "blocks.h"

#include <ucontext.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <vector>

dim3 threadIdx;  // NOLINT(readability-identifier-naming)
dim3 blockIdx;   // NOLINT(readability-identifier-naming)
dim3 blockDim;   // NOLINT(readability-identifier-naming)
dim3 gridDim;    // NOLINT(readability-identifier-naming)

namespace emulator {
namespace {

constexpr unsigned kWarp = 32;
constexpr unsigned kMaxThreads = 1024;
constexpr std::size_t kStackBytes = 64 << 10;

// A place where a fixed number of threads meet, each leaving a value. Rounds alternate between two
// sets of slots, since a thread can be at most one round ahead of the slowest.
struct Meeting {
  unsigned arrived = 0;
  unsigned round = 0;
  std::array<std::vector<long long>, 2> slots;
};

struct Fiber {
  ucontext_t context{};
  std::unique_ptr<std::byte[]> stack = std::make_unique_for_overwrite<std::byte[]>(kStackBytes);
  bool finished = false;
  const Meeting* awaited = nullptr;
  unsigned awaited_round = 0;

  bool can_run() const {
    return !finished && (awaited == nullptr || awaited->round != awaited_round);
  }
};

struct Machine {
  std::vector<Fiber> fibers = std::vector<Fiber>(kMaxThreads);
  Meeting block;
  std::array<Meeting, kMaxThreads / kWarp> warps;
  ucontext_t scheduler{};
  const std::function<void()>* kernel = nullptr;
  cudaError_t status = cudaSuccess;
  bool reversed = false;
};

Machine& machine() {
  static Machine instance;
  return instance;
}

// Returns what all `size` threads left.
const std::vector<long long>& meet(Meeting& meeting, unsigned size, long long value) {
  std::vector<long long>& slots = meeting.slots[meeting.round % 2];
  slots.resize(size);
  slots[threadIdx.x % size] = value;
  Fiber& self = machine().fibers[threadIdx.x];
  self.awaited = &meeting;
  self.awaited_round = meeting.round;
  if (++meeting.arrived == size) {
    meeting.arrived = 0;
    ++meeting.round;
  }
  swapcontext(&self.context, &machine().scheduler);
  self.awaited = nullptr;
  return slots;
}

void run_thread() {
  (*machine().kernel)();
  machine().fibers[threadIdx.x].finished = true;
}

unsigned in_order(unsigned number, unsigned count) {
  return machine().reversed ? count - 1 - number : number;
}

// Always resumes the first thread that can run, so that one warp gets as far ahead as the barriers
// allow.
cudaError_t run_block() {
  Machine& m = machine();
  for (unsigned thread = 0; thread < blockDim.x; ++thread) {
    Fiber& fiber = m.fibers[thread];
    getcontext(&fiber.context);
    fiber.context.uc_stack = {fiber.stack.get(), 0, kStackBytes};
    fiber.context.uc_link = &m.scheduler;
    makecontext(&fiber.context, run_thread, 0);
    fiber.finished = false;
    fiber.awaited = nullptr;
  }
  unsigned running = blockDim.x;
  for (unsigned turn = 0; turn < blockDim.x && m.status == cudaSuccess;) {
    threadIdx.x = in_order(turn, blockDim.x);
    Fiber& fiber = m.fibers[threadIdx.x];
    if (fiber.can_run()) {
      swapcontext(&m.scheduler, &fiber.context);
      running -= fiber.finished ? 1 : 0;
    }
    turn = fiber.can_run() ? 0 : turn + 1;
  }
  // Threads that still wait have missed a barrier that the others never reached.
  return m.status == cudaSuccess && running > 0 ? cudaErrorLaunchFailure : m.status;
}

}  // namespace

void set_reversed(bool reversed) { machine().reversed = reversed; }

void fault(cudaError_t status) {
  machine().status = status;
  setcontext(&machine().scheduler);
  std::abort();
}

cudaError_t run_grid(unsigned blocks, unsigned threads, const std::function<void()>& kernel) {
  if (blocks == 0 || threads == 0 || threads > kMaxThreads || threads % kWarp != 0) {
    return cudaErrorInvalidConfiguration;
  }
  Machine& m = machine();
  m.kernel = &kernel;
  m.status = cudaSuccess;
  m.block = {};
  m.warps = {};
  gridDim.x = blocks;
  blockDim.x = threads;
  for (unsigned number = 0; number < blocks; ++number) {
    blockIdx.x = in_order(number, blocks);
    if (const cudaError_t status = run_block(); status != cudaSuccess) return status;
  }
  return cudaSuccess;
}

}  // namespace emulator

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the names are CUDA's.

int __syncthreads_or(int predicate) {
  int any = 0;
  for (const long long value : emulator::meet(emulator::machine().block, blockDim.x, predicate)) {
    any |= value != 0 ? 1 : 0;
  }
  return any;
}

void __syncthreads() { emulator::meet(emulator::machine().block, blockDim.x, 0); }

long long __shfl_xor_sync(unsigned /*mask*/, long long value, int distance) {
  using emulator::kWarp;
  auto& warp = emulator::machine().warps[threadIdx.x / kWarp];
  const std::vector<long long>& values = emulator::meet(warp, kWarp, value);
  return values[(threadIdx.x % kWarp) ^ distance];
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
