#include "ndfold/softmax.h"

#include "cpu/softmax/sweep.h"
#include "cuda/backend.h"
#include "ops/core/dimensions.h"
#include "ops/core/floating_result.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"
#include "ops/derivatives/softmax.h"

namespace ndfold {
namespace {

class SoftmaxOp final : public KernelOp {
 public:
  constexpr SoftmaxOp(std::string_view name, SweepFunction function, Derivative derivative)
      : KernelOp(name, {1}, derivative), function_(function) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    const Tensor& x = inputs[0];
    const AxisSet axes = resolve_axes(attributes.axis, x.ndim());
    return {{reduces() ? reduced_shape(x.shape(), axes, attributes.keepdims) : x.shape(),
             floating_result(inputs, attributes), x.device()}};
  }

 private:
  bool reduces() const { return function_ == SweepFunction::kLogSumExp; }

  void run(Inputs inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const override {
    const Tensor& x = inputs[0];
    const Tensor& result = outputs[0];
    if (!reduces()) require_cpu(x);
    if (result.size() == 0) return;
    SweepJob job{function_, x, resolve_axes(attributes.axis, x.ndim()), cast_dtype(x, attributes),
                 result.dtype()};
    (reduces() ? job.constants[0] : job.elements) = &result;
    x.device().is_cpu() ? cpu::sweep_slices(job) : cuda::sweep_slices(job);
  }

  SweepFunction function_;
};

constexpr SoftmaxOp kLogSumExp("logsumexp", SweepFunction::kLogSumExp, logsumexp_gradient);
constexpr SoftmaxOp kSoftmax("softmax", SweepFunction::kSoftmax, softmax_gradient);
constexpr SoftmaxOp kLogSoftmax("log_softmax", SweepFunction::kLogSoftmax, log_softmax_gradient);

}  // namespace

void list_softmax(std::vector<const Op*>& ops) {
  ops.insert(ops.end(), {&kLogSumExp, &kSoftmax, &kLogSoftmax});
}

Tensor logsumexp(const Tensor& x, const LogSumOptions& options) {
  return call(kLogSumExp, {x},
              {.axis = options.axis, .keepdims = options.keepdims, .dtype = options.dtype},
              address_of(options.out));
}

Tensor softmax(const Tensor& x, const Axes& axis, const SoftmaxOptions& options) {
  return call(kSoftmax, {x}, {.axis = axis, .dtype = options.dtype}, address_of(options.out));
}

Tensor log_softmax(const Tensor& x, const Axes& axis, const SoftmaxOptions& options) {
  return call(kLogSoftmax, {x}, {.axis = axis, .dtype = options.dtype}, address_of(options.out));
}

}  // namespace ndfold
