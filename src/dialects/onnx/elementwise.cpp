// The activations, and the elementwise operators that ONNX's definitions of the reductions use.

#include "ndfold/elementwise.h"

#include "core/fail.h"
#include "core/float_format.h"
#include "dialects/onnx/operator.h"
#include "ndfold/views.h"
#include "ops/derivatives/tools.h"

namespace ndfold::onnx {
namespace {

template <Tensor (*kFunction)(const Operand&)>
Results unary(const Call& call) {
  return {kFunction(call.x())};
}

// Before opset 7, only the second operand broadcasts, if asked to, and it starts at `axis`.
Tensor second_operand(const Call& call) {
  const Tensor& a = call.x();
  const Tensor& b = call.inputs[1];
  if (call.opset >= 7 || a.shape() == b.shape()) return b;
  if (call.integer("broadcast") == 0) {
    fail(ErrorKind::kValue, "shapes ", a.shape(), " and ", b.shape(),
         " differ, which before opset 7 needs broadcast=1");
  }
  const int spare = a.ndim() - b.ndim();
  const std::int64_t axis = call.integer("axis", spare);
  if (axis < 0 || axis > spare) {
    fail(ErrorKind::kValue, "shape ", b.shape(), " does not fit in ", a.shape(), " at axis ", axis);
  }
  Shape shape = b.shape();
  for (std::int64_t later = axis; later < spare; ++later) shape.push_back(1);
  return broadcast_to(reshape(b, shape), a.shape());
}

template <Tensor (*kFunction)(const Operand&, const Operand&)>
Results binary(const Call& call) {
  return {kFunction(call.x(), second_operand(call))};
}

// Integers round toward zero.
Tensor quotient(const Operand& a, const Operand& b) {
  if (!is_integer(a.dtype())) return a / b;
  return floor_divide(a, b) + ((a % b != 0) & ((a < 0) != (b < 0)));
}

// It has the dtype of the base. A negative power of an integer is truncated.
Tensor power(const Operand& base, const Operand& exponent) {
  const DType dtype = base.dtype();
  if (is_integer(dtype) && is_integer(exponent.dtype())) {
    const Tensor wrapped = pow(astype(base, DType::kUInt64), astype(exponent, DType::kUInt64));
    return where((exponent < 0) & (abs(base) != 1), 0, astype(wrapped, dtype));
  }
  if (exponent.dtype() == dtype) return pow(base, exponent);
  return astype(pow(widened(base), widened(exponent)), dtype);
}

// Before opset 13 it takes integers, and their results are truncated.
Results error_function(const Call& call) {
  const Tensor& x = call.x();
  return {is_integer(x.dtype()) ? astype(erf(widened(x)), x.dtype()) : erf(x)};
}

Results gaussian_unit(const Call& call) {
  const std::string_view form = call.text("approximate", "none");
  if (form != "none" && form != "tanh") {
    fail(ErrorKind::kValue, "approximate must be 'none' or 'tanh', got '", form, "'");
  }
  return {gelu(call.x(), form == "tanh" ? GeluApproximation::kTanh : GeluApproximation::kNone)};
}

Results greatest(const Call& call) {
  Tensor result = call.x();
  for (const Tensor& other : call.inputs.subspan(1)) {
    if (call.opset < 8 && other.shape() != result.shape()) {
      fail(ErrorKind::kValue, "shapes ", result.shape(), " and ", other.shape(),
           " differ, and broadcast only from opset 8");
    }
    result = maximum(result, other);
  }
  return {result};
}

Results is_infinite(const Call& call) {
  const Tensor sign_counts = where(call.x() < 0, call.integer("detect_negative", 1) != 0,
                                   call.integer("detect_positive", 1) != 0);
  return {isinf(call.x()) & sign_counts};
}

Results choose(const Call& call) { return {where(call.x(), call.inputs[1], call.inputs[2])}; }

Results cast_to(const Call& call, DType dtype) {
  if (is_complex(dtype)) fail(ErrorKind::kType, "there is no cast to ", dtype);
  return {dtype == call.x().dtype() ? call.x() : astype(call.x(), dtype)};
}

Results cast(const Call& call) {
  return cast_to(call, call.opset < 6 ? dtype_of_element_name(call.text("to"))
                                      : dtype_of_element_type(call.integer("to")));
}

Results cast_like(const Call& call) { return cast_to(call, call.inputs[1].dtype()); }

constexpr dialects::Cases kEarlyReals = kEarlyTypes & ~dialects::kComplexes;
constexpr dialects::Cases kLongSigned = dialects::kInputs<DType::kInt32, DType::kInt64>;
constexpr std::initializer_list<TypeRule> kFloatTypes{{kIeeeFloats}, kBFloat16Since13};
constexpr std::initializer_list<TypeRule> kArithmeticTypes{
    {kIeeeFloats}, {kWideIntegers, since(6)}, kBFloat16Since13, {dialects::kIntegers, since(14)}};
constexpr AttributeRule kBroadcast{"broadcast", kInt, before(7)};
constexpr AttributeRule kBroadcastAxis{"axis", kInt, before(7)};
constexpr std::initializer_list<AttributeRule> kArithmeticAttributes{kBroadcast, kBroadcastAxis,
                                                                     kConsumedInputs};
// These two matter only to floats of 8 bits.
constexpr AttributeRule kSaturate{"saturate", kInt, since(19)};
constexpr AttributeRule kRoundMode{"round_mode", kString, since(24)};

constexpr std::initializer_list<Operator> kElementwise{
    {"Abs",
     unary<abs>,
     {{"X"}},
     {{kIeeeFloats}, {dialects::kIntegers, since(6)}, kBFloat16Since13},
     {kConsumedInputs}},
    {"Neg",
     unary<negative>,
     {{"X"}},
     {{kIeeeFloats}, {dialects::kSigned, since(6)}, kBFloat16Since13},
     {kConsumedInputs}},
    {"Reciprocal", unary<reciprocal>, {{"X"}}, kFloatTypes, {kConsumedInputs}},
    {"Sqrt", unary<sqrt>, {{"X"}}, kFloatTypes, {kConsumedInputs}},
    {"Exp", unary<exp>, {{"input"}}, kFloatTypes, {kConsumedInputs}},
    {"Log", unary<log>, {{"input"}}, kFloatTypes, {kConsumedInputs}},
    {"Log1p", unary<log1p>, {{"X"}}, kFloatTypes, {}, since(29)},
    {"Expm1", unary<expm1>, {{"input"}}, kFloatTypes, {}, since(29)},
    {"Tanh", unary<tanh>, {{"input"}}, kFloatTypes, {kConsumedInputs}},
    {"Sigmoid", unary<sigmoid>, {{"X"}}, kFloatTypes, {kConsumedInputs}},
    {"Softplus", unary<softplus>, {{"X"}}, {{kIeeeFloats}, kBFloat16Since22}},
    {"Erf",
     error_function,
     {{"input"}},
     {{kIeeeFloats}, {dialects::kIntegers, before(13)}, kBFloat16Since13},
     {},
     since(9)},
    {"Gelu", gaussian_unit, {{"X"}}, kFloatTypes, {{"approximate", kString}}, since(20)},
    {"Add", binary<add>, {{"A"}, {"B"}}, kArithmeticTypes, kArithmeticAttributes},
    {"Sub", binary<subtract>, {{"A"}, {"B"}}, kArithmeticTypes, kArithmeticAttributes},
    {"Mul", binary<multiply>, {{"A"}, {"B"}}, kArithmeticTypes, kArithmeticAttributes},
    {"Div", binary<quotient>, {{"A"}, {"B"}}, kArithmeticTypes, kArithmeticAttributes},
    {"Pow",
     binary<power>,
     {{"X"}, {"Y", kT, kRequired, before(12)}, {"Y", kU, kRequired, since(12)}},
     {{kIeeeFloats},
      {kLongSigned, since(12)},
      kBFloat16Since13,
      {dialects::kIntegers | kIeeeFloats, kAlways, kU},
      {kBFloat16s, since(15), kU}},
     {kBroadcast, kBroadcastAxis}},
    {"Equal",
     binary<equal>,
     {{"A"}, {"B"}},
     {{dialects::kBools | kLongSigned}, {kEarlyReals, since(11)}, kBFloat16Since13},
     {kBroadcast, kBroadcastAxis}},
    {"Max",
     greatest,
     {{"data", kT, kRepeated}},
     {{kIeeeFloats}, {dialects::kIntegers, since(12)}, kBFloat16Since13},
     {kConsumedInputs}},
    {"IsInf",
     is_infinite,
     {{"X"}},
     {{dialects::kFloats & ~dialects::kHalves}, {dialects::kHalves, since(20)}},
     {{"detect_negative"}, {"detect_positive"}},
     since(10)},
    {"Where",
     choose,
     {{"condition", kBoolOnly}, {"X"}, {"Y"}},
     {{kEarlyTypes}, {kBFloat16s, since(16)}},
     {},
     since(9)},
    {"Cast",
     cast,
     {{"input"}},
     {{kEarlyReals}, kBFloat16Since13},
     {{"to", kString, before(6), kRequired},
      {"to", kElementType, since(6), kRequired},
      kSaturate,
      kRoundMode}},
    {"CastLike",
     cast_like,
     {{"input"}, {"target_type", kU}},
     {{kEarlyReals | kBFloat16s}, {kEarlyReals | kBFloat16s, kAlways, kU}},
     {kSaturate, kRoundMode},
     since(15)},
};

}  // namespace

std::span<const Operator> elementwise_operators() { return kElementwise; }

}  // namespace ndfold::onnx
