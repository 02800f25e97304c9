// Results do not depend on the threads, on `fork`, or on the caller's floating-point settings.

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <bit>
#include <cfenv>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <thread>
#include <vector>

#include "ndfold/ndfold.h"

#ifdef __SSE2__
#include <pmmintrin.h>
#endif

namespace ndfold::threads_test {

/// Enough to be split between threads.
constexpr std::int64_t kLength = 3'000'000;

class Threads : public testing::Test {
 protected:
  Threads() {
    for (std::int64_t i = 0; i < kLength; ++i) ramp_[i] = static_cast<float>(i);
    set_num_threads(3);
  }
  ~Threads() override { set_num_threads(original_count_); }

  bool ramp_sums_exactly() const {
    const Tensor total = Tensor::empty({}, DType::kFloat64);
    sum(Tensor::borrow(ramp_.data(), {kLength}), {.out = total});
    return total.item<std::int64_t>() == kLength * (kLength - 1) / 2;
  }

 private:
  int original_count_ = num_threads();
  std::vector<float> ramp_ = std::vector<float>(kLength);
};

TEST_F(Threads, AnyCountGivesTheSameResult) {
  for (const int count : {1, 2, 7, 64, 3}) {
    set_num_threads(count);
    EXPECT_EQ(num_threads(), count);
    EXPECT_TRUE(ramp_sums_exactly()) << count;
  }
  EXPECT_THROW(set_num_threads(0), Error);
}

TEST_F(Threads, ManyCallersWhileTheCountChanges) {
  std::atomic<int> wrong = 0;
  std::array<std::thread, 6> callers;
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      for (int round = 0; round < 20; ++round) {
        set_num_threads(1 + round % 4);
        if (!ramp_sums_exactly()) ++wrong;
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
  EXPECT_EQ(wrong, 0);
}

TEST_F(Threads, AChildWorksAfterAForkInTheMiddleOfACall) {
  std::atomic<bool> done = false;
  std::thread busy([&] {
    while (!done) EXPECT_TRUE(ramp_sums_exactly());
  });
  for (int round = 0; round < 10; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);  // Turns a deadlock into a failure.
      std::_Exit(ramp_sums_exactly() ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = -1;
    EXPECT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(status, 0);
  }
  done = true;
  busy.join();
}

// Each of these would take hours.
TEST_F(Threads, AnInterruptEndsALongCallOnEveryThread) {
  const Tensor row = ones({4096}, {.dtype = DType::kFloat32});
  const Tensor x = broadcast_to(row, {3, std::int64_t{1} << 32, 4096});
  for (const int threads : {1, 3}) {
    set_num_threads(threads);
    const InterruptScope scope([] { throw std::range_error("stop"); });
    EXPECT_THROW(sum(x), std::range_error);
    EXPECT_THROW(var(x, {.axis = 1}), std::range_error);
    EXPECT_THROW(prod(x, {.axis = 1}), std::range_error);
    EXPECT_THROW(logsumexp(x, {.axis = 1}), std::range_error);
  }
  EXPECT_TRUE(ramp_sums_exactly());
}

TEST_F(Threads, TheRoundingModeChangesNothingAndIsKept) {
  std::vector<float> terms(kLength);
  terms.front() = 1;
  const Tensor x = Tensor::borrow(terms.data(), {kLength});
  for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
    for (const float speck : {0x1p-40F, -0x1p-40F}) {
      terms.back() = speck;
      std::fesetround(mode);
      const Tensor total = sum(x);
      const int mode_after = std::fegetround();
      std::fesetround(FE_TONEAREST);
      EXPECT_EQ(total.item<float>(), 1);
      EXPECT_EQ(mode_after, mode);
    }
  }
}

#ifdef __SSE2__
TEST_F(Threads, FlushToZeroChangesNothingAndIsKept) {
  std::vector<float> subnormals(kLength, std::bit_cast<float>(1));
  subnormals.back() = std::bit_cast<float>(2);
  const Tensor x = Tensor::borrow(subnormals.data(), {kLength});

  const unsigned original = _mm_getcsr();
  const unsigned flushing = original | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON;
  _mm_setcsr(flushing);
  set_num_threads(9);  // Workers that start now inherit the setting.
  const Tensor total = sum(x);
  const Tensor position = argmax(x);
  const Tensor nonzero = count_nonzero(x);
  const unsigned after = _mm_getcsr();
  _mm_setcsr(original);

  EXPECT_EQ(after, flushing);
  EXPECT_EQ(std::bit_cast<std::int32_t>(total.item<float>()), kLength + 1);
  EXPECT_EQ(position.item<std::int64_t>(), kLength - 1);
  EXPECT_EQ(nonzero.item<std::int64_t>(), kLength);
}
#endif

}  // namespace ndfold::threads_test
