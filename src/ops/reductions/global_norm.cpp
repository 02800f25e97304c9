#include "cpu/exact/accumulate.h"
#include "cpu/reduce/pooled.h"
#include "ndfold/elementwise.h"
#include "ndfold/linalg.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"
#include "ops/derivatives/tools.h"
#include "ops/reductions/complex_statistics.h"

namespace ndfold {
namespace {

class GlobalNorm final : public KernelOp {
 public:
  constexpr GlobalNorm() : KernelOp("global_norm", {0, Arity::kAny}) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    const DType common = inputs.empty() ? DType::kFloat64 : result_type(inputs);
    return {{{}, result_dtype(find_statistic("norm2"), common, attributes)}};
  }

  Tensor differentiate(const Backward& call) const override {
    return differentiate_by(call, {&call.input, 1})[0];
  }

  Outputs differentiate_by(Backward call, std::span<const std::size_t> inputs) const override {
    // The norm itself may have overflowed, or have few bits left.
    const bool is_scaled = needs_scaling(call.result().dtype());
    const Tensor scale = is_scaled ? scale_for(call.result()) : Tensor();
    std::vector<Tensor> scaled;
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      scaled.push_back(is_scaled ? cast_input(call, i) * scale : cast_input(call, i));
    }
    const AtZero at_zero = *call.attributes.at_zero;
    const Tensor norm = apply(*this, scaled, {.round_to = DType::kFloat64, .at_zero = at_zero})[0];
    Outputs gradients;
    for (const std::size_t input : inputs) {
      gradients.push_back(call.gradient() * divide_by_norm(scaled[input], norm, at_zero));
    }
    return gradients;
  }

 private:
  void run(Inputs inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const override {
    Recipe recipe{.statistic = statistics::kNorm2, .result = outputs[0].dtype()};
    const auto read_each = [&](const auto& read) {
      for (const Tensor& x : inputs) {
        require_cpu(x);
        const DType cast = attributes.dtype.value_or(x.dtype());
        recipe.input = real_dtype(cast);
        const Tensor values = is_complex(x.dtype()) && is_complex(cast) ? parts_of(x) : x;
        const ReduceCall whole{values, ~AxisSet{}};
        read(Reduction{whole.plan(false), whole.operands, false, {&recipe, 1}, {}});
      }
    };
    cpu::PooledPass fast;
    read_each([&](const Reduction& part) { fast.add(part); });
    if (fast.finish(outputs[0])) return;

    cells::Cells total(cells::Layout::of(recipe.statistic.sums, DType::kFloat64, {}), 1);
    total.clear();
    read_each([&](const Reduction& part) { total = cpu::accumulate(total, part); });
    cpu::store_results(total, recipe, outputs[0]);
  }
};

constexpr GlobalNorm kGlobalNorm;

}  // namespace

void list_global_norm(std::vector<const Op*>& ops) { ops.push_back(&kGlobalNorm); }

Tensor global_norm(const std::vector<Tensor>& tensors) {
  return std::move(apply(kGlobalNorm, tensors, {})[0]);
}

}  // namespace ndfold
