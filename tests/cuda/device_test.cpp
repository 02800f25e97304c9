// Device tensors and their errors, on the emulated GPU.

#include <cuda_runtime.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <vector>

#include "ndfold/ndfold.h"

namespace ndfold {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;
using testing::ThrowsMessage;

constexpr std::array<float, 6> kValues{1, 2, 3, 4, 5, 6};

Tensor matrix_on(Device device) { return Tensor::borrow(kValues.data(), {2, 3}).to(device); }

TEST(Device, ResultsStayOnTheirDevice) {
  for (const Device device : {Device::cuda(0), Device::cuda(1)}) {
    const Tensor sums = sum(matrix_on(device), {.axis = 1, .initial = 100});
    EXPECT_EQ(sums.device(), device);
    EXPECT_EQ(sums.item<float>({0}), 106);
    EXPECT_EQ(sums.item<float>({1}), 115);
  }
  int current = -1;
  cudaGetDevice(&current);
  EXPECT_EQ(current, 0);
}

TEST(Device, ViewsTravelBothWays) {
  const Tensor reversed_columns = Tensor::borrow(&kValues[2], DType::kFloat32, {2, 2}, {-8, 12});
  const Tensor back = reversed_columns.to(Device::cuda(1)).to(Device::cuda(0)).to(Device::cpu());
  EXPECT_EQ(back.item<float>({0, 1}), 6);
  EXPECT_EQ(back.item<float>({1, 0}), 1);

  const Tensor on_device = matrix_on(Device::cuda());
  const Tensor stepped =
      Tensor::borrow(on_device.data(), DType::kFloat32, {3}, {8}, {.device = Device::cuda()});
  EXPECT_EQ(stepped.to(Device::cpu()).item<float>({2}), 5);
}

TEST(Device, ACopyWhoseElementsOverlapIsReadOnly) {
  const Tensor repeated = Tensor::borrow(kValues.data(), DType::kFloat32, {2, 2}, {0, 12});
  EXPECT_FALSE(repeated.to(Device::cuda()).writable());
  const Tensor transposed = Tensor::borrow(kValues.data(), DType::kFloat32, {3, 2}, {4, 12});
  EXPECT_TRUE(transposed.to(Device::cuda()).writable());
}

TEST(Device, SwappedBytesArriveNative) {
  const std::array<std::uint8_t, 4> big_endian{1, 2, 3, 4};
  const Tensor x =
      Tensor::borrow(big_endian.data(), DType::kUInt16, {2}, {2}, {.byte_swapped = true});
  EXPECT_EQ(sum(x.to(Device::cuda())).item<int>(), 0x0102 + 0x0304);
}

TEST(Device, OutMayBeStridedAndOverlapTheInput) {
  const Tensor x = matrix_on(Device::cuda());
  const Tensor first_column = Tensor::borrow(x.data(), DType::kFloat32, {2}, {12},
                                             {.writable = true, .device = Device::cuda()});
  mean(x, {.axis = 1, .out = first_column});
  EXPECT_EQ(x.item<float>({0, 0}), 2);
  EXPECT_EQ(x.item<float>({1, 0}), 5);
  EXPECT_EQ(x.item<float>({1, 2}), 6);

  const Tensor integer = Tensor::empty({}, DType::kInt8, Device::cuda());
  mean(matrix_on(Device::cuda()), {.out = integer});
  EXPECT_EQ(integer.item<int>(), 3);
}

TEST(Device, OperandsOnTwoDevicesAreRefused) {
  const bool yes = true;
  const Tensor x = matrix_on(Device::cuda());
  EXPECT_THAT([&] { sum(x, {.where = Tensor::borrow(&yes, {})}); },
              ThrowsMessage<Error>(AllOf(StartsWith("sum"), HasSubstr("cuda:0 and cpu"))));
  EXPECT_THAT([&] { max(x, {.out = Tensor::empty({}, DType::kFloat32, Device::cuda(1))}); },
              ThrowsMessage<Error>(AllOf(StartsWith("max"), HasSubstr("cuda:1"))));
}

TEST(Device, BadRequestsNameTheirCause) {
  EXPECT_THAT([] { matrix_on(Device::cuda(7)); }, ThrowsMessage<Error>(HasSubstr("cuda:7")));
  EXPECT_THAT([] { Tensor::empty({std::int64_t{1} << 40}, DType::kInt8, Device::cuda()); },
              testing::Throws<Error>(testing::Property(&Error::kind, ErrorKind::kMemory)));
  const Tensor x = matrix_on(Device::cuda());
  const Tensor unaligned =
      Tensor::borrow(x.data() + 1, DType::kFloat32, {2}, {4}, {.device = Device::cuda()});
  EXPECT_THAT([&] { var(unaligned); },
              ThrowsMessage<Error>(AllOf(StartsWith("var"), HasSubstr("aligned"))));
  const float nan = NAN;
  EXPECT_THAT([&] { nanargmax(Tensor::borrow(&nan, {1}).to(Device::cuda())); },
              ThrowsMessage<Error>(HasSubstr("All-NaN")));
}

TEST(Device, AClassOutOfRangeIsNamed) {
  const std::array<std::int32_t, 2> classes{-100, 3};
  const Tensor target = Tensor::borrow(classes.data(), {2}).to(Device::cuda());
  EXPECT_THAT([&] { cross_entropy(matrix_on(Device::cuda()), target); },
              ThrowsMessage<Error>(HasSubstr("class index 3 is out of range for 3 classes")));
}

TEST(Device, AnOpWithoutAKernelIsNamed) {
  const Tensor x = matrix_on(Device::cuda());
  EXPECT_THAT([&] { softmax(x, 1); },
              ThrowsMessage<Error>(AllOf(StartsWith("softmax"), HasSubstr("no kernel"))));
  EXPECT_THAT([&] { vecdot(x, x); }, ThrowsMessage<Error>(HasSubstr("no kernel")));
}

TEST(Device, EveryFailingCallIsReported) {
  const std::vector<float> ones(50'000, 1);
  const Tensor x = Tensor::borrow(ones.data(), {std::ssize(ones)}).to(Device::cuda());
  int failures = 0;
  for (;; ++failures) {
    emulator::fail_after(failures);
    try {
      sum(x);
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), AllOf(StartsWith("sum"), HasSubstr("planted failure")));
      continue;
    }
    break;
  }
  // The call that went through must have ended before the planted failure, not passed over it.
  EXPECT_NE(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_GE(failures, 6);
  EXPECT_EQ(sum(x).item<float>(), 50'000);
}

TEST(Device, DescribeReadsItsInputOnce) {
  const std::vector<float> ones(4096, 1);
  const Tensor x = Tensor::borrow(ones.data(), {std::ssize(ones)}).to(Device::cuda());
  const std::size_t before = emulator::bytes_loaded();
  describe(x, {"sum", "mean", "var", "std", "min", "max"});
  const std::size_t loaded = emulator::bytes_loaded() - before;
  EXPECT_GE(loaded, ones.size() * sizeof(float));
  EXPECT_LT(loaded, ones.size() * sizeof(float) * 11 / 10);
}

TEST(Emulator, CatchesAStrayLoad) {
  const Tensor x = matrix_on(Device::cuda());
  const Tensor too_long =
      Tensor::borrow(x.data(), DType::kFloat32, {7}, {4}, {.device = Device::cuda()});
  EXPECT_THAT([&] { sum(too_long); }, ThrowsMessage<Error>(HasSubstr("out of bounds")));
}

TEST(Emulator, CatchesABarrierThatSomeThreadsMiss) {
  const cudaLaunchConfig_t config{dim3(1), dim3(64)};
  const auto kernel = [] {
    if (threadIdx.x < 40) __syncthreads();
  };
  EXPECT_EQ(emulator::launch(config, kernel), cudaErrorLaunchFailure);
}

}  // namespace
}  // namespace ndfold
