#include "ops/reductions/reduce_call.h"

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "cpu/reduce/reduce.h"
#include "cuda/backend.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/reductions/complex_statistics.h"
#include "ops/reductions/power_norm.h"

namespace ndfold {

Plan ReduceCall::plan(bool positions_matter, const Numbering* numbering) const {
  const Tensor& x = input();
  const int roles = std::max(operands.roles(), numbering != nullptr ? kSecond + 1 : 0);
  SmallVector<Strides, kRoles - 1> broadcast;
  // The input's strides fill the place of a missing operand, where they hinder no merge.
  std::array<const Strides*, kRoles> strides;
  strides.fill(&x.strides());
  for (int role = kInput + 1; role < roles; ++role) {
    if (operands[role] == nullptr) continue;
    broadcast.push_back(
        broadcast_strides(*operands[role], x.shape(), role == kMask ? "where" : "an input"));
    strides[role] = &broadcast.back();
  }
  if (numbering != nullptr) strides[kSecond] = &numbering->strides();
  return make_plan(x.shape(), reduced, std::span(strides).first(roles), positions_matter);
}

void ReduceCall::run(std::span<const Recipe> recipes, std::span<const Tensor> outputs,
                     const Fusion* fusion) const {
  if (outputs[0].size() == 0) return;
  const Tensor& x = input();
  std::unique_ptr<Numbering> numbering;  // An empty optional would be zeroed, which is slow.
  if (fusion != nullptr) {
    std::vector<Strides> fused;
    for (const Tensor& each : fusion->inputs) {
      fused.push_back(broadcast_strides(each, x.shape(), "an input"));
    }
    numbering = std::make_unique<Numbering>(x.shape(), x.strides(), std::move(fused));
  }
  const Plan planned =
      plan(std::ranges::any_of(recipes, &Statistic::finds_position, &Recipe::statistic),
           numbering.get());
  const Reduction reduction{planned, operands, mask_inverted,  recipes,
                            outputs, fusion,   numbering.get()};
  if (x.device().is_cpu()) return cpu::reduce(reduction);
  if (fusion != nullptr || second() != nullptr || is_complex(x.dtype())) require_cpu(x);
  for (const Recipe& recipe : recipes) {
    if (recipe.statistic.reducer == Reducer::kMoments) require_cpu(x);
  }
  cuda::reduce(reduction);
}

void ReduceCall::run_fused(const StatisticDeclaration& statistic, const Expression& expression,
                           Expression::Value result, const Tensor& out) const {
  const std::array inputs{input(), second() != nullptr ? *second() : input()};
  const Fusion fusion{expression, result, std::span(inputs).first(second() != nullptr ? 2 : 1)};
  const Recipe recipe = make_recipe(statistic, fusion.dtype(), out.dtype(), {});
  run({&recipe, 1}, {&out, 1}, &fusion);
}

bool is_direct(const StatisticDeclaration& statistic, const ReduceCall& reduction,
               const Attributes& attributes, DType result) {
  return statistic.statistic.reducer != Reducer::kNone && reduction.second() == nullptr &&
         !is_complex(attributes.dtype.value_or(reduction.input().dtype())) &&
         (statistic.statistic != statistics::kSumOfSquares || is_floating(result));
}

void run_statistic(const StatisticDeclaration& statistic, const ReduceCall& reduction,
                   const Attributes& attributes, const Tensor& out) {
  const DType stored = reduction.input().dtype();
  const DType cast = attributes.dtype.value_or(stored);
  if (statistic.statistic == statistics::kPowerNorm)
    return run_power_norm(reduction, attributes, out);

  const bool counts = statistic.statistic == statistics::kNorm0;
  if (counts || (statistic.statistic == statistics::kSumOfSquares && !is_floating(out.dtype()))) {
    Expression expression;
    const auto x = expression.cast(expression.input(0, stored), cast);
    // The square of a truth value is that value.
    const bool is_truth = counts || out.dtype() == DType::kBool;
    const auto factor = expression.cast(x, is_truth ? DType::kBool : out.dtype());
    const auto term = is_truth ? factor : expression.apply(Function::kMultiply, factor, factor);
    return reduction.run_fused(find_statistic("sum"), expression, term, out);
  }
  if (is_complex(cast)) return run_complex_statistic(statistic, reduction, attributes, out);

  Recipe recipe = make_recipe(statistic, stored, out.dtype(), attributes);
  if (reduction.second() != nullptr)
    recipe = spread_of_pairs(recipe, statistics::kVarianceAbout, reduction.second()->dtype());
  reduction.run(recipe, out);
}

}  // namespace ndfold
