#include "ops/core/elementwise_op.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "core/float_format.h"
#include "ndfold/promotion.h"
#include "ndfold/views.h"
#include "ops/core/copy.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/core/weak.h"

namespace ndfold {
namespace {

using Value = Expression::Value;

bool is_refused(DTypeRule rule, DType dtype) {
  switch (rule) {
    case DTypeRule::kNumber:
      return dtype == DType::kBool;
    case DTypeRule::kReal:
    case DTypeRule::kWidenedReal:
    case DTypeRule::kInexactReal:
      return is_complex(dtype);
    case DTypeRule::kBits:
    case DTypeRule::kWidenedBits:
      return is_inexact(dtype);
    default:
      return false;
  }
}

DType computing_dtype(DTypeRule rule, DType common) {
  if (is_refused(rule, common)) fail(ErrorKind::kType, "unsupported dtype ", common);
  switch (rule) {
    case DTypeRule::kWidened:
    case DTypeRule::kWidenedReal:
    case DTypeRule::kWidenedBits:
      return common == DType::kBool ? DType::kInt8 : common;
    case DTypeRule::kInexact:
    case DTypeRule::kInexactReal:
      return is_inexact(common) ? common : result_type(common, DType::kFloat16);
    case DTypeRule::kQuotient:
      return is_inexact(common) ? common : DType::kFloat64;
    case DTypeRule::kTruth:
      return DType::kBool;
    default:
      return common;
  }
}

DType choose_dtype(DTypeRule rule, Inputs inputs, std::optional<DType> asked) {
  if (rule == DTypeRule::kSelection) inputs = inputs.subspan(1);
  const DType common = inputs.size() == 1 ? inputs[0].dtype() : result_type(inputs);
  if (!asked) return computing_dtype(rule, common);
  if (computing_dtype(rule, *asked) != *asked) fail(ErrorKind::kType, "unsupported dtype ", *asked);
  for (const Tensor& input : inputs) {
    const DType from = input.weak_kind() ? result_type(std::array{input, Tensor::empty({}, *asked)})
                                         : input.dtype();
    if (rule != DTypeRule::kCast && !can_cast(from, *asked, Casting::kSameKind)) {
      fail(ErrorKind::kType, "cannot compute with an input of ", from, " in ", *asked,
           "; cast it with astype");
    }
  }
  return *asked;
}

// No dtype holds both, but a negative value compares as 0 does with 1.
void align_signs(Expression& expression, Value& signed_value, Value& unsigned_value) {
  const Value is_negative = expression.apply(
      Function::kLess, signed_value, expression.constant(0, expression.dtype(signed_value)));
  signed_value = expression.where(is_negative, expression.constant(0, DType::kUInt64),
                                  expression.cast(signed_value, DType::kUInt64));
  unsigned_value =
      expression.where(is_negative, expression.constant(1, DType::kUInt64), unsigned_value);
}

// Settles the comparisons of integers that promotion would round or refuse.
void compare_by_value(Operands& operands) {
  for (const std::size_t i : {0, 1}) {
    const Tensor& mine = operands.tensors[i];
    const Tensor& other = operands.tensors[1 - i];
    if (!fits(mine, operands.dtype)) {
      const auto size = mine.item<double>();
      operands.dtype = DType::kFloat64;
      operands.values[i] =
          operands.expression.constant(other.weak_kind() ? size : size * kInfinity, operands.dtype);
    } else if (!mine.weak_kind() && !other.weak_kind() && other.dtype() == DType::kUInt64 &&
               kind(mine.dtype()) == DTypeKind::kSigned) {
      operands.dtype = DType::kUInt64;
      align_signs(operands.expression, operands.values[i], operands.values[1 - i]);
    }
  }
}

// A bound beyond the dtype's range, on the side where it binds nothing, becomes the range's end.
void loosen_bounds(Operands& operands) {
  for (std::size_t i = 1; i < operands.tensors.size(); ++i) {
    const Tensor& bound = operands.tensors[i];
    if (!fits(bound, operands.dtype) && (bound.item<double>() < 0) == (i == 1)) {
      operands.values[i] =
          operands.expression.constant(i == 1 ? -kInfinity : kInfinity, operands.dtype);
    }
  }
}

TensorSpec broadcast_spec(Inputs inputs, DType dtype) {
  TensorSpec spec{inputs[0].shape(), dtype, inputs[0].device()};
  for (const Tensor& input : inputs.subspan(1)) {
    if (input.shape() != spec.shape) spec.shape = broadcast_shapes(spec.shape, input.shape());
    if (!input.weak_kind()) spec.device = input.device();
  }
  return spec;
}

}  // namespace

std::optional<double> Operands::number(std::size_t i) const {
  if (!tensors[i].weak_kind() || is_complex(tensors[i].dtype())) return std::nullopt;
  return tensors[i].item<double>();
}

Value ElementwiseOp::append_to(Expression& expression, Inputs inputs, std::span<const Value> values,
                               const Attributes& attributes) const {
  Operands operands{expression,
                    inputs,
                    {values.begin(), values.end()},
                    choose_dtype(rule_, inputs, attributes.dtype)};
  if (rule_ == DTypeRule::kComparison) compare_by_value(operands);
  if (rule_ == DTypeRule::kBounded) loosen_bounds(operands);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const DType dtype = rule_ == DTypeRule::kSelection && i == 0 ? DType::kBool : operands.dtype;
    Value& value = operands.values[i];
    if (value == Expression::kNone) {
      require_fit(inputs[i], dtype);
      value = expression.constant(inputs[i].at(), dtype);
    }
    value = expression.cast(value, dtype);
  }
  return definition_(operands);
}

