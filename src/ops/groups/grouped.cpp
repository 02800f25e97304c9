// The op "grouped". Each statistic is gathered into ordinary reductions where that is faster, and
// otherwise scattered.

#include <algorithm>
#include <array>
#include <vector>

#include "core/fail.h"
#include "cpu/groups/gather.h"
#include "ndfold/creation.h"
#include "ndfold/elementwise.h"
#include "ndfold/groups.h"
#include "ndfold/reductions.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"
#include "ops/groups/gradient.h"
#include "ops/groups/grouping.h"
#include "ops/groups/request.h"
#include "ops/reductions/complex_statistics.h"
#include "ops/reductions/weighting.h"

namespace ndfold {
namespace {

// Some recipes, each with its output.
struct Wanted {
  std::vector<Recipe> recipes;
  std::vector<Tensor> outputs;

  void add(const Recipe& recipe, const Tensor& out) {
    recipes.push_back(recipe);
    outputs.push_back(out);
  }
};

// A position within a bundle would not tell that along the whole axis.
bool can_be_gathered(const Recipe& recipe) {
  return recipe.statistic.reducer != Reducer::kNone && !recipe.statistic.finds_position();
}

// All `recipes` take weights, or none does.
void gather_recipes(cpu::Groups groups, const cpu::Bundling& bundling, const Wanted& wanted) {
  if (wanted.recipes.empty()) return;
  if (!wanted.recipes[0].statistic.takes_pairs()) {
    groups.operands = {groups.operands.input(), {{kMask, groups.operands[kMask]}}};
  }
  const auto reduce = [&](const OperandList& bundle) {
    const Shape& shape = bundle.input().shape();
    Outputs results;
    for (const Recipe& recipe : wanted.recipes) {
      results.push_back(Tensor::empty({shape[0], shape[2]}, recipe.result));
    }
    ReduceCall{bundle, AxisSet{1} << 1, groups.mask_inverted}.run(wanted.recipes, results);
    return results;
  };
  cpu::reduce_bundles(groups, bundling, reduce, wanted.outputs);
}

void gather_quantiles(const GroupRequest& asked, const StatisticDeclaration& row,
                      const cpu::Groups& groups, const cpu::Bundling& bundling, const Tensor& out) {
  const auto reduce = [&](const OperandList& bundle) -> Outputs {
    Shape shape = bundle.input().shape();
    if (shape[1] == 0) {
      // Of one value that is left out, since an empty slice of integers would be refused.
      shape[1] = 1;
      return {asked.quantile_of(row, zeros(shape, {bundle.input().dtype()}),
                                zeros({}, {DType::kBool}))};
    }
    const Tensor* mask = bundle[kMask];
    const Tensor where = mask == nullptr ? Tensor() : groups.mask_inverted ? ~*mask : *mask;
    return {asked.quantile_of(row, bundle.input(), where)};
  };
  cpu::reduce_bundles(groups, bundling, reduce, {&out, 1});
}

// Fills one output for each row, as `spec_of` describes it, and the `counts` of the values that
// each Skip leaves in, where those are defined.
void compute_groups(const GroupRequest& asked, const Outputs& outputs,
                    const std::array<Tensor, 3>& counts) {
  const bool by_parts = is_complex(asked.x.dtype());
  const Tensor x = by_parts ? parts_of(asked.x) : asked.x;
  const Tensor mask = asked.mask == nullptr ? Tensor()
                      : by_parts            ? expand_dims(*asked.mask, -1)
                                            : *asked.mask;
  const Tensor weights =
      asked.weights != nullptr ? place_weights(*asked.weights, x, asked.attributes.axis) : Tensor();
  const Tensor labels = label_vector(asked.labels, asked.size);
  const cpu::Groups groups = plan_groups({{x,
                                           {{kMask, mask.defined() ? &mask : nullptr},
                                            {kSecond, weights.defined() ? &weights : nullptr}}},
                                          by_parts ? within(asked.x, asked.reduced) : asked.reduced,
                                          asked.attributes.where_inverted},
                                         labels, asked.size);
  if (groups.plan.kept.size == 0) return;

  Wanted all;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (asked.rows[i]->is_quantile()) continue;
    all.add(asked.recipe_of(*asked.rows[i]), by_parts ? parts_of(outputs[i]) : outputs[i]);
  }
  const bool has_quantiles = all.recipes.size() < outputs.size();
  for (const Skip skip : {Skip::kNothing, Skip::kNan, Skip::kNonFinite}) {
    const Tensor& out = counts[static_cast<int>(skip)];
    if (!out.defined()) continue;
    all.add(make_recipe(find_statistic("count"), x.dtype(), DType::kInt64,
                        {.dtype = asked.attributes.dtype, .skip = skip}),
            out);
  }
  std::optional<cpu::Bundling> bundling;
  if (has_quantiles || std::ranges::any_of(all.recipes, can_be_gathered)) {
    bundling = cpu::bundle_groups(groups, /*at_any_cost=*/has_quantiles);
  }

