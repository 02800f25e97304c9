#include "core/block_cache.h"

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>
#include <new>

namespace ndfold::block_cache {
namespace {

struct Shelf {
  Block remove(std::size_t place) {
    const Block block = blocks[place];
    std::shift_left(blocks.begin() + place, blocks.begin() + count, 1);
    --count;
    bytes -= block.bytes;
    return block;
  }

  void add(Block block) {
    blocks[count++] = block;
    bytes += block.bytes;
  }

  void free_all() {
    while (count > 0) std::free(remove(count - 1).memory);
  }

  std::array<Block, kMostBlocks> blocks;  // The oldest is first.
  std::size_t count = 0;
  std::size_t bytes = 0;
};

struct Cache {
  std::mutex mutex;
  Shelf shelf;
};

// Never destroyed, since a static tensor may be freed later.
Cache& cache() {
  static Cache* const kCache = new Cache;
  return *kCache;
}

// The lock is held across a fork, so that the child does not inherit it from another thread.
[[maybe_unused]] const int kEmptiesOnFork = pthread_atfork(
    [] {
      cache().mutex.lock();
      cache().shelf.free_all();
    },
    [] { cache().mutex.unlock(); }, [] { cache().mutex.unlock(); });

// Under a limit on the process's memory, kept blocks could make another library's allocation fail.
// So they get only a small share of it, or about what malloc itself holds back.
std::size_t bytes_allowed() {
  rlim_t allowed = kMostBytes;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) {
      allowed = std::min(allowed, limit.rlim_cur / kSharesOfALimit);
    }
  }
  return std::max<std::size_t>(allowed, kBytesUnderAnyLimit);
}

// `new` calls this when it fails, and tries again if it returns.
void make_room() {
  if (bytes_kept() == 0) throw std::bad_alloc();
  clear();
}

}  // namespace

Block take(std::size_t bytes) {
  auto& [mutex, shelf] = cache();
  const std::lock_guard lock(mutex);
  for (std::size_t place = shelf.count; place-- > 0;) {
    const std::size_t held = shelf.blocks[place].bytes;
    if (held >= bytes && held - bytes <= bytes / 8) return shelf.remove(place);
  }
  return {};
}

void keep(Block block) {
  const std::size_t allowed = bytes_allowed();
  if (block.bytes > allowed) return std::free(block.memory);
  if (std::get_new_handler() == nullptr) std::set_new_handler(make_room);
  Shelf evicted;  // Unmapping is slow, so it waits until the lock is free.
  {
    auto& [mutex, shelf] = cache();
    const std::lock_guard lock(mutex);
    while (shelf.count == kMostBlocks || shelf.bytes + block.bytes > allowed) {
      evicted.add(shelf.remove(0));
    }
    shelf.add(block);
  }
  evicted.free_all();
}

void clear() {
  auto& [mutex, shelf] = cache();
  const std::lock_guard lock(mutex);
  shelf.free_all();
}

std::size_t bytes_kept() {
  auto& [mutex, shelf] = cache();
  const std::lock_guard lock(mutex);
  return shelf.bytes;
}

}  // namespace ndfold::block_cache
