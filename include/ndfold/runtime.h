#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace ndfold {

std::string_view version();

/// The most threads that one call uses. It starts as NDFOLD_NUM_THREADS, else OMP_NUM_THREADS, else
/// the number of processors that this process may run on, within its cgroup's CPU quota.
int num_threads();
void set_num_threads(int count);

/// While it lives, this thread's calls use no other. For tasks that a scheduler runs side by side.
class OneThreadScope {
 public:
  OneThreadScope();
  OneThreadScope(const OneThreadScope&) = delete;
  OneThreadScope& operator=(const OneThreadScope&) = delete;
  ~OneThreadScope();
};

/// While it lives, this thread's calls on the CPU run `check` about every 50 ms, and end with the
/// exception that it throws. Their `out` may then be partly written. A null check turns this off.
class InterruptScope {
 public:
  using Check = void (*)();

  explicit InterruptScope(Check check);
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  Check outer_;
};

/// The instruction sets that both this build and this processor have, weakest first.
std::vector<std::string_view> instruction_sets();

/// The instruction set in use. It starts as the best one that NDFOLD_ISA allows.
std::string_view instruction_set();

/// Uses the best available instruction set up to `name`: "baseline", "avx2", "avx512" or "neon".
void cap_instruction_set(std::string_view name);

/// How much work the fast pass has left to the slower steps on the CPU, in this process so far.
struct RedoCounts {
  std::int64_t outputs = 0;           ///< Results that neither proof settled.
  std::int64_t values_in_levels = 0;  ///< Terms of theirs that were summed in vectors, error-free.
  std::int64_t values_singly = 0;     ///< Terms that went to the wide accumulator one by one.
};

RedoCounts redo_counts();

}  // namespace ndfold
