// Weighted sums, variances and deviations.

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "ndfold/paired.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"
#include "ops/reductions/reduce_call.h"
#include "ops/reductions/weighting.h"

namespace ndfold {
namespace {

// Of {x, weights} or {x, weights, where}, which broadcast to x. `statistics` names its one row.
class WeightedStatistic final : public KernelOp {
 public:
  constexpr WeightedStatistic() : KernelOp("weighted_statistic", {2, 3}) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    const Tensor& x = inputs[0];
    check_rounding_options(attributes);
    if (attributes.ddof != 0 && (row_of(attributes).accepts & kDdof) == 0) {
      fail(ErrorKind::kType, "takes no ddof");
    }
    if (attributes.initial) fail(ErrorKind::kType, "takes no initial");
    broadcast_strides(inputs[1], x.shape(), "weights");
    if (inputs.size() > 2) strides_of_mask(inputs[2], x.shape());
    return {{reduced_shape(x.shape(), resolve_axes(attributes.axis, x.ndim()), attributes.keepdims),
             recipe_of(inputs, attributes).result, x.device()}};
  }

  Tensor differentiate(const Backward& call) const override {
    const StatisticDeclaration& row = row_of(call.attributes);
    const Tensor x = cast_input(call);
    ReducedAxes slices(x.shape(), call.attributes.axis);
    if (call.inputs.size() > 2) slices.keep_only(call.inputs[2], call.attributes.where_inverted);
    slices.skip(x, std::max(row.skip, call.attributes.skip));
    return differentiate_statistic(row.derivative, call, 0, slices, x,
                                   {call.inputs[1], call.input == 1});
  }

 private:
  static const StatisticDeclaration& row_of(const Attributes& attributes) {
    const Declarations rows = find_statistics(attributes.statistics, kInStreams);
    if (rows.size() > 1 || !rows[0]->statistic.takes_pairs()) {
      fail(ErrorKind::kValue, "needs one weighted statistic");
    }
    return *rows[0];
  }

  static Recipe recipe_of(Inputs inputs, const Attributes& attributes) {
    return make_weighted_recipe(row_of(attributes), inputs[0].dtype(), inputs[1].dtype(),
                                attributes);
  }

  void run(Inputs inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const override {
    require_cpu(inputs[0]);
    ReduceCall{
        {inputs[0], {{kMask, inputs.size() > 2 ? &inputs[2] : nullptr}, {kSecond, &inputs[1]}}},
        resolve_axes(attributes.axis, inputs[0].ndim()),
        attributes.where_inverted}
        .run(recipe_of(inputs, attributes), outputs[0]);
  }
};

constexpr WeightedStatistic kWeightedStatistic;

// It places the weights, as `average` does.
class PlacedWeighting final : public Op {
 public:
  constexpr explicit PlacedWeighting(std::string_view name) : Op(name, {2, 3}) {}

  bool is_composite() const override { return true; }

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    return infer_by_dry_run(*this, inputs, attributes);
  }

  Outputs evaluate(Inputs inputs, const Attributes& attributes) const override {
    return apply(kWeightedStatistic, placed(inputs, attributes), named(attributes));
  }

  // So that the one rounding goes straight to its dtype.
  void evaluate_into(Inputs inputs, const Attributes& attributes,
                     const Tensor& out) const override {
    apply(kWeightedStatistic, placed(inputs, attributes), named(attributes), &out);
  }

 private:
  static Outputs placed(Inputs inputs, const Attributes& attributes) {
    Outputs operands(inputs.begin(), inputs.end());
    operands[1] = place_weights(inputs[1], inputs[0], attributes.axis);
    return operands;
  }

  Attributes named(Attributes attributes) const {
    attributes.statistics = {std::string(name())};
    return attributes;
  }
};

constexpr std::array kPlacedWeightings{
    PlacedWeighting("weighted_sum"),    PlacedWeighting("weighted_var"),
    PlacedWeighting("weighted_std"),    PlacedWeighting("nanweighted_sum"),
    PlacedWeighting("nanweighted_var"), PlacedWeighting("nanweighted_std")};

Tensor weigh(std::string_view name, const Tensor& x, const Tensor& weights,
             const WeightedOptions& options) {
  Outputs inputs{x, weights};
  if (options.where) inputs.push_back(*options.where);
  return apply(find_op(name), inputs,
               {.axis = options.axis,
                .keepdims = options.keepdims,
                .ddof = options.ddof,
                .skip = options.skip})[0];
}

}  // namespace

void list_weighted_statistics(std::vector<const Op*>& ops) {
  ops.push_back(&kWeightedStatistic);
  for (const Op& op : kPlacedWeightings) ops.push_back(&op);
}

Tensor weighted_sum(const Tensor& x, const Tensor& weights, const WeightedOptions& options) {
  return weigh("weighted_sum", x, weights, options);
}
Tensor weighted_var(const Tensor& x, const Tensor& weights, const WeightedOptions& options) {
  return weigh("weighted_var", x, weights, options);
}
Tensor weighted_std(const Tensor& x, const Tensor& weights, const WeightedOptions& options) {
  return weigh("weighted_std", x, weights, options);
}

}  // namespace ndfold
