#include "plan/expression.h"

namespace ndfold {

using Value = Expression::Value;

Value Expression::append(const Step& step) {
  steps_.push_back(step);
  return static_cast<Value>(steps_.size()) - 1;
}

Value Expression::input(int number, DType dtype) {
  return append({.function = Function::kInput, .dtype = dtype, .number = number});
}

Value Expression::constant(const Scalar& value, DType dtype) {
  const auto number = static_cast<int>(constants_.size());
  constants_.push_back(value.dtype() == dtype ? value : value.cast(dtype));
  return append({.function = Function::kConstant, .dtype = dtype, .number = number});
}

Value Expression::cast(Value value, DType dtype) {
  if (value == kNone || steps_[value].dtype == dtype) return value;
  return append({Function::kCast, dtype, {value, kNone, kNone}});
}

Value Expression::where(Value condition, Value if_true, Value if_false) {
  return append({Function::kWhere, dtype(if_true), {condition, if_true, if_false}});
}

Value Expression::apply(Function function, Value first, Value second) {
  const DType operands = dtype(first);
  const DType result = function >= Function::kEqual ? DType::kBool
                       : function == Function::kAbs ? real_dtype(operands)
                                                    : operands;
  if (!is_floating(operands) || itemsize(operands) > 2) {
    return append({function, result, {first, second, kNone}});
  }
  const Value wide = cast(first, DType::kFloat32);
  return cast(apply(function, wide, second == first ? wide : cast(second, DType::kFloat32)),
              result);
}

}  // namespace ndfold
