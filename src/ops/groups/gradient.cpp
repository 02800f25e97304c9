// Groups take the derivatives of the ordinary statistics, with each group's results spread over its
// elements in place of broadcasting.

#include "ops/groups/gradient.h"

#include <algorithm>
#include <bit>

#include "core/fail.h"
#include "ndfold/elementwise.h"
#include "ndfold/groups.h"
#include "ndfold/joining.h"
#include "ndfold/reductions.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"
#include "ops/groups/request.h"
#include "ops/reductions/weighting.h"

namespace ndfold {
namespace {

// What it gives has the input's shape.
class GroupedAxes final : public ReducedAxes {
 public:
  explicit GroupedAxes(const GroupRequest& asked)
      : ReducedAxes(asked.x.shape(), asked.reduced),
        asked_(asked),
        labels_(reshape(asked.labels, shape_of_one())) {
    keep_only(labels_ >= 0);
    if (asked.mask != nullptr) keep_only(*asked.mask, asked.attributes.where_inverted);
  }

  Tensor count() const override {
    return reduce_truths("count_nonzero", broadcast_to(kept(), shape()));
  }

  Tensor aligned(const Tensor& result) const override {
    const int first = std::countr_zero(asked_.reduced);
    Shape with_axes = reduced_shape(shape(), asked_.reduced, true);
    with_axes[first] = asked_.size;
    return take_along_axis(reshape(result, with_axes), labels_, first, OutOfBounds::kClip);
  }

  // An empty group is never read, so an extreme needs no `initial`.
  Tensor reduce(std::string_view op, const Tensor& x, Attributes attributes) const override {
    if (op == "vector_norm") {
      op = std::ranges::find(kDeclarations, std::optional(attributes.ord),
                             &StatisticDeclaration::order)
               ->name;
    }
    return aligned(grouped(
        x, asked_.labels, std::string(op),
        {.axis = axes(), .size = asked_.size, .where = kept(), .round_to = DType::kFloat64}));
  }

 private:
  Tensor reduce_truths(std::string_view op, const Tensor& truths) const override {
    return aligned(
        grouped(truths, asked_.labels, std::string(op), {.axis = axes(), .size = asked_.size}));
  }

  const GroupRequest& asked_;
  Tensor labels_;
};

// From the input's shape back to that of weights that were placed along the reduced axes.
Tensor as_given_weights(const Tensor& gradient, const GroupRequest& asked) {
  const Axes& axes = asked.attributes.axis;
  if (!lie_along_axes(*asked.weights, asked.x, axes)) return gradient;
  Dims leading;
  Dims others;
  for (std::int64_t axis = 0; axis < gradient.ndim(); ++axis) {
    (axis < asked.weights->ndim() ? leading : others).push_back(axis);
  }
  return sum(moveaxis(gradient, axes, Axes(leading)), {.axis = Axes(others)});
}

}  // namespace

Tensor grouped_gradient(const Backward& call) {
  const GroupRequest asked(call.inputs, call.attributes);
  const bool by_weights = &call.operand() == asked.weights;
  if (asked.size == 0 || asked.x.size() == 0) return {};
  const Tensor x = cast_input(call);
  Tensor total;
  for (std::size_t i = 0; i < asked.rows.size(); ++i) {
    const StatisticDeclaration& row = *asked.rows[i];
    const bool is_weighted = row.statistic.takes_pairs();
    if (!call.cotangents[i].defined() || (by_weights && !is_weighted)) continue;
    if (row.is_quantile()) fail(ErrorKind::kType, "'", row.name, "' has no gradient in groups");
    if (row.derivative == nullptr || (call.input != 0 && !by_weights)) continue;
    GroupedAxes slices(asked);
    slices.skip(x, asked.skip_of(row));
    if (asked.has_gaps(row)) slices.keep_only(slices.count() >= asked.min_count);
    const Tensor weights =
        is_weighted ? place_weights(*asked.weights, x, call.attributes.axis) : Tensor();
    const Tensor part =
        differentiate_statistic(row.derivative, call, i, slices, x, {weights, by_weights});
    total = total.defined() ? total + part : part;
  }
  return by_weights && total.defined() ? as_given_weights(total, asked) : total;
}

}  // namespace ndfold
