// The elementwise ops, and their C++ functions.

#include "ndfold/elementwise.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"
#include "ops/core/elementwise_op.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"
#include "ops/derivatives/elementwise.h"

namespace ndfold {
namespace {

using Value = Expression::Value;

template <Function kFunction>
Value plain(const Operands& x) {
  return x.apply(kFunction, x[0], x.values.size() > 1 ? x[1] : Expression::kNone);
}

template <Function kFunction>
Value with_operands_swapped(const Operands& x) {
  return x.apply(kFunction, x[1], x[0]);
}

Value unchanged(const Operands& x) { return x[0]; }

Value sum_of(const Operands& x) {
  return x.apply(x.dtype == DType::kBool ? Function::kOr : Function::kAdd, x[0], x[1]);
}

Value product_of(const Operands& x) {
  return x.apply(x.dtype == DType::kBool ? Function::kAnd : Function::kMultiply, x[0], x[1]);
}

Value square_of(const Operands& x) { return x.apply(Function::kMultiply, x[0], x[0]); }

Value reciprocal_of(const Operands& x) {
  const DType inexact = is_inexact(x.dtype) ? x.dtype : DType::kFloat32;
  const Value one = x.expression.constant(1, inexact);
  return x.expression.cast(x.apply(Function::kDivide, one, x.expression.cast(x[0], inexact)),
                           x.dtype);
}

// The commonest powers are one correctly rounded operation each.
Value power_of(const Operands& x) {
  const std::optional<double> exponent = x.number(1);
  if (exponent == 2) return square_of(x);
  if (exponent == 0.5) return x.apply(Function::kSqrt, x[0]);
  if (exponent == -1 && is_floating(x.dtype)) return reciprocal_of(x);
  return plain<Function::kPow>(x);
}

Value magnitude_of(const Operands& x) {
  const bool has_sign = x.dtype != DType::kBool && kind(x.dtype) != DTypeKind::kUnsigned;
  return has_sign ? plain<Function::kAbs>(x) : x[0];
}

Value conjugate_of(const Operands& x) {
  return is_complex(x.dtype) ? plain<Function::kConjugate>(x) : x[0];
}

Value floor_of(const Operands& x) {
  return is_floating(x.dtype) ? plain<Function::kFloor>(x) : x[0];
}

Value differs_from_itself(const Operands& x) { return x.apply(Function::kNotEqual, x[0], x[0]); }

Value sign_bit_of(const Operands& x) {
  const DType floating = is_floating(x.dtype) ? x.dtype : DType::kFloat32;
  return x.apply(Function::kSignBit, x.expression.cast(x[0], floating));
}

Value clipped(const Operands& x) {
  const Value raised = x.apply(Function::kMaximum, x[0], x[1]);
  return x.values.size() > 2 ? x.apply(Function::kMinimum, raised, x[2]) : raised;
}

Value selected(const Operands& x) { return x.expression.where(x[0], x[1], x[2]); }

constexpr ElementwiseOp kOps[] = {
    {"add", {2}, DTypeRule::kAny, sum_of, same_gradient},
    {"subtract", {2}, DTypeRule::kNumber, plain<Function::kSubtract>, subtract_gradient},
    {"multiply", {2}, DTypeRule::kAny, product_of, multiply_gradient},
    {"divide", {2}, DTypeRule::kQuotient, plain<Function::kDivide>, divide_gradient},
    {"floor_divide", {2}, DTypeRule::kWidenedReal, plain<Function::kFloorDivide>, no_gradient},
    {"remainder", {2}, DTypeRule::kWidenedReal, plain<Function::kRemainder>, remainder_gradient},
    {"pow", {2}, DTypeRule::kWidened, power_of, pow_gradient},
    {"minimum", {2}, DTypeRule::kAny, plain<Function::kMinimum>, choice_gradient},
    {"maximum", {2}, DTypeRule::kAny, plain<Function::kMaximum>, choice_gradient},
    {"negative", {1}, DTypeRule::kNumber, plain<Function::kNegative>, negative_gradient},
    {"positive", {1}, DTypeRule::kNumber, unchanged, same_gradient},
    {"abs", {1}, DTypeRule::kAny, magnitude_of, abs_gradient},
    {"sign", {1}, DTypeRule::kNumber, plain<Function::kSign>, sign_gradient},
    {"square", {1}, DTypeRule::kWidened, square_of, square_gradient},
    {"reciprocal", {1}, DTypeRule::kWidened, reciprocal_of, reciprocal_gradient},
    {"conj", {1}, DTypeRule::kWidened, conjugate_of, conj_gradient},
    {"floor", {1}, DTypeRule::kReal, floor_of, no_gradient},
    {"sqrt", {1}, DTypeRule::kInexact, plain<Function::kSqrt>, sqrt_gradient},
    {"exp", {1}, DTypeRule::kInexact, plain<Function::kExp>, exp_gradient},
    {"log", {1}, DTypeRule::kInexact, plain<Function::kLog>, log_gradient},
    {"expm1", {1}, DTypeRule::kInexactReal, plain<Function::kExpm1>, expm1_gradient},
    {"log1p", {1}, DTypeRule::kInexactReal, plain<Function::kLog1p>, log1p_gradient},
    {"tanh", {1}, DTypeRule::kInexactReal, plain<Function::kTanh>, tanh_gradient},
    {"erf", {1}, DTypeRule::kInexactReal, plain<Function::kErf>, erf_gradient},
    {"erfc", {1}, DTypeRule::kInexactReal, plain<Function::kErfc>, erfc_gradient},
    {"sigmoid", {1}, DTypeRule::kInexactReal, plain<Function::kSigmoid>, sigmoid_gradient},
    {"silu", {1}, DTypeRule::kInexactReal, plain<Function::kSilu>, silu_gradient},
    {"softplus", {1}, DTypeRule::kInexactReal, plain<Function::kSoftplus>, softplus_gradient},
    {"gelu", {1}, DTypeRule::kInexactReal, plain<Function::kGelu>, gelu_gradient},
    {"gelu_tanh", {1}, DTypeRule::kInexactReal, plain<Function::kGeluTanh>, gelu_tanh_gradient},
    {"bitwise_and", {2}, DTypeRule::kBits, plain<Function::kAnd>},
    {"bitwise_or", {2}, DTypeRule::kBits, plain<Function::kOr>},
    {"bitwise_xor", {2}, DTypeRule::kBits, plain<Function::kXor>},
    {"bitwise_invert", {1}, DTypeRule::kBits, plain<Function::kInvert>},
    {"bitwise_left_shift", {2}, DTypeRule::kWidenedBits, plain<Function::kShiftLeft>},
    {"bitwise_right_shift", {2}, DTypeRule::kWidenedBits, plain<Function::kShiftRight>},
    {"equal", {2}, DTypeRule::kComparison, plain<Function::kEqual>},
    {"not_equal", {2}, DTypeRule::kComparison, plain<Function::kNotEqual>},
    {"less", {2}, DTypeRule::kComparison, plain<Function::kLess>},
    {"less_equal", {2}, DTypeRule::kComparison, plain<Function::kLessEqual>},
    {"greater", {2}, DTypeRule::kComparison, with_operands_swapped<Function::kLess>},
    {"greater_equal", {2}, DTypeRule::kComparison, with_operands_swapped<Function::kLessEqual>},
    {"logical_and", {2}, DTypeRule::kTruth, plain<Function::kAnd>},
    {"logical_or", {2}, DTypeRule::kTruth, plain<Function::kOr>},
    {"logical_xor", {2}, DTypeRule::kTruth, plain<Function::kXor>},
    {"logical_not", {1}, DTypeRule::kTruth, plain<Function::kInvert>},
    {"isnan", {1}, DTypeRule::kInexact, differs_from_itself},
    {"isinf", {1}, DTypeRule::kInexact, plain<Function::kIsInf>},
    {"isfinite", {1}, DTypeRule::kInexact, plain<Function::kIsFinite>},
    {"signbit", {1}, DTypeRule::kReal, sign_bit_of},
    {"clip", {2, 3}, DTypeRule::kBounded, clipped, clip_gradient},
    {"where", {3}, DTypeRule::kSelection, selected, where_gradient},
    {"astype", {1}, DTypeRule::kCast, unchanged, same_gradient},
    {"copy", {1}, DTypeRule::kCast, unchanged, same_gradient},
};

consteval const Op& named(std::string_view name) {
  return *std::ranges::find(kOps, name, &Op::name);
}

// `astype` into `out`, with the looser rules of NumPy's assignment.
class Assign final : public ElementwiseOp {
 public:
  constexpr Assign() : ElementwiseOp("assign", {1}, DTypeRule::kCast, unchanged, same_gradient) {}

