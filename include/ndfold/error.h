#pragma once

#include <stdexcept>
#include <string>

namespace ndfold {

/// What went wrong. Python raises the exception named beside each kind.
enum class ErrorKind {
  kValue,     ///< ValueError
  kType,      ///< TypeError
  kAxis,      ///< numpy.exceptions.AxisError
  kOverflow,  ///< OverflowError
  kMemory,    ///< MemoryError
  kDevice,    ///< RuntimeError
};

/// The library's exception. Its message names the op and the offending value.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace ndfold
