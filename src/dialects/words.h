#pragma once

// The table lists names in strings, with spaces between them.

#include <algorithm>
#include <string_view>
#include <vector>

namespace ndfold::dialects {

inline std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(' '), text.size());
    if (end > 0) words.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return words;
}

inline bool has_word(std::string_view text, std::string_view word) {
  return std::ranges::count(words_of(text), word) != 0;
}

}  // namespace ndfold::dialects