  void evaluate_into(Inputs inputs, const Attributes& /*attributes*/,
                     const Tensor& out) const override {
    if (!out.writable()) fail(ErrorKind::kValue, "the destination is read-only");
    Tensor value = inputs[0];
    while (value.ndim() > out.ndim() && value.shape()[0] == 1) value = squeeze(value, 0);
    broadcast_strides(value, out.shape(), "the value");
    ElementwiseOp::evaluate_into({&value, 1}, {.dtype = out.dtype()}, out);
  }
};

constexpr Assign kAssign;

}  // namespace

void list_elementwise(std::vector<const Op*>& ops) {
  for (const Op& op : kOps) ops.push_back(&op);
  ops.push_back(&kAssign);
}

using In = const Operand&;
Tensor add(In a, In b) { return call(named("add"), {a, b}); }
Tensor subtract(In a, In b) { return call(named("subtract"), {a, b}); }
Tensor multiply(In a, In b) { return call(named("multiply"), {a, b}); }
Tensor divide(In a, In b) { return call(named("divide"), {a, b}); }
Tensor floor_divide(In a, In b) { return call(named("floor_divide"), {a, b}); }
Tensor remainder(In a, In b) { return call(named("remainder"), {a, b}); }
Tensor pow(In a, In b) { return call(named("pow"), {a, b}); }
Tensor minimum(In a, In b) { return call(named("minimum"), {a, b}); }
Tensor maximum(In a, In b) { return call(named("maximum"), {a, b}); }
Tensor negative(In x) { return call(named("negative"), {x}); }
Tensor positive(In x) { return call(named("positive"), {x}); }
Tensor abs(In x) { return call(named("abs"), {x}); }
Tensor sign(In x) { return call(named("sign"), {x}); }
Tensor square(In x) { return call(named("square"), {x}); }
Tensor reciprocal(In x) { return call(named("reciprocal"), {x}); }
Tensor conj(In x) { return call(named("conj"), {x}); }
Tensor floor(In x) { return call(named("floor"), {x}); }
Tensor sqrt(In x) { return call(named("sqrt"), {x}); }
Tensor exp(In x) { return call(named("exp"), {x}); }
Tensor log(In x) { return call(named("log"), {x}); }
Tensor expm1(In x) { return call(named("expm1"), {x}); }
Tensor log1p(In x) { return call(named("log1p"), {x}); }
Tensor tanh(In x) { return call(named("tanh"), {x}); }
Tensor erf(In x) { return call(named("erf"), {x}); }
Tensor erfc(In x) { return call(named("erfc"), {x}); }
Tensor sigmoid(In x) { return call(named("sigmoid"), {x}); }
Tensor silu(In x) { return call(named("silu"), {x}); }
Tensor softplus(In x) { return call(named("softplus"), {x}); }
Tensor gelu(In x, GeluApproximation approximate) {
  return call(approximate == GeluApproximation::kTanh ? named("gelu_tanh") : named("gelu"), {x});
}
Tensor bitwise_and(In a, In b) { return call(named("bitwise_and"), {a, b}); }
Tensor bitwise_or(In a, In b) { return call(named("bitwise_or"), {a, b}); }
Tensor bitwise_xor(In a, In b) { return call(named("bitwise_xor"), {a, b}); }
Tensor bitwise_invert(In x) { return call(named("bitwise_invert"), {x}); }
Tensor bitwise_left_shift(In a, In b) { return call(named("bitwise_left_shift"), {a, b}); }
Tensor bitwise_right_shift(In a, In b) { return call(named("bitwise_right_shift"), {a, b}); }
Tensor equal(In a, In b) { return call(named("equal"), {a, b}); }
Tensor not_equal(In a, In b) { return call(named("not_equal"), {a, b}); }
Tensor less(In a, In b) { return call(named("less"), {a, b}); }
Tensor less_equal(In a, In b) { return call(named("less_equal"), {a, b}); }
Tensor greater(In a, In b) { return call(named("greater"), {a, b}); }
Tensor greater_equal(In a, In b) { return call(named("greater_equal"), {a, b}); }
Tensor logical_and(In a, In b) { return call(named("logical_and"), {a, b}); }
Tensor logical_or(In a, In b) { return call(named("logical_or"), {a, b}); }
Tensor logical_xor(In a, In b) { return call(named("logical_xor"), {a, b}); }
Tensor logical_not(In x) { return call(named("logical_not"), {x}); }
Tensor isnan(In x) { return call(named("isnan"), {x}); }
Tensor isinf(In x) { return call(named("isinf"), {x}); }
Tensor isfinite(In x) { return call(named("isfinite"), {x}); }
Tensor signbit(In x) { return call(named("signbit"), {x}); }
Tensor clip(In x, In min, In max) { return call(named("clip"), {x, min, max}); }
Tensor where(In condition, In a, In b) { return call(named("where"), {condition, a, b}); }
Tensor astype(In x, DType dtype) { return call(named("astype"), {x}, {.dtype = dtype}); }
Tensor copy(const Tensor& x) { return call(named("copy"), {x}); }
void assign(const Tensor& target, In value) { call(kAssign, {value}, {}, &target); }

}  // namespace ndfold
