#include "ops/groups/request.h"

#include <algorithm>

#include "core/fail.h"
#include "ndfold/elementwise.h"
#include "ops/core/dimensions.h"
#include "ops/groups/grouping.h"
#include "ops/reductions/weighting.h"

namespace ndfold {
namespace {

const Op& quantile_op(const StatisticDeclaration& row) {
  return find_op(row.takes_q() ? "quantile" : "median");
}

}  // namespace

GroupRequest::GroupRequest(Inputs inputs, const Attributes& attributes)
    : attributes(attributes),
      rows(find_statistics(attributes.statistics, kInGroups)),
      x(inputs[0]),
      labels(inputs[1]),
      reduced(resolve_axes(attributes.axis, x.ndim())),
      size(attributes.size.value_or(-1)),
      min_count(attributes.min_count.value_or(0)) {
  if (!attributes.size) fail(ErrorKind::kType, "needs size, the number of groups");
  if (min_count < 0) fail(ErrorKind::kValue, "min_count must not be negative, got ", min_count);
  if (attributes.initial || attributes.keepdims)
    fail(ErrorKind::kType, "takes no initial or keepdims");
  check_rounding_options(attributes);
  check_weights_are_taken(rows, attributes.has_weights);
  shape = grouped_shape(x.shape(), attributes.axis, labels, size);

  Inputs rest = inputs.subspan(2);
  const auto take = [&](const char* name) {
    if (rest.empty()) fail(ErrorKind::kType, "needs ", name);
    return std::exchange(rest, rest.subspan(1)).data();
  };
  if (attributes.has_weights) weights = take("weights");
  if (std::ranges::any_of(rows, &StatisticDeclaration::takes_q)) q = take("q");
  if (q == nullptr && attributes.method != QuantileMethod::kLinear) {
    fail(ErrorKind::kValue, "only 'quantile' and 'nanquantile' take a method");
  }
  if (!rest.empty()) strides_of_mask(*(mask = take("where")), x.shape());
  if (!rest.empty()) fail(ErrorKind::kType, "has too many inputs");

  if (!is_complex(x.dtype()) && !is_complex(cast())) return;
  for (const StatisticDeclaration* row : rows) {
    if (row->statistic.reducer != Reducer::kSum || has_gaps(*row) ||
        skip_of(*row) != Skip::kNothing || cast() != x.dtype()) {
      fail(ErrorKind::kType, "complex values have only a plain sum and mean here, not '", row->name,
           "' with these options; group their parts apart");
    }
  }
}

Recipe GroupRequest::recipe_of(const StatisticDeclaration& row) const {
  if (row.statistic.takes_pairs()) {
    return make_weighted_recipe(row, x.dtype(), weights->dtype(), attributes);
  }
  DType result = result_dtype(row, x.dtype(), attributes);
  // An integer sum that may be NaN is rounded once, and does not wrap. A mean is still truncated.
  if (has_gaps(row) && row.statistic.finish == Finish::kTotal && !is_inexact(result)) {
    result = attributes.round_to.value_or(DType::kFloat64);
  }
  Recipe recipe = make_recipe(row, x.dtype(), real_dtype(result), attributes);
  recipe.input = real_dtype(recipe.input);
  return recipe;
}

Attributes GroupRequest::quantile_options(const StatisticDeclaration& row) const {
  return {.axis = 1,
          .round_to = attributes.round_to,
          .method = row.takes_q() ? attributes.method : QuantileMethod::kLinear};
}

Tensor GroupRequest::quantile_of(const StatisticDeclaration& row, const Tensor& slices,
                                 Tensor where) const {
  Outputs operands{slices.dtype() == cast() ? slices : astype(slices, cast())};
  if (row.takes_q()) operands.push_back(*q);
  if (attributes.skip == Skip::kNonFinite) {
    where = where.defined() ? where & isfinite(operands[0]) : isfinite(operands[0]);
  }
  if (where.defined()) operands.push_back(where);
  const Op& op = skip_of(row) == Skip::kNothing
                     ? quantile_op(row)
                     : find_op(row.takes_q() ? "nanquantile" : "nanmedian");
  return apply(op, operands, quantile_options(row))[0];
}

TensorSpec GroupRequest::spec_of(const StatisticDeclaration& row) const {
  TensorSpec spec{{}, DType::kFloat64, x.device()};
  if (row.is_quantile()) {
    Outputs operands{Tensor::empty({1, 1}, cast())};
    if (row.takes_q()) operands.push_back(*q);
    spec.dtype = quantile_op(row).infer(operands, quantile_options(row))[0].dtype;
    if (row.takes_q()) spec.shape = q->shape();
  } else {
    spec.dtype = recipe_of(row).result;
    if (is_complex(x.dtype())) spec.dtype = result_type(spec.dtype, DType::kComplex64);
  }
  for (const std::int64_t extent : shape) spec.shape.push_back(extent);
  return checked_spec(spec.shape, spec.dtype, spec.device);
}

}  // namespace ndfold