Value ElementwiseOp::express(Expression& expression, Inputs inputs,
                             const Attributes& attributes) const {
  SmallVector<Value, 3> values;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    values.push_back(inputs[i].weak_kind()
                         ? Expression::kNone
                         : expression.input(static_cast<int>(i), inputs[i].dtype()));
  }
  return append_to(expression, inputs, values, attributes);
}

void ElementwiseOp::store(Expression& expression, Value result, Inputs inputs,
                          const Tensor& out) const {
  if (rule_ == DTypeRule::kCast && !out.device().is_cpu()) {
    return copy_elements(broadcast_to(inputs[0].to(out.device()), out.shape()), out);
  }
  require_cpu(out);
  store_expression(expression, expression.cast(result, out.dtype()), inputs, out);
}

OutputSpecs ElementwiseOp::infer(Inputs inputs, const Attributes& attributes) const {
  Expression expression;
  const Value result = express(expression, inputs, attributes);
  return {broadcast_spec(inputs, expression.dtype(result))};
}

Outputs ElementwiseOp::evaluate(Inputs inputs, const Attributes& attributes) const {
  Expression expression;
  const Value result = express(expression, inputs, attributes);
  const TensorSpec spec = broadcast_spec(inputs, expression.dtype(result));
  Outputs outputs;
  outputs.append_result_of([&] { return Tensor::empty(spec.shape, spec.dtype, spec.device); });
  store(expression, result, inputs, outputs[0]);
  return outputs;
}

void ElementwiseOp::evaluate_into(Inputs inputs, const Attributes& attributes,
                                  const Tensor& out) const {
  Expression expression;
  const Value result = express(expression, inputs, attributes);
  TensorSpec spec = broadcast_spec(inputs, expression.dtype(result));
  if (!can_cast(spec.dtype, out.dtype(), Casting::kSameKind)) {
    fail(ErrorKind::kType, "cannot store a result of ", spec.dtype, " in an out of ", out.dtype());
  }
  spec.shape = broadcast_shapes(spec.shape, out.shape());
  if (std::ranges::all_of(inputs, [](const Tensor& x) { return x.weak_kind().has_value(); })) {
    spec.device = out.device();
  }
  check_out({spec}, out);
  store(expression, result, inputs, out);
}

}  // namespace ndfold
