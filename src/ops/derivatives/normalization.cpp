// See Note [Derivatives].

#include "ops/derivatives/normalization.h"

#include <algorithm>
#include <cmath>

#include "cpu/softmax/gradients.h"
#include "ndfold/creation.h"
#include "ndfold/elementwise.h"
#include "ndfold/joining.h"
#include "ndfold/linalg.h"
#include "ops/core/op_forms.h"
#include "ops/derivatives/rows.h"
#include "ops/derivatives/tools.h"

namespace ndfold {
namespace {

// The gradients of one call, from other ops.
class NormalizationFormulas {
 public:
  NormalizationFormulas(const Normalization& of, const Tensor& x, const Tensor& gradient)
      : of_(of),
        slicing_(of.slicing),
        slices_(slicing_.shape, slicing_.axes),
        x_(reshape(x, slicing_.shape)),
        gradient_(widened(reshape(gradient, slicing_.shape))) {}

  Tensor by_bias() const { return summed_for_parameter(gradient_); }
  Tensor by_weight() const { return summed_for_parameter(gradient_ * z()); }

  // With h the gradient by z, that by x is (h - mean(h) - z mean(h z)) / sqrt(var + eps).
  Tensor by_x(const Tensor* weight) const {
    Tensor h = gradient_;
    if (weight != nullptr) {
      h = h * reshape(broadcast_to(*weight, slicing_.parameter_shape),
                      reduced_shape(slicing_.shape, ~slicing_.parameter_axes, true));
    }
    if (of_.is_centred) h = h - slices_.reduce("mean", h);
    const Tensor normalized = z();
    const Tensor across = h - normalized * slices_.reduce("mean", h * normalized);
    if (of_.eps > 0 || !needs_scaling(x_.dtype())) return across / divisor_of(x_);
    // With no eps, the divisor could be subnormal and lose its precision.
    const Tensor peak = slices_.reduce("vector_norm", x_, {.ord = kInfinity});
    const Tensor lift = maximum(scale_for(peak), 1);
    return across / divisor_of(x_ * lift) * lift;
  }

 private:
  Tensor z() const {
    return slices_.reduce(of_.is_centred ? "layer_norm" : "rms_norm", x_, {.eps = of_.eps});
  }

  Tensor summed_for_parameter(const Tensor& terms) const {
    return reshape(ReducedAxes(slicing_.shape, ~slicing_.parameter_axes).reduce("sum", terms),
                   slicing_.parameter_shape);
  }

  // sqrt(var + eps), with no square that could overflow.
  Tensor divisor_of(const Tensor& x) const {
    const Attributes attributes{.axis = slices_.axes(),
                                .keepdims = true,
                                .round_to = DType::kFloat64,
                                .has_mean = !of_.is_centred,
                                .at_zero = AtZero::kZero};
    const Op& deviation = find_op("std");
    const Tensor spread = of_.is_centred ? call(deviation, {x}, attributes)
                                         : call(deviation, {x, Tensor::weak(0.0)}, attributes);
    return linalg::vector_norm(stack({spread, full_like(spread, std::sqrt(of_.eps))}), 2,
                               {.axis = 0});
  }

  const Normalization& of_;
  const Slicing& slicing_;
  ReducedAxes slices_;
  Tensor x_;
  Tensor gradient_;
};

// Stores the exact sums of those columns' terms, which are rounded here just as in the kernel.
void redo_columns(const cpu::OpenColumns& open, const cpu::GradientRows& rows, const Tensor& sums) {
  const Tensor columns = Tensor::borrow(open.columns.data(), {std::ssize(open.columns)});
  const auto scale = [&](std::int64_t word) {
    return Tensor::borrow(open.scales.data() + word * sizeof(double), DType::kFloat64,
                          {open.scales.shape()[0], 1}, open.scales.strides());
  };
  const Tensor z = ((widened(take(rows.x, columns, 1)) - scale(0)) - scale(1)) * scale(2);
  const Tensor exact = call(find_op("sum"), {widened(take(*rows.cotangent, columns, 1)) * z},
                            {.axis = 0, .round_to = sums.dtype()});
  const int size = itemsize(sums.dtype());
  for (std::size_t i = 0; i < open.columns.size(); ++i) {
    std::copy_n(exact.data() + i * size, size, sums.mutable_data() + open.columns[i] * size);
  }
}

// Its inputs are x, the cotangent and any weight, of a slice's shape. It gives the gradient by x,
// and if `with_total` that by the weight.
class NormalizationBackward final : public DefinedOp {
 public:
  constexpr NormalizationBackward(std::string_view name, bool is_centred)
      : DefinedOp(name, {2, 3}), is_centred_(is_centred) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    OutputSpecs specs{inputs[0].spec()};
    if (attributes.with_total) specs.push_back(inputs[2].spec());
    return specs;
  }