  Wanted plain;
  Wanted weighted;
  Wanted scattered;
  for (std::size_t i = 0; i < all.recipes.size(); ++i) {
    const Recipe& recipe = all.recipes[i];
    Wanted& gathered = recipe.statistic.takes_pairs() ? weighted : plain;
    (bundling && can_be_gathered(recipe) ? gathered : scattered).add(recipe, all.outputs[i]);
  }
  if (!scattered.recipes.empty()) {
    scatter_recipes(groups, scattered.recipes, scattered.outputs, asked.attributes.skip);
  }
  if (!bundling) return;
  gather_recipes(groups, *bundling, plain);
  gather_recipes(groups, *bundling, weighted);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (asked.rows[i]->is_quantile())
      gather_quantiles(asked, *asked.rows[i], groups, *bundling, outputs[i]);
  }
}

class Grouped final : public Op {
 public:
  constexpr Grouped() : Op("grouped", {2, 5}, grouped_gradient) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    const GroupRequest asked(inputs, attributes);
    if (asked.weights != nullptr) lie_along_axes(*asked.weights, asked.x, attributes.axis);
    OutputSpecs specs;
    for (const StatisticDeclaration* row : asked.rows) {
      specs.push_back(asked.spec_of(*row));
      if (asked.has_gaps(*row) && !is_floating(specs.back().dtype))
        specs.back().dtype = DType::kFloat64;
    }
    return specs;
  }

  Outputs evaluate(Inputs inputs, const Attributes& attributes) const override {
    const GroupRequest asked(inputs, attributes);
    for (const Tensor& input : inputs) require_cpu(input);
    Outputs outputs;
    std::array<Tensor, 3> counts;
    const auto counts_for = [&](const StatisticDeclaration& row) -> Tensor& {
      return counts[static_cast<int>(asked.skip_of(row))];
    };
    for (const StatisticDeclaration* row : asked.rows) {
      const TensorSpec spec = asked.spec_of(*row);
      outputs.push_back(Tensor::empty(spec.shape, spec.dtype));
      if (asked.has_gaps(*row)) counts_for(*row) = Tensor::empty(asked.shape, DType::kInt64);
    }
    compute_groups(asked, outputs, counts);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!asked.has_gaps(*asked.rows[i])) continue;
      const Tensor real =
          is_floating(outputs[i].dtype()) ? outputs[i] : astype(outputs[i], DType::kFloat64);
      outputs[i] = where(counts_for(*asked.rows[i]) < asked.min_count, kNan, real);
    }
    return outputs;
  }
};

constexpr Grouped kGrouped;

std::int64_t count_groups(const Tensor& labels) {
  if (labels.size() == 0 || !is_integer(labels.dtype())) return 0;
  // The clamp keeps a label that is far too large from overflowing.
  return static_cast<std::int64_t>(std::clamp(max(labels).item<double>() + 1, 0.0, 0x1p62));
}

}  // namespace

void list_grouped(std::vector<const Op*>& ops) { ops.push_back(&kGrouped); }

std::vector<std::pair<std::string, Tensor>> describe_groups(
    const Tensor& x, const Tensor& labels, const std::vector<std::string>& statistics,
    const GroupOptions& options) {
  Outputs inputs{x, labels};
  if (options.weights) inputs.push_back(*options.weights);
  if (options.q) inputs.push_back(*options.q);
  if (options.where) inputs.push_back(*options.where);
  Outputs outputs = apply(kGrouped, inputs,
                          {.axis = options.axis,
                           .dtype = options.dtype,
                           .round_to = options.round_to,
                           .ddof = options.ddof,
                           .skip = options.skip,
                           .statistics = statistics,
                           .method = options.method,
                           .has_weights = options.weights.has_value(),
                           .bias = options.bias,
                           .fisher = options.fisher,
                           .size = options.size ? *options.size : count_groups(labels),
                           .min_count = options.min_count});
  std::vector<std::pair<std::string, Tensor>> named;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    named.emplace_back(statistics[i], std::move(outputs[i]));
  }
  return named;
}

Tensor grouped(const Tensor& x, const Tensor& labels, const std::string& statistic,
               const GroupOptions& options) {
  return std::move(describe_groups(x, labels, {statistic}, options)[0].second);
}

}  // namespace ndfold
