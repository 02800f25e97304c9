#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace ndfold {

/// What went wrong. Python raises the exception named beside each kind.
enum class ErrorKind {
  kValue,         ///< ValueError
  kType,          ///< TypeError
  kAxis,          ///< numpy.exceptions.AxisError
  kIndex,         ///< IndexError
  kOverflow,      ///< OverflowError
  kZeroDivision,  ///< ZeroDivisionError
  kMemory,        ///< MemoryError
  kDevice,        ///< RuntimeError
  // Only the dialects raise these.
  kRuntime,          ///< RuntimeError
  kNotImplemented,   ///< NotImplementedError
  kInvalidArgument,  ///< TensorFlow's InvalidArgumentError
};

/// The library's exception. Its message names the op and the offending value.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& cause) : std::runtime_error(cause), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

  /// The same cause as an error of `op`, in place of any op that it named.
  Error blaming(std::string_view op) const {
    Error error(kind_, std::string(op) + ": " + (what() + cause_start_));
    error.cause_start_ = op.size() + 2;
    return error;
  }

  /// The same message as another kind of error.
  Error as(ErrorKind kind) const {
    Error error = *this;
    error.kind_ = kind;
    return error;
  }

 private:
  ErrorKind kind_;
  std::size_t cause_start_ = 0;
};

/// Returns `call()`. Its errors name `op`.
template <class Call>
decltype(auto) on_behalf_of(std::string_view op, const Call& call) {
  try {
    return call();
  } catch (const Error& error) {
    throw error.blaming(op);
  }
}

}  // namespace ndfold
