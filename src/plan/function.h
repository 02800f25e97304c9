#pragma once

#include <cstdint>

namespace ndfold {

// What one step of an elementwise expression does. A function's operands share one dtype, which is
// not a half: only kWhere differs, whose first operand is bool.
enum class Function : std::uint8_t {
  kInput,
  kConstant,
  kCast,
  kWhere,

  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kFloorDivide,
  kRemainder,
  kPow,
  kMinimum,
  kMaximum,
  kAnd,
  kOr,
  kXor,
  kShiftLeft,
  kShiftRight,
  kInvert,
  kNegative,
  kConjugate,
  kAbs,
  kSign,
  kFloor,
  kSqrt,
  kExp,
  kLog,
  kExpm1,
  kLog1p,
  kTanh,
  kErf,
  kErfc,
  kSigmoid,
  kSilu,
  kSoftplus,
  kGelu,
  kGeluTanh,

  // From here on they give bool.
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kIsInf,
  kIsFinite,
  kSignBit,
};

// Whether it takes longer than storing a value and loading it again.
constexpr bool is_costly(Function function) {
  return (function >= Function::kExp && function <= Function::kGeluTanh) ||
         function == Function::kPow || function == Function::kFloorDivide ||
         function == Function::kRemainder;
}

}  // namespace ndfold