  Outputs define(Inputs inputs, const Attributes& attributes) const override {
    const Normalization normalization{along_axes(inputs[0].shape(), attributes), is_centred_,
                                      *attributes.eps};
    const NormalizationFormulas formulas(normalization, inputs[0], inputs[1]);
    Outputs gradients{formulas.by_x(inputs.size() > 2 ? &inputs[2] : nullptr)};
    if (attributes.with_total) gradients.push_back(formulas.by_weight());
    return gradients;
  }

 private:
  void run(Inputs inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const override {
    const Shape shape = along_axes(inputs[0].shape(), attributes).parameter_shape;
    const std::int64_t length = size_of(shape);
    const Tensor cotangent = as_rows(inputs[1], length);
    const Tensor weight = inputs.size() > 2 ? as_rows(inputs[2], length) : ones({1, length});
    const Tensor x = as_rows(inputs[0], length);
    const Tensor by_x = as_rows(outputs[0], length);
    const cpu::GradientRows rows{x, &cotangent, by_x};
    const cpu::OpenColumns open =
        cpu::normalization_gradient({rows, weight, is_centred_, *attributes.eps,
                                     attributes.with_total ? &outputs[1] : nullptr});
    if (!open.columns.empty()) redo_columns(open, rows, outputs[1]);
  }

  bool is_centred_;
};

constexpr NormalizationBackward kLayerNormBackward("layer_norm_backward", true);
constexpr NormalizationBackward kRmsNormBackward("rms_norm_backward", false);

Outputs gradients_of_rows(const Normalization& normalization, const Backward& call,
                          std::span<const std::size_t> inputs) {
  const auto [weight, bias] = parameters_of(call.inputs, call.attributes);
  const auto is_wanted = [&](const Tensor* operand) {
    return std::ranges::any_of(inputs, [&](std::size_t i) { return &call.inputs[i] == operand; });
  };
  Outputs found;
  if (is_wanted(call.inputs.data()) || is_wanted(weight)) {
    SmallVector<Tensor, 3> operands{call.inputs[0], call.gradient()};
    if (weight != nullptr) operands.push_back(*weight);
    found = apply(
        normalization.is_centred ? kLayerNormBackward : kRmsNormBackward, operands,
        {.axis = call.attributes.axis, .with_total = is_wanted(weight), .eps = normalization.eps});
  }
  Outputs gradients;
  for (const std::size_t input : inputs) {
    // The bias is broadcast over the rows, so the backward pass sums its gradient.
    gradients.push_back(&call.inputs[input] == bias ? call.gradient() : found[input]);
  }
  return gradients;
}

// Whether the parameters have the last axes of x, and no others.
bool has_trailing_parameters(const Slicing& slicing) {
  const std::size_t ndim = slicing.shape.size();
  for (std::size_t axis = ndim - slicing.parameter_shape.size(); axis < ndim; ++axis) {
    if (!contains(slicing.axes, axis)) return false;
  }
  return slicing.parameter_axes == slicing.axes;
}

}  // namespace

Outputs normalization_gradients(const Normalization& normalization, const Backward& call,
                                std::span<const std::size_t> inputs) {
  const Slicing& slicing = normalization.slicing;
  const auto [weight, bias] = parameters_of(call.inputs, call.attributes);
  // With a wide weight, the kernel's products would round, and could overflow.
  const bool fits_weight = weight == nullptr || (is_narrow_float(weight->dtype()) &&
                                                 weight->shape() == slicing.parameter_shape);
  if (has_trailing_parameters(slicing) && has_narrow_rows(call, slicing.axes) && fits_weight) {
    return gradients_of_rows(normalization, call, inputs);
  }
  const NormalizationFormulas formulas(normalization, cast_input(call), call.gradient());
  Outputs gradients;
  for (const std::size_t input : inputs) {
    gradients.push_back(input == 0 ? reshape(formulas.by_x(weight), call.result().shape())
                        : &call.inputs[input] == bias ? formulas.by_bias()
                                                      : formulas.by_weight());
  }
  return gradients;
}

}  // namespace ndfold
