#include "ops/derivatives/taking.h"

#include "core/fail.h"
#include "ndfold/elementwise.h"
#include "ndfold/groups.h"
#include "ndfold/joining.h"
#include "ndfold/reductions.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"
#include "ops/derivatives/tools.h"

namespace ndfold {
namespace {

// Of {values, positions}: a tensor of `shape`, with each value added at its row-major position.
class SumAt final : public KernelOp {
 public:
  constexpr SumAt()
      : KernelOp("sum_at", {2},
                 [](const Backward& call) { return take(call.gradient(), call.inputs[1]); }) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    const Tensor& values = inputs[0];
    if (!is_inexact(values.dtype()) || inputs[1].dtype() != DType::kInt64 ||
        values.shape() != inputs[1].shape()) {
      fail(ErrorKind::kType, "needs inexact values, and an int64 position for each");
    }
    return {checked_spec(required_shape(attributes), values.dtype(), values.device())};
  }

 private:
  void run(Inputs inputs, const Attributes& /*attributes*/,
           std::span<const Tensor> outputs) const override {
    const Tensor& out = outputs[0];
    require_cpu(out);
    const Tensor& positions = inputs[1];
    if (any((positions < 0) | (positions >= out.size())).item<bool>()) {
      fail(ErrorKind::kIndex, "a position lies outside shape ", out.shape());
    }
    const Tensor sums = grouped(ravel(inputs[0]), ravel(positions), "sum", {.size = out.size()});
    assign(out, reshape(sums, out.shape()));
  }
};

constexpr SumAt kSumAt;

}  // namespace

void list_sum_at(std::vector<const Op*>& ops) { ops.push_back(&kSumAt); }

Tensor take_along_axis_gradient(const Backward& call) {
  const Tensor& x = call.operand();
  const bool is_flat = call.attributes.axis.is_all();
  const Shape shape = is_flat ? Shape{x.size()} : x.shape();
  const int taken = is_flat ? 0 : resolve_axis(single_axis(call.attributes.axis), x.ndim());
  const Strides steps = Tensor::row_major_strides(shape, DType::kBool);
  const auto offsets_along = [&](int axis) {
    return positions_in(reduced_shape(shape, ~(AxisSet{1} << axis), true)) * steps[axis];
  };
  Tensor positions =
      take_along_axis(offsets_along(taken), call.inputs[1], taken, call.attributes.out_of_bounds);
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (axis != taken) positions = positions + offsets_along(axis);
  }
  return ndfold::call(kSumAt, {call.gradient(), positions}, {.shape = x.shape()});
}

}  // namespace ndfold
