// The rules and the compounds of matrix products.

#include "dialects/products.h"

#include <algorithm>
#include <span>
#include <utility>

#include "dialects/call.h"
#include "ndfold/elementwise.h"
#include "ndfold/promotion.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/derivatives/tools.h"

namespace ndfold::dialects {
namespace {

void promote_by_kind(std::span<Tensor> operands) {
  const DType common = common_dtype_by_kind(operands);
  for (Tensor& x : operands) {
    if (x.weak_kind() || (!is_inexact(x.dtype()) && x.dtype() != common)) x = astype(x, common);
  }
}

void translate_operand_dtypes(Call& call) {
  const Function& function = call.function;
  Attributes& attributes = call.attributes;
  // Any later inputs are factors.
  const std::span operands(call.inputs.data(), std::min<std::size_t>(call.inputs.size(), 3));
  if (function.does(kMixedDTypes, kByKind) && !attributes.dtype) promote_by_kind(operands);
  for (Tensor& x : operands) {
    if (x.dtype() != call.x().dtype()) {
      function.meet(kMixedDTypes, "the operands must have one dtype, got ", call.x().dtype(),
                    " and ", x.dtype());
    }
    if (x.weak_kind()) x = astype(x, x.dtype());
  }
  const DType common = result_type(operands);
  const DType cast = attributes.dtype.value_or(common);
  for (const Tensor& x : operands) {
    if (!can_cast(x.dtype(), cast, attributes.casting)) {
      function.meet(kOtherBadType, "cannot cast an operand of ", x.dtype(), " to ", cast);
    }
  }
  // Integers wrap, and bools saturate, before they are stored in a floating `out`.
  if (!is_inexact(cast)) attributes.round_to = {};
  if (attributes.dtype && is_inexact(common) && function.does(kNarrowerDType, kCastLast)) {
    call.result_dtype = std::exchange(attributes.dtype, {});
    attributes.round_to = real_dtype(function.does(kWideValues, kNarrowed) ? narrowed(cast) : cast);
  }
}

void check_stacks(const Call& call) {
  const Shape& a = call.x().shape();
  const Shape& b = call.inputs[1].shape();
  bool fits = !a.empty() && !b.empty();
  for (std::size_t back = 3; back <= std::min(a.size(), b.size()); ++back) {
    const std::int64_t own = a[a.size() - back];
    const std::int64_t other = b[b.size() - back];
    fits = fits && (own == other || own == 1 || other == 1);
  }
  if (!fits) {
    call.function.meet(kUnfitStacks, "shapes ", a, " and ", b,
                       " are not stacks of matrices that broadcast together");
  }
}

// A number n stands for the last n axes of the first operand, and the first n of the second.
void expand_count_of_axes(Call& call) {
  const std::int64_t count = call.attributes.axis.list()[0];
  if (count < 0)
    call.function.meet(kOtherBadValue, "the number of axes must not be negative, got ", count);
  if (count > std::min(call.x().ndim(), call.inputs[1].ndim())) {
    call.function.meet(kTooManyAxes, "shapes ", call.x().shape(), " and ", call.inputs[1].shape(),
                       " do not both have ", count, " axes to sum over");
  }
  Dims own;
  Dims partners;
  for (std::int64_t i = 0; i < count; ++i) {
    own.push_back(i - count);
    partners.push_back(i);
  }
  call.attributes.axis = Axes(own);
  call.attributes.destination = Axes(partners);
}

bool is_number(const Tensor& factor, double value) {
  return factor.weak_kind() && !is_complex(factor.dtype()) && factor.item<double>() == value;
}

void require_ranks(int left, int right, const Tensor& a, const Tensor& b) {
  if (a.ndim() == left && b.ndim() == right) return;
  fail(ErrorKind::kValue, "the operands must have ", left, " and ", right, " axes, got shapes ",
       a.shape(), " and ", b.shape());
}

}  // namespace

void translate_product(Call& call) {
  translate_operand_dtypes(call);
  if (call.function.computes == "matmul") check_stacks(call);
  if (call.attributes.axis_form == AxisForm::kInteger) expand_count_of_axes(call);
}

Outputs product_of_ranks(int left, int right, Inputs inputs, const Attributes& attributes) {
  require_ranks(left, right, inputs[0], inputs[1]);
  if (left == 3 && inputs[0].shape()[0] != inputs[1].shape()[0]) {
    fail(ErrorKind::kValue, "shapes ", inputs[0].shape(), " and ", inputs[1].shape(),
         " have different numbers of matrices");
  }
  return apply(find_op("matmul"), inputs, attributes);
}

Outputs scaled_product(Inputs inputs, const Attributes& attributes) {
  const Op& matmul = find_op("matmul");
  const Tensor& a = inputs[0];
  const Tensor& b = inputs[1];
  const Tensor& c = inputs[2];
  broadcast_strides(c, infer(matmul, inputs.first(2), {})[0].shape, "the addend");
  const DType dtype = attributes.dtype.value_or(a.dtype());
  for (const Tensor& factor : inputs.subspan(3)) {
    if (factor.ndim() > 0 || (is_complex(factor.dtype()) && !is_complex(dtype))) {
      fail(ErrorKind::kType, "alpha and beta must be numbers, and real for ", dtype);
    }
  }
  const bool has_addend = !is_number(inputs[4], 0);
  if (is_number(inputs[3], 1) && (!has_addend || is_number(inputs[4], 1))) {
    return apply(matmul, inputs.first(has_addend ? 3 : 2), attributes);
  }
  // Factors are truncated for integers. By way of int64, negative ones wrap for unsigned dtypes.
  const DType wide = is_inexact(dtype) ? result_type(dtype, DType::kFloat64) : DType::kInt64;
  const Tensor scaled = astype(inputs[3], wide) * call(matmul, {a, b}, {.dtype = wide});
  if (!has_addend) return {astype(scaled, dtype)};
  // A beta that is an array may be zero too.
  const Tensor beta = astype(inputs[4], wide);
  return {astype(scaled + beta * where(isfinite(c) | (beta != 0), astype(c, wide), 0), dtype)};
}

Outputs scaled_product_of_matrices(Inputs inputs, const Attributes& attributes) {
  require_ranks(2, 2, inputs[0], inputs[1]);
  return scaled_product(inputs, attributes);
}

Outputs inner_product(Inputs inputs, const Attributes& attributes) {
  const bool has_scalar = inputs[0].ndim() == 0 || inputs[1].ndim() == 0;
  Attributes contraction = attributes;
  contraction.axis = contraction.destination = has_scalar ? Axes(Dims()) : Axes(-1);
  return apply(find_op("tensordot"), inputs, contraction);
}

Outputs flat_product(Inputs inputs, const Attributes& attributes) {
  return {call(find_op("matmul"), {ravel(conjugated(inputs[0])), ravel(inputs[1])}, attributes)};
}

Outputs stretching_contraction(Inputs inputs, const Attributes& attributes) {
  const Dims& own = attributes.axis.list();
  const Dims& partners = attributes.destination.list();
  Shape a = inputs[0].shape();
  Shape b = inputs[1].shape();
  for (std::size_t i = 0; i < std::min(own.size(), partners.size()); ++i) {
    std::int64_t& left = a[resolve_axis(own[i], inputs[0].ndim())];
    std::int64_t& right = b[resolve_axis(partners[i], inputs[1].ndim())];
    if (left == 1) left = right;
    if (right == 1) right = left;
  }
  return {call(find_op("tensordot"), {broadcast_to(inputs[0], a), broadcast_to(inputs[1], b)},
               attributes)};
}

}  // namespace ndfold::dialects
