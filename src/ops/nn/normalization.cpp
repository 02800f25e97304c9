#include "ndfold/normalization.h"

#include <array>
#include <cmath>

#include "cpu/softmax/sweep.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"
#include "ops/core/floating_result.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"
#include "ops/derivatives/normalization.h"
#include "ops/nn/slicing.h"

namespace ndfold {
namespace {

constexpr std::array kParameterNames{"weight", "bias"};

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

// A view of a parameter with the shape of the sliced input. If it has one axis where that has two,
// they are the groups and their channels.
Tensor spread(const Tensor& parameter, const Slicing& slicing) {
  const Strides own = broadcast_strides(parameter, slicing.parameter_shape, "a parameter");
  Strides strides = Strides::filled(slicing.shape.size(), 0);
  std::size_t left = own.size();
  for (std::size_t axis = strides.size(); axis-- > 0;) {
    if (!contains(slicing.parameter_axes, axis)) continue;
    strides[axis] = left > 0 ? own[--left] : strides[axis + 1] * slicing.shape[axis + 1];
  }
  return Tensor::borrow(parameter.data(), parameter.dtype(), slicing.shape, strides,
                        {.byte_swapped = parameter.byte_swapped()});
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

  Tensor differentiate(const Backward& call) const override {
    return differentiate_by(call, {&call.input, 1})[0];
  }

  Outputs differentiate_by(Backward call, std::span<const std::size_t> inputs) const override {
    const double eps =
        call.attributes.eps.value_or(default_eps(cast_dtype(call.inputs[0], call.attributes)));
    return normalization_gradients({slicer_(call.result().shape(), call.attributes),
                                    function_ == SweepFunction::kLayerNorm, eps},
                                   call, inputs);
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
