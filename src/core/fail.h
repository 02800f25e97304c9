#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "ndfold/device.h"
#include "ndfold/dtype.h"
#include "ndfold/error.h"
#include "ndfold/shape.h"

namespace ndfold {

// One piece of an error message.
class Phrase {
 public:
  Phrase(const char* text);
  Phrase(std::string_view text);
  Phrase(std::string text);
  Phrase(int number);
  // On macOS size_t is a long, and int64_t is a long long.
  Phrase(long number);
  Phrase(long long number);
  Phrase(unsigned long number);
  Phrase(unsigned long long number);
  Phrase(double number);
  Phrase(DType dtype);
  Phrase(Device device);
  Phrase(const Dims& dims);

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

[[noreturn]] void throw_error(ErrorKind kind, std::initializer_list<Phrase> message);

template <class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorKind kind, const Pieces&... message) {
  throw_error(kind, {Phrase(message)...});
}

// For a recorded tensor that is used outside its recording.
[[noreturn]] void refuse_escaped_tensor();

}  // namespace ndfold
