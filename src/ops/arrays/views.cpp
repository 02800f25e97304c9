// Views that repeat elements, or show a part of them: broadcasts, complex parts and diagonals.

#include "ndfold/views.h"

#include <algorithm>

#include "core/fail.h"
#include "ndfold/elementwise.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"
#include "ops/core/view_op.h"
#include "ops/derivatives/tools.h"

namespace ndfold {
namespace {

Layout broadcast(const Tensor& x, const Attributes& attributes) {
  const Shape& shape = required_shape(attributes);
  return {.shape = shape, .strides = broadcast_strides(x, shape, "the input"), .read_only = true};
}

Outputs broadcast_together(Inputs inputs, const Attributes& /*attributes*/) {
  Shape shape;
  for (const Tensor& x : inputs) shape = broadcast_shapes(shape, x.shape());
  Outputs outputs;
  for (const Tensor& x : inputs) {
    outputs.push_back(x.shape() == shape ? index(x, {}) : broadcast_to(x, shape));
  }
  return outputs;
}

Layout real_part(const Tensor& x, const Attributes& /*attributes*/) {
  return {.shape = x.shape(), .strides = x.strides(), .dtype = real_dtype(x.dtype())};
}

Tensor imag_gradient(const Backward& call) {
  return is_complex(call.operand().dtype()) ? call.gradient() * Complex<double>{0, 1} : Tensor();
}

class Imag final : public Op {
 public:
  constexpr Imag() : Op("imag", {1}, imag_gradient) {}

  bool gives_view() const override { return true; }

  OutputSpecs infer(Inputs inputs, const Attributes& /*attributes*/) const override {
    const Tensor& x = inputs[0];
    return {{x.shape(), real_dtype(x.dtype()), x.device()}};
  }

  Outputs evaluate(Inputs inputs, const Attributes& attributes) const override {
    const Tensor& x = inputs[0];
    if (!is_complex(x.dtype())) {
      return {broadcast_to(Tensor::weak(Scalar(0).cast(x.dtype())).to(x.device()), x.shape())};
    }
    Layout layout = real_part(x, attributes);
    layout.offset = itemsize(x.dtype()) / 2;
    return {view_of(x, layout)};
  }
};

Layout diagonal_of(const Tensor& x, const Attributes& attributes) {
  if (x.ndim() < 2) fail(ErrorKind::kValue, "needs at least two axes, got shape ", x.shape());
  const Dims& axes = attributes.axis.list();
  if (axes.size() != 2) fail(ErrorKind::kType, "axis must be a pair of integers");
  const AxisSet pair = resolve_axes(attributes.axis, x.ndim());
  Layout layout{.read_only = true};
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (!contains(pair, axis)) layout.add_axis(x.shape()[axis], x.strides()[axis]);
  }
  const int rows = resolve_axis(axes[0], x.ndim());
  const int columns = resolve_axis(axes[1], x.ndim());
  const std::int64_t offset = std::clamp(attributes.offset, -x.shape()[rows], x.shape()[columns]);
  const std::int64_t row = std::max<std::int64_t>(-offset, 0);
  const std::int64_t column = std::max<std::int64_t>(offset, 0);
  const std::int64_t length = std::min(x.shape()[rows] - row, x.shape()[columns] - column);
  layout.add_axis(length, stride_in_use(x, rows) + stride_in_use(x, columns));
  if (length > 0) layout.offset = row * stride_in_use(x, rows) + column * stride_in_use(x, columns);
  return layout;
}

Tensor diagonal_gradient(const Backward& call);

constexpr ViewOp kBroadcastTo("broadcast_to", broadcast, same_gradient);
constexpr CompositeOp kBroadcastArrays("broadcast_arrays", {0, Arity::kAny}, broadcast_together);
constexpr ViewOp kReal("real", real_part, same_gradient);
constexpr Imag kImag;
constexpr ViewOp kDiagonal("diagonal", diagonal_of, diagonal_gradient, ViewOp::kSome);
constexpr ViewAdjointOp kDiagonalAdjoint("diagonal_adjoint", kDiagonal);

Tensor diagonal_gradient(const Backward& call) { return kDiagonalAdjoint.gradient_of_view(call); }

}  // namespace

void list_views(std::vector<const Op*>& ops) {
  ops.insert(ops.end(),
             {&kBroadcastTo, &kBroadcastArrays, &kReal, &kImag, &kDiagonal, &kDiagonalAdjoint});
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  return call(kBroadcastTo, {x}, {.shape = shape});
}

Outputs broadcast_arrays(const std::vector<Tensor>& tensors) {
  return apply(kBroadcastArrays, Inputs(tensors), {});
}

Shape broadcast_shapes(const std::vector<Shape>& shapes) {
  Shape common;
  for (const Shape& shape : shapes) common = broadcast_shapes(common, shape);
  return checked_spec(common, DType::kBool, {}).shape;
}

Tensor real(const Tensor& x) { return call(kReal, {x}); }

Tensor imag(const Tensor& x) { return call(kImag, {x}); }

Tensor diagonal(const Tensor& x, std::int64_t offset, std::int64_t axis1, std::int64_t axis2) {
  return call(kDiagonal, {x}, {.axis = {axis1, axis2}, .offset = offset});
}

}  // namespace ndfold
