#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "cpu/runtime/interrupt.h"
#include "cpu/select/rank_kernels.h"

namespace ndfold::cpu {

// A key, and a word that goes with it.
struct Keyed {
  std::int64_t key;
  std::int64_t word;
};

// Many are sorted by bytes, from the lowest up, passing over those in which all keys agree.
inline void sort_by_key(std::vector<Keyed>& entries, std::vector<Keyed>& spare) {
  constexpr std::size_t kDigits = 256;
  if (entries.size() < kDigits / 2) {
    std::ranges::sort(entries, {}, &Keyed::key);
    return;
  }
  const auto digit = [](const Keyed& entry, int place) {
    return static_cast<std::uint64_t>(entry.key ^ kLeastKey<std::int64_t>) >> (8 * place) & 0xff;
  };
  std::array<std::array<std::int64_t, kDigits>, 8> counts{};
  for (const Keyed& entry : entries) {
    NDFOLD_UNROLL
    for (int place = 0; place < 8; ++place) ++counts[place][digit(entry, place)];
  }
  spare.resize(entries.size());
  for (int place = 0; place < 8; ++place) {
    poll_interrupt();
    auto& next = counts[place];
    if (next[digit(entries[0], place)] == std::ssize(entries)) continue;
    std::int64_t total = 0;
    for (std::int64_t& count : next) total += std::exchange(count, total);
    for (const Keyed& entry : entries) spare[next[digit(entry, place)]++] = entry;
    entries.swap(spare);
  }
}

}  // namespace ndfold::cpu
