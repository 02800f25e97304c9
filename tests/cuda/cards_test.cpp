// Which cards count as usable, and which get a context.

#include "cuda/cards.h"

#include <cuda_runtime.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ndfold/ndfold.h"

namespace ndfold::cards_test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// As in a new process. The emulated build is for "80-real,90".
class Cards : public testing::Test {
 protected:
  Cards() { reset(); }
  ~Cards() override { reset(); }

  static void reset() {
    emulator::card(0) = emulator::card(1) = {};
    emulator::driver_version() = CUDART_VERSION;
  }

  static int sum_on(int index) {
    const int value = 7;
    return sum(Tensor::borrow(&value, {1}).to(Device::cuda(index))).item<int>();
  }
};

TEST_F(Cards, CodeRunsWhereCudaSaysItDoes) {
  const struct {
    const char* architectures;
    int capability;
    bool with_ptx;
    bool without_ptx;
  } cases[] = {{"80-real,90", 75, false, false},
               {"80-real,90", 89, true, true},
               {"80-real,90", 120, true, false},
               {"80-real", 90, false, false},
               {"86", 80, false, false},
               {"80-virtual", 80, true, false},
               {"90a", 90, true, true},
               {"100a", 103, false, false},
               {"100f", 103, true, true},
               {"100f", 120, false, false},
               {"", 75, true, true}};
  for (const auto& [architectures, capability, with_ptx, without_ptx] : cases) {
    SCOPED_TRACE(testing::Message() << architectures << " on " << capability);
    EXPECT_EQ(cuda::has_code_for(architectures, capability, true), with_ptx);
    EXPECT_EQ(cuda::has_code_for(architectures, capability, false), without_ptx);
  }
}

TEST_F(Cards, OneWithoutCodeIsNotUsableAndTheOthersKeepTheirNumbers) {
  emulator::card(0).capability = 75;
  EXPECT_THAT(cuda::devices(), ElementsAre(Device::cuda(1)));
  EXPECT_EQ(cuda::device_count(), 1);
  EXPECT_THAT([] { sum_on(0); }, ThrowsMessage<Error>(HasSubstr("no code for cuda:0: add 75")));
  EXPECT_EQ(sum_on(1), 7);
  EXPECT_FALSE(emulator::card(0).has_context);
}

TEST_F(Cards, ALaterOneNeedsADriverThatCompilesThePtx) {
  emulator::card(1).capability = 120;
  EXPECT_EQ(cuda::device_count(), 2);
  emulator::driver_version() = CUDART_VERSION - 10;
  EXPECT_THAT(cuda::devices(), ElementsAre(Device::cuda(0)));
  EXPECT_THAT([] { sum_on(1); }, ThrowsMessage<Error>(HasSubstr("update the driver")));
}

TEST_F(Cards, OneWithoutMemoryPoolsIsNotUsable) {
  emulator::card(1).has_memory_pools = false;
  EXPECT_THAT(cuda::devices(), ElementsAre(Device::cuda(0)));
  EXPECT_THAT([] { sum_on(1); }, ThrowsMessage<Error>(HasSubstr("cuda:1 has no memory pools")));
}

TEST_F(Cards, OnlyThoseThatAreUsedGetAContext) {
  EXPECT_EQ(cuda::device_count(), 2);
  EXPECT_FALSE(emulator::card(1).has_context);
  EXPECT_EQ(sum_on(1), 7);
  int stream = 0;
  cuda::order_streams(Device::cuda(1), nullptr, &stream);
  Tensor::empty({std::int64_t{128} << 20}, DType::kInt8, Device::cuda(1));  // Retires a batch.
  cuda::synchronize(Device::cuda(1));
  EXPECT_FALSE(emulator::card(0).has_context);
}

TEST_F(Cards, TheCallersOwnIsCurrentAgainAfterACall) {
  cudaSetDevice(1);
  EXPECT_EQ(sum_on(0), 7);
  int current = -1;
  cudaGetDevice(&current);
  EXPECT_EQ(current, 1);
  cudaSetDevice(0);
}

}  // namespace ndfold::cards_test
