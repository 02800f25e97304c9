// Large results reuse freed blocks, within the cache's bounds.

#include "core/block_cache.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <new>
#include <thread>
#include <vector>

#include "core/storage.h"

namespace ndfold::block_cache_test {

constexpr std::int64_t kMebibyte = 1 << 20;

class BlockCache : public testing::Test {
 protected:
  BlockCache() { block_cache::clear(); }

  static void free_together(int count, std::int64_t bytes) {
    std::vector<std::shared_ptr<void>> blocks(count);
    for (auto& block : blocks) block = allocate_on_host(bytes);
  }

  static std::size_t mebibytes_kept() { return block_cache::bytes_kept() / kMebibyte; }
};

TEST_F(BlockCache, GivesAFreedBlockToOneResultOfAboutItsSize) {
  const auto freed = reinterpret_cast<std::uintptr_t>(allocate_on_host(16 * kMebibyte).get());
  const auto larger = allocate_on_host(16 * kMebibyte + 1);
  const auto much_smaller = allocate_on_host(12 * kMebibyte);
  EXPECT_EQ(mebibytes_kept(), 16);
  const auto first = allocate_on_host(15 * kMebibyte);
  const auto second = allocate_on_host(15 * kMebibyte);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(first.get()), freed);
  EXPECT_NE(second, first);
  EXPECT_EQ(block_cache::bytes_kept(), 0);
}

TEST_F(BlockCache, KeepsWithinItsBounds) {
  free_together(20, kMebibyte - 1);
  EXPECT_EQ(block_cache::bytes_kept(), 0);
  free_together(20, kMebibyte);
  EXPECT_EQ(mebibytes_kept(), 8);
  free_together(3, 100 * kMebibyte);
  EXPECT_EQ(mebibytes_kept(), 200);
  free_together(1, 300 * kMebibyte);
  EXPECT_EQ(mebibytes_kept(), 200);
}

TEST_F(BlockCache, NeverSuppliesZeros) {
  *static_cast<char*>(allocate_on_host(kMebibyte).get()) = 1;
  EXPECT_EQ(*static_cast<char*>(allocate_zeros_on_host(kMebibyte).get()), 0);
  EXPECT_EQ(mebibytes_kept(), 1);
}

// The sanitizers' `new` calls no handler, so the test does what the standard one would.
TEST_F(BlockCache, MakesRoomForANewThatFails) {
  free_together(1, kMebibyte);
  const std::new_handler handler = std::get_new_handler();
  ASSERT_NE(handler, nullptr);
  handler();
  EXPECT_EQ(block_cache::bytes_kept(), 0);
  EXPECT_THROW(handler(), std::bad_alloc);
}

TEST_F(BlockCache, LeavesTheProgramItsOwnNewHandler) {
  const std::new_handler own = [] { throw std::bad_alloc(); };
  const std::new_handler before = std::set_new_handler(own);
  free_together(1, kMebibyte);
  EXPECT_EQ(std::set_new_handler(before), own);
}

TEST_F(BlockCache, ServesManyThreadsAndIsEmptyAfterAFork) {
  std::atomic<bool> done = false;
  std::atomic<int> clashes = 0;
  const auto churn = [&](int mark) {
    while (!done) {
      const auto block = allocate_on_host((1 + mark % 2) * kMebibyte);
      volatile int* first = static_cast<int*>(block.get());
      *first = mark;
      std::this_thread::yield();
      if (*first != mark) ++clashes;
    }
  };
  std::vector<std::thread> threads(4);
  for (int i = 0; i < 4; ++i) threads[i] = std::thread(churn, i);
  for (int round = 0; round < 30; ++round) {
    free_together(1, 5 * kMebibyte);
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);  // A lock left held would otherwise hang the test.
      const bool was_empty = block_cache::bytes_kept() == 0;
      free_together(1, kMebibyte);
      _exit(was_empty && mebibytes_kept() == 1 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  done = true;
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(clashes, 0);
}

}  // namespace ndfold::block_cache_test
