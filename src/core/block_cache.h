#pragma once

// The system clears each fresh page, which takes longer than most ops take to fill it. So the large
// blocks that were freed last are kept for the next results. Any thread may call these.

#include <cstddef>

namespace ndfold::block_cache {

inline constexpr std::size_t kSmallestBlock = std::size_t{1} << 20;
inline constexpr std::size_t kMostBytes = std::size_t{256} << 20;
inline constexpr std::size_t kMostBlocks = 8;
// A process whose memory is limited keeps one share of that limit, or these bytes if they are more.
inline constexpr std::size_t kSharesOfALimit = 32;
inline constexpr std::size_t kBytesUnderAnyLimit = std::size_t{32} << 20;

// Memory from malloc.
struct Block {
  void* memory = nullptr;
  std::size_t bytes = 0;
};

// The newest block that holds `bytes` and wastes at most an eighth more, or a null one.
Block take(std::size_t bytes);

// Takes over a block, and frees the oldest ones that no longer fit. From then on, a `new` that
// fails frees them all, unless the program has a new-handler of its own.
void keep(Block block);

// Frees every block. So does a fork, after which writing to one would copy it.
void clear();

std::size_t bytes_kept();

}  // namespace ndfold::block_cache
