// See Note [Derivatives].

#include "ops/derivatives/softmax.h"

#include "cpu/softmax/gradients.h"
#include "ndfold/elementwise.h"
#include "ops/core/op_forms.h"
#include "ops/derivatives/rows.h"
#include "ops/derivatives/tools.h"

namespace ndfold {
namespace {

Tensor wide_softmax(const Tensor& x, const Attributes& attributes) {
  return call(find_op("softmax"), {x}, {.axis = attributes.axis, .round_to = DType::kFloat64});
}

Tensor pulled_through_softmax(const Tensor& x, const Tensor& gradient,
                              const Attributes& attributes) {
  const Tensor shares = wide_softmax(x, attributes);
  const ReducedAxes slices(x.shape(), attributes.axis);
  return shares * (gradient - slices.reduce("sum", gradient * shares));
}

// Its inputs are x and the cotangent.
class SoftmaxBackward final : public DefinedOp {
 public:
  constexpr SoftmaxBackward() : DefinedOp("softmax_backward", {2}) {}

  OutputSpecs infer(Inputs inputs, const Attributes& /*attributes*/) const override {
    return {inputs[0].spec()};
  }

  Outputs define(Inputs inputs, const Attributes& attributes) const override {
    return {pulled_through_softmax(inputs[0], inputs[1], attributes)};
  }

 private:
  void run(Inputs inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const override {
    const Tensor& x = inputs[0];
    const std::int64_t length = slice_length(x.shape(), resolve_axes(attributes.axis, x.ndim()));
    const Tensor cotangent = as_rows(inputs[1], length);
    cpu::softmax_gradient({as_rows(x, length), &cotangent, as_rows(outputs[0], length)});
  }
};

constexpr SoftmaxBackward kSoftmaxBackward;

}  // namespace

Tensor logsumexp_gradient(const Backward& call) {
  const ReducedAxes slices(call.operand().shape(), call.attributes.axis);
  return slices.aligned(call.gradient()) * wide_softmax(cast_input(call), call.attributes);
}

Tensor softmax_gradient(const Backward& call) {
  const Tensor& x = call.operand();
  if (has_narrow_rows(call, resolve_axes(call.attributes.axis, x.ndim()))) {
    return ndfold::call(kSoftmaxBackward, {x, call.gradient()}, {.axis = call.attributes.axis});
  }
  return pulled_through_softmax(cast_input(call), call.gradient(), call.attributes);
}

Tensor log_softmax_gradient(const Backward& call) {
  const ReducedAxes slices(call.operand().shape(), call.attributes.axis);
  return call.gradient() -
         wide_softmax(cast_input(call), call.attributes) * slices.reduce("sum", call.gradient());
}

}  // namespace ndfold
