#include "ndfold/normalization.h"

#include <array>
#include <cmath>

#include "cpu/softmax/sweep.h"
#include "ndfold/creation.h"
#include "ndfold/elementwise.h"
#include "ndfold/joining.h"
#include "ndfold/linalg.h"
#include "ndfold/views.h"
#include "ops/core/copy.h"
#include "ops/core/dimensions.h"
#include "ops/core/floating_result.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"
#include "ops/derivatives/tools.h"

namespace ndfold {
namespace {

constexpr std::array kParameterNames{"weight", "bias"};

// The weight and the bias, or null.
std::array<const Tensor*, 2> parameters_of(Inputs inputs, const Attributes& attributes) {
  const auto input = [&](std::size_t i) { return i < inputs.size() ? &inputs[i] : nullptr; };
  if (!attributes.bias_only) return {input(1), input(2)};
  if (inputs.size() > 2) fail(ErrorKind::kType, "bias_only leaves no place for a weight");
  return {nullptr, input(1)};
}

// How an op sees its input.
struct Slicing {
  Shape shape;
  AxisSet axes;
  AxisSet parameter_axes;
  Shape parameter_shape;  // As the caller sees it.
};

Slicing along_axes(const Shape& shape, const Attributes& attributes) {
  const AxisSet axes = resolve_axes(attributes.axis, static_cast<int>(shape.size()));
  return {shape, axes, axes, reduced_shape(shape, ~axes, false)};
}

// The channels become two axes. Later axes of length one are dropped, which makes room for that.
Slicing in_groups(const Shape& shape, const Attributes& attributes) {
  const std::int64_t groups = attributes.groups;
  if (shape.size() < 2) {
    fail(ErrorKind::kValue, "the input needs axes of samples and channels, got shape ", shape);
  }
  if (groups <= 0 || shape[1] % groups != 0) {
    fail(ErrorKind::kValue, shape[1], " channels cannot be split into ", groups, " groups");
  }
  Shape split{shape[0], groups, shape[1] / groups};
  for (std::size_t axis = 2; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) split.push_back(shape[axis]);
  }
  return {split, ~AxisSet{0b11}, 0b110, {shape[1]}};
}

// A parameter as packed float64, which kernels read in place, with strides over the input.
Tensor spread(const Tensor& parameter, const Slicing& slicing) {
  const Tensor packed = Tensor::empty(slicing.parameter_shape, DType::kFloat64);
  copy_elements(parameter, packed);
  Strides strides = Tensor::row_major_strides(
      reduced_shape(slicing.shape, ~slicing.parameter_axes, true), DType::kFloat64);
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (!contains(slicing.parameter_axes, axis)) strides[axis] = 0;
  }
  return Tensor::borrow(packed.data(), DType::kFloat64, slicing.shape, strides,
                        {.owner = packed.owner()});
}

// sqrt(var + eps), with no square that could overflow.
Tensor divisor_of(const Tensor& x, const ReducedAxes& slices, bool is_centred, double eps) {
  const Attributes attributes{.axis = slices.axes(),
                              .keepdims = true,
                              .round_to = DType::kFloat64,
                              .has_mean = !is_centred,
                              .at_zero = AtZero::kZero};
  const Op& deviation = find_op("std");
  const Tensor spread = is_centred ? call(deviation, {x}, attributes)
                                   : call(deviation, {x, Tensor::weak(0.0)}, attributes);
  return linalg::vector_norm(stack({spread, full_like(spread, std::sqrt(eps))}), 2, {.axis = 0});
}

// Its inputs are x, then any weight, then any bias.
class NormalizationOp final : public KernelOp {
 public:
  using Slicer = Slicing (*)(const Shape&, const Attributes&);

