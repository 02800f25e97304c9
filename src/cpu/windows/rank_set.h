#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "core/portable.h"

namespace ndfold::cpu {

// A set of small numbers, as bits. Each level above the first has a bit for each word of the level
// below that is not zero, so a search takes a few steps however wide the gap.
class RankSet {
 public:
  // Empty, for numbers below `size`.
  void reset(std::int64_t size) {
    std::int64_t words = 0;
    levels_ = 0;
    do {
      first_word_[levels_++] = words;
      size = size / 64 + 1;
      words += size;
    } while (size > 1);
    words_.assign(words, 0);
  }

  void insert(std::uint64_t number) {
    for (int level = 0; level < levels_; ++level, number /= 64) {
      word(level, number) |= std::uint64_t{1} << number % 64;
    }
  }

  void erase(std::uint64_t number) {
    for (int level = 0; level < levels_; ++level, number /= 64) {
      if ((word(level, number) &= ~(std::uint64_t{1} << number % 64)) != 0) return;
    }
  }

  // The least member from `number` on. There must be one.
  std::uint64_t first_from(std::uint64_t number) {
    int level = 0;
    while (word(level, number) >> number % 64 == 0) {
      number = number / 64 + 1;
      ++level;
    }
    number += std::countr_zero(word(level, number) >> number % 64);
    while (level-- > 0) number = number * 64 + std::countr_zero(word(level, number * 64));
    return number;
  }

  // The greatest member up to `number`. There must be one.
  std::uint64_t last_up_to(std::uint64_t number) {
    int level = 0;
    while (word(level, number) << (63 - number % 64) == 0) {
      number = number / 64 - 1;
      ++level;
    }
    number -= std::countl_zero(word(level, number) << (63 - number % 64));
    while (level-- > 0) number = number * 64 + 63 - std::countl_zero(word(level, number * 64));
    return number;
  }

 private:
  std::uint64_t& word(int level, std::uint64_t number) {
    return words_[first_word_[level] + number / 64];
  }

  std::vector<std::uint64_t> words_;
  std::int64_t first_word_[12] = {};
  int levels_ = 0;
};

}  // namespace ndfold::cpu
