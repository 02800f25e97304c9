#pragma once

#include <array>
#include <cstdint>

#include "ndfold/scalar.h"
#include "ndfold/small_vector.h"
#include "plan/function.h"

namespace ndfold {

// A chain of elementwise functions over some inputs, as a plain value. One op makes a short one,
// and ops that are fused append to the same.
class Expression {
 public:
  // The number of a step.
  using Value = int;
  static constexpr Value kNone = -1;

  struct Step {
    Function function;
    DType dtype;  // Of its result.
    std::array<Value, 3> operands = {kNone, kNone, kNone};
    int number = 0;  // Of its input or constant.
  };

  Value input(int number, DType dtype);
  Value constant(const Scalar& value, DType dtype);
  Value cast(Value value, DType dtype);
  Value where(Value condition, Value if_true, Value if_false);
  // Halves are computed in float32 and rounded back. That has over twice their precision, so their
  // arithmetic and square roots are still correctly rounded.
  Value apply(Function function, Value first, Value second = kNone);

  // Each comes after its operands.
  const SmallVector<Step, 8>& steps() const { return steps_; }
  const Scalar& constant_of(const Step& step) const { return constants_[step.number]; }
  DType dtype(Value value) const { return steps_[value].dtype; }

 private:
  Value append(const Step& step);

  SmallVector<Step, 8> steps_;
  SmallVector<Scalar, 2> constants_;
};

}  // namespace ndfold
