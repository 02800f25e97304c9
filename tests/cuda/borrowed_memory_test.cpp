// Borrowed memory lives until the kernels that use it have finished, and no longer than it must.

#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <utility>

#include "ndfold/ndfold.h"

namespace ndfold::borrowed_memory_test {

class BorrowedMemory : public testing::Test {
 protected:
  ~BorrowedMemory() override {
    cuda::synchronize();
    EXPECT_EQ(alive_, 0);
    EXPECT_EQ(emulator::live_events(), 0);
  }

  static Tensor own(const Shape& shape, DType dtype = DType::kFloat32) {
    return zeros(shape, {.dtype = dtype}).to(Device::cuda());
  }

  // Another library's array on the same memory. Like that library, its deleter may call us.
  Tensor foreign(const Tensor& x) {
    ++alive_;
    const std::shared_ptr<void> owner(&alive_, [this, x](void*) {
      --alive_;
      Tensor::empty({1}, DType::kInt8, Device::cuda());
    });
    return Tensor::borrow(x.data(), x.dtype(), x.shape(), x.strides(),
                          {.owner = owner, .writable = true, .device = x.device()});
  }

  int alive_ = 0;
  const Tensor table_ = own({2, 3});
};

TEST_F(BorrowedMemory, OutlivesTheKernelsInEveryRole) {
  const Tensor mask = own({2, 3}, DType::kBool);
  const Tensor row = own({3});
  const std::pair<const char*, std::function<void()>> calls[] = {
      {"input", [&] { var(foreign(table_)); }},
      {"mask", [&] { sum(table_, {.where = foreign(mask)}); }},
      {"out", [&] { sum(table_, {.axis = 0, .out = foreign(row)}); }},
      {"cast", [&] { astype(foreign(table_), DType::kFloat64); }},
      {"compared", [&] { count_equal(table_, foreign(table_)); }},
      {"log-sum", [&] { logsumexp(foreign(table_)); }},
      {"probabilities",
       [&] { cross_entropy(table_, foreign(table_), {.reduction = LossReduction::kNone}); }}};
  for (const auto& [role, call] : calls) {
    call();
    EXPECT_EQ(alive_, 1) << role;
    cuda::synchronize();
    EXPECT_EQ(alive_, 0) << role;
  }
}

TEST_F(BorrowedMemory, GoesAtTheFirstCallAfterItsOwnStreamHasFinished) {
  int streams[2] = {};
  for (int& stream : streams) {
    const cuda::StreamScope scope(&stream);
    sum(foreign(table_));
  }
  sum(table_).item<float>();
  EXPECT_EQ(alive_, 2);
  emulator::finish(&streams[1]);
  sum(table_);
  EXPECT_EQ(alive_, 1);
}

TEST_F(BorrowedMemory, GoesWhenAResultIsRead) {
  const Tensor total = sum(foreign(table_));
  EXPECT_EQ(total.item<float>(), 0);
  EXPECT_EQ(alive_, 0);
}

TEST_F(BorrowedMemory, NeedsEventsWhereOurOwnDoesNot) {
  sum(table_);
  EXPECT_EQ(emulator::live_events(), 0);
}

TEST_F(BorrowedMemory, OutlivesTheKernelsOfACallThatFails) {
  bool was_kept = false;
  for (int calls = 0; calls < 30; ++calls) {
    emulator::fail_after(calls);
    try {
      var(foreign(table_));
    } catch (const Error&) {
      was_kept |= alive_ == 1;
    }
    emulator::fail_after(-1);
    cuda::synchronize();
  }
  EXPECT_TRUE(was_kept);
}

TEST_F(BorrowedMemory, DoesNotSpoilACapture) {
  sum(foreign(table_));
  int stream = 0;
  const cuda::StreamScope scope(&stream);
  emulator::begin_capture(&stream);
  sum(foreign(table_));
  sum(foreign(table_));
  EXPECT_TRUE(emulator::end_capture());
}

}  // namespace ndfold::borrowed_memory_test