  constexpr NormalizationOp(std::string_view name, SweepFunction function, Slicer slicer)
      : KernelOp(name, {1, 3}), function_(function), slicer_(slicer) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    const Tensor& x = inputs[0];
    const Slicing slicing = slicer_(x.shape(), attributes);
    const auto parameters = parameters_of(inputs, attributes);
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (parameters[i] == nullptr) continue;
      broadcast_strides(*parameters[i], slicing.parameter_shape, kParameterNames[i]);
    }
    if (attributes.eps && (!std::isfinite(*attributes.eps) || *attributes.eps < 0)) {
      fail(ErrorKind::kValue, "eps must be finite and not negative, got ", *attributes.eps);
    }
    return {{x.shape(), floating_result(inputs, attributes), x.device()}};
  }

  // With h the gradient by z, that by x is (h - mean(h) - z mean(h z)) / sqrt(var + eps).
  Tensor differentiate(const Backward& call) const override {
    const Slicing slicing = slicer_(call.result().shape(), call.attributes);
    const Tensor gradient = widened(reshape(call.gradient(), slicing.shape));
    const auto [weight, bias] = parameters_of(call.inputs, call.attributes);
    const auto summed_for_parameter = [&](const Tensor& terms) {
      return reshape(ReducedAxes(slicing.shape, ~slicing.parameter_axes).reduce("sum", terms),
                     slicing.parameter_shape);
    };
    if (&call.operand() == bias) return summed_for_parameter(gradient);

    const bool is_centred = function_ == SweepFunction::kLayerNorm;
    const ReducedAxes slices(slicing.shape, slicing.axes);
    const Tensor x = reshape(cast_input(call), slicing.shape);
    const double eps = call.attributes.eps.value_or(default_eps(x.dtype()));
    const Tensor z = slices.reduce(is_centred ? "layer_norm" : "rms_norm", x, {.eps = eps});
    if (&call.operand() == weight) return summed_for_parameter(gradient * z);

    Tensor h = gradient;
    if (weight != nullptr) {
      h = h * reshape(broadcast_to(*weight, slicing.parameter_shape),
                      reduced_shape(slicing.shape, ~slicing.parameter_axes, true));
    }
    if (is_centred) h = h - slices.reduce("mean", h);
    const Tensor across = h - z * slices.reduce("mean", h * z);
    if (eps > 0 || !needs_scaling(x.dtype())) {
      return reshape(across / divisor_of(x, slices, is_centred, eps), call.result().shape());
    }
    // With no eps, the divisor could be subnormal and lose its precision.
    const Tensor lift = maximum(scale_for(slices.reduce("vector_norm", x, {.ord = kInfinity})), 1);
    return reshape(across / divisor_of(x * lift, slices, is_centred, 0) * lift,
                   call.result().shape());
  }

 private:
  // torch's.
  double default_eps(DType dtype) const {
    if (function_ != SweepFunction::kRmsNorm) return 1e-5;
    return is_floating(dtype) && itemsize(dtype) <= 4 ? 0x1p-23 : 0x1p-52;
  }

  void run(Inputs inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const override {
    require_cpu(inputs[0]);
    if (inputs[0].size() == 0) return;
    const Slicing slicing = slicer_(inputs[0].shape(), attributes);
    const auto sliced = [&](const Tensor& tensor) {
      if (tensor.shape() == slicing.shape) return tensor;
      return reshape(tensor, slicing.shape, {.copy = Copy::kNever});
    };
    const Tensor x = sliced(inputs[0]);
    const Tensor result = sliced(outputs[0]);
    const DType cast = cast_dtype(x, attributes);
    SweepJob job{function_,      x,
                 slicing.axes,   cast,
                 result.dtype(), attributes.eps.value_or(default_eps(cast))};
    job.parameters = parameters_of(inputs, attributes);
    job.fallbacks = {1, -0.0};
    job.elements = &result;
    std::array<Tensor, 2> spread_out;
    for (std::size_t i = 0; i < spread_out.size(); ++i) {
      if (job.parameters[i] == nullptr) continue;
      spread_out[i] = spread(*job.parameters[i], slicing);
      job.parameters[i] = &spread_out[i];
    }
    cpu::sweep_slices(job);
  }

  SweepFunction function_;
  Slicer slicer_;
};

constexpr NormalizationOp kLayerNorm("layer_norm", SweepFunction::kLayerNorm, along_axes);
constexpr NormalizationOp kRmsNorm("rms_norm", SweepFunction::kRmsNorm, along_axes);
constexpr NormalizationOp kGroupNorm("group_norm", SweepFunction::kLayerNorm, in_groups);

Tensor normalize(const Op& op, const Tensor& x, Attributes attributes,
                 const NormalizationOptions& options) {
  SmallVector<Tensor, 3> inputs{x};
  if (options.weight) inputs.push_back(*options.weight);
  if (options.bias) inputs.push_back(*options.bias);
  attributes.dtype = options.dtype;
  attributes.eps = options.eps;
  attributes.bias_only = !options.weight;
  return std::move(apply(op, inputs, attributes, address_of(options.out))[0]);
}

}  // namespace

void list_normalization(std::vector<const Op*>& ops) {
  ops.insert(ops.end(), {&kLayerNorm, &kRmsNorm, &kGroupNorm});
}

Tensor layer_norm(const Tensor& x, const Axes& axis, const NormalizationOptions& options) {
  return normalize(kLayerNorm, x, {.axis = axis}, options);
}

Tensor rms_norm(const Tensor& x, const Axes& axis, const NormalizationOptions& options) {
  return normalize(kRmsNorm, x, {.axis = axis}, options);
}

Tensor group_norm(const Tensor& x, std::int64_t groups, const NormalizationOptions& options) {
  return normalize(kGroupNorm, x, {.groups = groups}, options);
}

}  // namespace ndfold
