#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "ndfold/op.h"
#include "plan/expression.h"

namespace ndfold {

// How the operands' common dtype becomes the one that an op computes in.
enum class DTypeRule : std::uint8_t {
  kAny,
  kNumber,       // Not bool.
  kReal,         // Not complex.
  kWidened,      // Bool counts as int8.
  kWidenedReal,  // The same, and not complex.
  kWidenedBits,  // The same, and not inexact.
  kBits,         // Bool or integer.
  kInexact,      // Integers take the narrowest float that holds them.
  kInexactReal,  // The same, and not complex.
  kQuotient,     // Integers take float64.
  kTruth,        // Everything counts as bool.
  kComparison,   // Integers are compared by value, whatever their ranges.
  kBounded,      // Python integers after the first operand are bounds, which may lie out of range.
  kSelection,    // The first operand is a condition.
  kCast,         // `dtype`, whatever that loses.
};

// An op's operands, cast for it, in the expression that it is to extend.
struct Operands {
  using Value = Expression::Value;

  Expression& expression;
  Inputs tensors;
  SmallVector<Value, 3> values;
  DType dtype;

  Value operator[](std::size_t i) const { return values[i]; }
  Value apply(Function function, Value first, Value second = Expression::kNone) const {
    return expression.apply(function, first, second);
  }
  // The value of a Python number that is not complex.
  std::optional<double> number(std::size_t i) const;
};

// An op that is a short expression of its broadcast inputs.
class ElementwiseOp : public Op {
 public:
  using Definition = Expression::Value (*)(const Operands&);

  constexpr ElementwiseOp(std::string_view name, Arity arity, DTypeRule rule, Definition definition,
                          Derivative derivative = nullptr)
      : Op(name, arity, derivative), rule_(rule), definition_(definition) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override;
  Outputs evaluate(Inputs inputs, const Attributes& attributes) const override;
  // `out` may be larger than the result, which is then broadcast.
  void evaluate_into(Inputs inputs, const Attributes& attributes, const Tensor& out) const override;

  // Checks the dtypes and appends the op to `expression`, in which input i is `values[i]`. Weak
  // inputs become constants and need no value.
  Expression::Value append_to(Expression& expression, Inputs inputs,
                              std::span<const Expression::Value> values,
                              const Attributes& attributes) const;

  // The same, where input i is the expression's own input i.
  Expression::Value express(Expression& expression, Inputs inputs,
                            const Attributes& attributes) const;

 private:
  void store(Expression& expression, Expression::Value result, Inputs inputs,
             const Tensor& out) const;

  DTypeRule rule_;
  Definition definition_;
};

}  // namespace ndfold
