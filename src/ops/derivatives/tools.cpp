#include "ops/derivatives/tools.h"

#include <utility>

#include "core/float_format.h"
#include "ndfold/creation.h"
#include "ndfold/elementwise.h"
#include "ndfold/reductions.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"

namespace ndfold {

Tensor widened(const Tensor& x) {
  const DType wide = result_type(x.dtype(), DType::kFloat64);
  return x.dtype() == wide && !x.weak_kind() ? x : astype(x, wide);
}

Tensor conjugated(const Tensor& x) { return is_complex(x.dtype()) ? conj(x) : x; }

Tensor cast_input(const Backward& call, std::size_t input) {
  const Tensor& x = call.inputs[input];
  const DType dtype = call.attributes.dtype.value_or(x.dtype());
  return dtype == x.dtype() ? x : astype(x, dtype);
}

Tensor scale_for(const Tensor& peak) {
  return where(peak > 0x1p900, 0x1p-128, where(peak < 0x1p-900, 0x1p128, 1.0));
}

Tensor divide_by_norm(const Tensor& x, const Tensor& norm, AtZero at_zero) {
  return x / where(norm == 0, at_zero == AtZero::kZero ? kInfinity : kNan, norm);
}

Tensor slope_of_magnitude(const Tensor& x, AtZero at_zero) {
  const bool from_right = at_zero == AtZero::kNanOrOne && !is_complex(x.dtype());
  return from_right ? where(x == 0, 1, sign(x)) : sign(x);
}

Tensor share_beside_zero(const Tensor& gradient, const Tensor& largest, AtZero at_zero) {
  return at_zero == AtZero::kNanOrOne ? where(largest == 0, 0.5 * gradient, gradient) : gradient;
}

Tensor positions_in(const Shape& shape) { return reshape(arange(0, size_of(shape)), shape); }

ReducedAxes::ReducedAxes(Shape shape, AxisSet reduced)
    : shape_(std::move(shape)), reduced_(reduced) {
  Dims from_end;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    if (contains(reduced, axis))
      from_end.push_back(static_cast<std::int64_t>(axis - shape_.size()));
  }
  axes_ = Axes(from_end);
}

ReducedAxes::ReducedAxes(const Shape& shape, const Axes& axes)
    : ReducedAxes(shape, resolve_axes(axes, static_cast<int>(shape.size()))) {}

void ReducedAxes::keep_only(const Tensor& mask, bool inverted) {
  const Tensor wanted = inverted ? logical_not(mask) : mask;
  kept_ = kept_.defined() ? kept_ & wanted : wanted;
}

void ReducedAxes::skip(const Tensor& x, Skip skip) {
  if (skip == Skip::kNan) keep_only(isnan(x), /*inverted=*/true);
  if (skip == Skip::kNonFinite) keep_only(isfinite(x));
}

Shape ReducedAxes::shape_of_one() const { return reduced_shape(shape_, ~reduced_, true); }

Tensor ReducedAxes::count() const {
  if (!kept_.defined()) return Tensor::weak(size_of(shape_of_one()));
  return count_nonzero(broadcast_to(kept_, shape_), {.axis = axes_, .keepdims = true});
}

Tensor ReducedAxes::aligned(const Tensor& result) const {
  const Shape shape = reduced_shape(shape_, reduced_, true);
  return result.shape() == shape ? result : reshape(result, shape);
}

Tensor ReducedAxes::only_kept(const Tensor& x, const Operand& otherwise) const {
  return kept_.defined() ? where(kept_, x, otherwise) : x;
}

Tensor ReducedAxes::reduce(std::string_view op, const Tensor& x, Attributes attributes) const {
  attributes.axis = axes_;
  attributes.keepdims = true;
  attributes.round_to = DType::kFloat64;
  return kept_.defined() ? call(find_op(op), {x, kept_}, attributes)
                         : call(find_op(op), {x}, attributes);
}

Tensor ReducedAxes::reduce_truths(std::string_view op, const Tensor& truths) const {
  return call(find_op(op), {truths}, {.axis = axes_, .keepdims = true});
}

Tensor ReducedAxes::deal_out(const Tensor& gradient, const Tensor& x, const Tensor& value,
                             Ties ties) const {
  const Tensor hits = only_kept((x == value) | isnan(x), false);
  if (ties == Ties::kFirst) {
    return where(hits & (positions_in(shape_of_one()) == reduce_truths("argmax", hits)), gradient,
                 0);
  }
  if (ties == Ties::kEach) return where(hits, gradient, 0);
  const Tensor shares = where(hits, gradient / maximum(reduce_truths("count_nonzero", hits), 1), 0);
  return ties == Ties::kShared ? shares : where(isnan(value), kNan, shares);
}

}  // namespace ndfold
