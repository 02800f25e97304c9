#include "core/fail.h"

#include <array>
#include <charconv>
#include <utility>

namespace ndfold {

Phrase::Phrase(const char* text) : text_(text) {}
Phrase::Phrase(std::string_view text) : text_(text) {}
Phrase::Phrase(std::string text) : text_(std::move(text)) {}
Phrase::Phrase(int number) : text_(std::to_string(number)) {}
Phrase::Phrase(long number) : text_(std::to_string(number)) {}
Phrase::Phrase(long long number) : text_(std::to_string(number)) {}
Phrase::Phrase(unsigned long number) : text_(std::to_string(number)) {}
Phrase::Phrase(unsigned long long number) : text_(std::to_string(number)) {}
Phrase::Phrase(DType dtype) : text_(name(dtype)) {}
Phrase::Phrase(Device device) : text_(to_string(device)) {}
Phrase::Phrase(const Dims& dims) : text_(to_string(dims)) {}

Phrase::Phrase(double number) {
  std::array<char, 32> digits{};
  text_.assign(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

std::string to_string(const Dims& dims) {
  std::string text = "(";
  for (const std::int64_t value : dims) {
    if (text.size() > 1) text += ", ";
    text += std::to_string(value);
  }
  return text + (dims.size() == 1 ? ",)" : ")");
}

void refuse_escaped_tensor() {
  fail(ErrorKind::kValue,
       "a recorded tensor has escaped its function or its thread, and has no elements; return it "
       "from the function instead");
}

void throw_error(ErrorKind kind, std::initializer_list<Phrase> message) {
  std::string text;
  for (const Phrase& phrase : message) text += phrase.text();
  throw Error(kind, text);
}

}  // namespace ndfold
