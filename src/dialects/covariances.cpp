// The rules of covariances, whose inputs are sets of variables and then vectors of weights.

#include "dialects/call.h"
#include "ndfold/promotion.h"
#include "ops/core/dimensions.h"

namespace ndfold::dialects {
namespace {

void check_observation_weights(const Call& call, const Tensor& weights) {
  const Tensor& x = call.x();
  if (x.ndim() > 2) return;  // The op refuses that first.
  const Axes& axes = call.attributes.axis;
  const std::int64_t count =
      x.ndim() < 2 ? x.size() : x.shape()[axes.is_all() ? 1 : resolve_axis(single_axis(axes), 2)];
  if (weights.shape() == Shape{count}) return;
  call.function.meet(weights.ndim() == 1 ? kWeightsOfOtherLength : kWeightsOfOtherRank,
                     "weights must have one entry for each of the ", count,
                     " observations, but have the shape ", weights.shape());
}

// Nothing is cast on the way there, so integers keep their digits.
DType covariance_dtype(const Call& call, Inputs sets) {
  const DType common = common_dtype_by_kind(sets);
  const auto* ruled = std::get_if<DType>(&call.function.in(input_of(common)));
  DType dtype = ruled != nullptr ? *ruled : common;
  if (call.attributes.has_weights && is_inexact(call.inputs.back().dtype()))
    dtype = result_type(dtype, call.inputs.back().dtype());
  return call.function.does(kWideValues, kNarrowed) ? narrowed(dtype) : dtype;
}

}  // namespace

void translate_covariance(Call& call) {
  const Function& function = call.function;
  Attributes& attributes = call.attributes;
  const Inputs inputs(call.inputs.data(), call.inputs.size());
  const std::size_t vectors = attributes.has_weights + attributes.has_frequencies;
  if (vectors >= inputs.size()) return;  // The op says what is missing.
  const Inputs weights = inputs.last(vectors);
  for (const Tensor& vector : weights) check_observation_weights(call, vector);
  if (attributes.has_frequencies && !is_integer(weights[0].dtype())) {
    function.meet(kFrequenciesOfOtherKind, "fweights must have an integer dtype, got ",
                  weights[0].dtype());
  }
  attributes.allows_zero_total = function.does(kZeroWeights, kNan);
  if (function.does(kMixedDTypes, kByKind) && !attributes.dtype && !attributes.round_to) {
    const DType dtype = covariance_dtype(call, inputs.first(inputs.size() - vectors));
    if (is_inexact(dtype)) attributes.round_to = real_dtype(dtype);
  }
}

}  // namespace ndfold::dialects
