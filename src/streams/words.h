#pragma once

// The frame of a saved state: little-endian 64-bit words between a header and a checksum.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ndfold::streams {

class WordWriter {
 public:
  explicit WordWriter(std::int64_t version);

  void put(std::int64_t word) { put({&word, 1}); }
  void put(std::span<const std::int64_t> words);
  // These start with their length.
  void put_list(std::span<const std::int64_t> words);
  void put_text(std::string_view text);

  std::vector<std::byte> finish() &&;

 private:
  std::vector<std::byte> bytes_;
};

// Throws an error that says why a state is refused.
[[noreturn]] void refuse_corrupt(std::string_view reason);

// Nothing that it returns is longer than the bytes that it was read from.
class WordReader {
 public:
  // Checks the header, the length and the checksum.
  explicit WordReader(std::span<const std::byte> bytes);

  std::int64_t version() const { return version_; }
  std::int64_t words_left() const;

  std::int64_t take();
  std::int64_t take_between(std::int64_t least, std::int64_t most, std::string_view what);
  bool take_flag() { return take_between(0, 1, "a flag") != 0; }
  void take(std::span<std::int64_t> words);
  std::vector<std::int64_t> take_list(std::int64_t longest, std::string_view what);
  std::string take_text();

 private:
  std::span<const std::byte> take_bytes(std::size_t count);

  std::span<const std::byte> bytes_;
  std::int64_t version_;
};

}  // namespace ndfold::streams
