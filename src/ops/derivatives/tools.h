#pragma once

// Note [Derivatives]
// A derivative of more than one step computes in float64, and its caller rounds the result once. So
// narrower dtypes cannot overflow on the way, and float64 is scaled where it could.
//
// A branch of `where` that is not taken gets a cotangent of zero, which an infinity there would
// turn into NaN in the next derivative. So special cases replace an operand, not just the result.

#include "ndfold/op.h"
#include "plan/plan.h"

namespace ndfold {

inline Tensor no_gradient(const Backward& /*call*/) { return {}; }
inline Tensor same_gradient(const Backward& call) { return call.gradient(); }

// In float64 or complex128.
Tensor widened(const Tensor& x);

// Unlike `conj`, this leaves a real tensor as it is, weak or not.
Tensor conjugated(const Tensor& x);

// An input as the op saw it: cast to its `dtype`, if it has one.
Tensor cast_input(const Backward& call, std::size_t input = 0);

// Whether sums and differences of such values can leave the range of float64.
inline bool needs_scaling(DType dtype) { return real_dtype(dtype) == DType::kFloat64; }

// A power of two, with no gradient, that moves values whose largest magnitude is `peak` away from
// both ends of the range.
Tensor scale_for(const Tensor& peak);

// x / norm, where a norm of zero follows the rule.
Tensor divide_by_norm(const Tensor& x, const Tensor& norm, AtZero at_zero);

// The gradient of the magnitude of `x`.
Tensor slope_of_magnitude(const Tensor& x, AtZero at_zero);

// The part of a largest magnitude's gradient that goes to the elements. JAX starts its search from
// zero, which takes half if it ties.
Tensor share_beside_zero(const Tensor& gradient, const Tensor& largest, AtZero at_zero);

// The positions 0, 1, ... in row-major order, in `shape`.
Tensor positions_in(const Shape& shape);

// The slices that an op reduces, and which of their elements count. Tensors given to it have the
// input's shape, perhaps after more axes. Results keep the reduced axes.
class ReducedAxes {
 public:
  ReducedAxes(Shape shape, AxisSet reduced);
  ReducedAxes(const Shape& shape, const Axes& axes);
  ReducedAxes(const ReducedAxes&) = default;
  virtual ~ReducedAxes() = default;

  void keep_only(const Tensor& mask, bool inverted = false);
  void skip(const Tensor& x, Skip skip);

  // They count from the end.
  const Axes& axes() const { return axes_; }
  // The input's, with the other axes of length one.
  Shape shape_of_one() const;
  virtual Tensor count() const;

  // One of the op's results, or its cotangent, with the reduced axes back.
  virtual Tensor aligned(const Tensor& result) const;

  // Where the elements count. It is undefined if all do.
  const Tensor& kept() const { return kept_; }

  Tensor only_kept(const Tensor& x, const Operand& otherwise = 0) const;

  // A statistic of the kept elements, rounded to float64.
  virtual Tensor reduce(std::string_view op, const Tensor& x, Attributes attributes = {}) const;

  // Deals `gradient` out to the kept elements of `x` that equal `value`, or are NaN as it then is.
  Tensor deal_out(const Tensor& gradient, const Tensor& x, const Tensor& value, Ties ties) const;

 protected:
  const Shape& shape() const { return shape_; }

  // "argmax" or "count_nonzero", of truths that are false where they are left out.
  virtual Tensor reduce_truths(std::string_view op, const Tensor& truths) const;

 private:
  Shape shape_;
  AxisSet reduced_;
  Axes axes_;
  Tensor kept_;  // Undefined if all are.
};

}  // namespace ndfold
