#include "cpu/redo.h"
#include "ndfold/elementwise.h"
#include "ndfold/linalg.h"
#include "ops/complex_statistics.h"
#include "ops/op_forms.h"
#include "ops/registry.h"

namespace ndfold {
namespace {

// No interval carries over from one tensor to the next, so every square is added exactly.
class GlobalNorm final : public KernelOp {
 public:
  constexpr GlobalNorm() : KernelOp("global_norm", {0, Arity::kAny}) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    const DType common = inputs.empty() ? DType::kFloat64 : result_type(inputs);
    return {{{}, result_dtype(find_statistic("norm2"), common, attributes)}};
  }

 private:
  void run(Inputs inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const override {
    Recipe recipe{.statistic = Statistic::kNorm2, .result = outputs[0].dtype()};
    ExactMoments moments;
    for (const Tensor& x : inputs) {
      require_cpu(x);
      const DType cast = attributes.dtype.value_or(x.dtype());
      recipe.input = real_dtype(cast);
      cpu::add_exactly(is_complex(x.dtype()) && is_complex(cast) ? parts_of(x) : x, recipe,
                       moments);
    }
    ExactRatio ratio;
    assign(outputs[0], reinterpret<double>(moments.finish(recipe, ratio)));
  }
};

constexpr GlobalNorm kGlobalNorm;

}  // namespace

void list_global_norm(std::vector<const Op*>& ops) { ops.push_back(&kGlobalNorm); }

Tensor global_norm(const std::vector<Tensor>& tensors) {
  return std::move(apply(kGlobalNorm, tensors, {})[0]);
}

}  // namespace ndfold
