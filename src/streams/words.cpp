#include "streams/words.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "core/fail.h"
#include "core/portable.h"

namespace ndfold::streams {
namespace {

constexpr std::string_view kMagic = "NDFOLDAC";
constexpr std::int64_t kVersion = 2;
constexpr std::size_t kWord = 8;
// The header is the magic, the version and the length in bytes.
constexpr std::size_t kLengthAt = 2 * kWord;
constexpr std::size_t kHeader = 3 * kWord;
constexpr std::int64_t kLongestText = 32;

std::uint64_t little_endian(std::uint64_t word) {
  return std::endian::native == std::endian::little ? word : __builtin_bswap64(word);
}

std::int64_t word_at(const std::byte* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, kWord);
  return static_cast<std::int64_t>(little_endian(word));
}

void set_word(std::byte* bytes, std::int64_t value) {
  const std::uint64_t word = little_endian(static_cast<std::uint64_t>(value));
  std::memcpy(bytes, &word, kWord);
}

// Each step is one-to-one, so a change to any one word changes the sum. The turn brings the high
// bits, which a product never moves down, to the bottom.
std::int64_t checksum(std::span<const std::byte> bytes) {
  std::uint64_t sum = 0;
  for (std::size_t at = 0; at < bytes.size(); at += kWord) {
    sum =
        std::rotl((sum ^ static_cast<std::uint64_t>(word_at(&bytes[at]))) * 0x9e3779b97f4a7c15, 32);
  }
  return static_cast<std::int64_t>(sum);
}

}  // namespace

WordWriter::WordWriter(std::int64_t version) : bytes_(kHeader) {
  std::memcpy(bytes_.data(), kMagic.data(), kWord);
  set_word(&bytes_[kWord], version);
}

void WordWriter::put(std::span<const std::int64_t> words) {
  const std::size_t start = bytes_.size();
  bytes_.resize(start + words.size_bytes());
  for (std::size_t i = 0; i < words.size(); ++i) set_word(&bytes_[start + i * kWord], words[i]);
}

void WordWriter::put_list(std::span<const std::int64_t> words) {
  put(std::ssize(words));
  put(words);
}

void WordWriter::put_text(std::string_view text) {
  put(std::ssize(text));
  for (const char letter : text) bytes_.push_back(static_cast<std::byte>(letter));
  bytes_.resize(round_up(bytes_.size(), kWord));
}

std::vector<std::byte> WordWriter::finish() && {
  set_word(&bytes_[kLengthAt], static_cast<std::int64_t>(bytes_.size() + kWord));
  put(checksum(bytes_));
  return std::move(bytes_);
}

void refuse_corrupt(std::string_view reason) {
  fail(ErrorKind::kValue, "the state is corrupt: ", reason);
}

WordReader::WordReader(std::span<const std::byte> bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (!kMagic.starts_with(text.substr(0, kWord))) {
    fail(ErrorKind::kValue, "this is not a saved accumulator: it does not start with ", kMagic);
  }
  const auto size = static_cast<std::int64_t>(bytes.size());
  if (bytes.size() < kHeader + kWord) {
    fail(ErrorKind::kValue, "the state is truncated: it has only ", size, " bytes");
  }
  const std::int64_t version = version_ = word_at(&bytes[kWord]);
  if (version > kVersion) {
    fail(ErrorKind::kValue, "the state has format version ", version,
         ", and needs a newer ndfold: this one reads up to version ", kVersion);
  }
  if (version < 1) refuse_corrupt("its version is not positive");
  const std::int64_t length = word_at(&bytes[kLengthAt]);
  if (length > size) {
    fail(ErrorKind::kValue, "the state is truncated: it has ", size, " of its ", length, " bytes");
  }
  if (length < size || bytes.size() % kWord != 0) refuse_corrupt("more bytes follow its end");
  const auto body = bytes.first(bytes.size() - kWord);
  if (checksum(body) != word_at(&bytes[body.size()])) refuse_corrupt("its checksum does not match");
  bytes_ = body.subspan(kHeader);
}

std::int64_t WordReader::words_left() const {
  return static_cast<std::int64_t>(bytes_.size() / kWord);
}

std::span<const std::byte> WordReader::take_bytes(std::size_t count) {
  if (count > bytes_.size()) refuse_corrupt("its fields run past its end");
  return std::exchange(bytes_, bytes_.subspan(count)).first(count);
}

std::int64_t WordReader::take() { return word_at(take_bytes(kWord).data()); }

std::int64_t WordReader::take_between(std::int64_t least, std::int64_t most,
                                      std::string_view what) {
  const std::int64_t word = take();
  if (word < least || word > most) refuse_corrupt(std::string(what) + " is out of range");
  return word;
}

void WordReader::take(std::span<std::int64_t> words) {
  const auto bytes = take_bytes(words.size_bytes());
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = word_at(&bytes[i * kWord]);
}

std::vector<std::int64_t> WordReader::take_list(std::int64_t longest, std::string_view what) {
  std::vector<std::int64_t> words(take_between(0, std::min(longest, words_left()), what));
  take(words);
  return words;
}

std::string WordReader::take_text() {
  const auto length = static_cast<std::size_t>(take_between(0, kLongestText, "a name's length"));
  std::string text(reinterpret_cast<const char*>(take_bytes(round_up(length, kWord)).data()),
                   length);
  if (!std::ranges::all_of(text, [](char letter) { return letter > ' ' && letter <= '~'; })) {
    refuse_corrupt("a name is not plain text");
  }
  return text;
}

}  // namespace ndfold::streams
