#include "dialects/compounds.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "core/float_format.h"
#include "dialects/histograms.h"
#include "dialects/losses.h"
#include "dialects/products.h"
#include "ndfold/elementwise.h"
#include "ndfold/reductions.h"
#include "ndfold/views.h"
#include "ops/core/floating_result.h"
#include "ops/core/op_forms.h"

namespace ndfold::dialects {
namespace {

Outputs in_one_pass(Inputs inputs, Attributes attributes, std::vector<std::string> statistics) {
  attributes.statistics = std::move(statistics);
  return apply(find_op("describe"), inputs, attributes);
}

// The position is that of the first element that equals the median.
Outputs median_with_position(std::string_view op, Inputs inputs, const Attributes& attributes) {
  const Tensor& x = inputs[0];
  const Tensor median = apply(find_op(op), inputs, attributes)[0];
  const bool is_aligned = attributes.keepdims || attributes.axis.is_all();
  const Tensor aligned = is_aligned ? median : expand_dims(median, attributes.axis);
  const Tensor hits = where(isnan(aligned), isnan(x), x == aligned);
  return {median, argmax(hits, {.axis = attributes.axis, .keepdims = attributes.keepdims})};
}

// An op of {x} or {x, mask}, to which the elements that are left out count as -inf.
Tensor masked(std::string_view op, Inputs inputs, Attributes attributes) {
  if (inputs.size() == 1) return call(find_op(op), {inputs[0]}, attributes);
  attributes.round_to = floating_result(inputs, attributes);
  return call(find_op(op), {where(inputs[1], inputs[0], -kInfinity)}, attributes);
}

Outputs masked_shares(std::string_view op, double of_none, Inputs inputs,
                      const Attributes& attributes) {
  const Tensor shares = masked(op, inputs, attributes);
  return {inputs.size() == 1 ? shares : where(inputs[1], shares, of_none)};
}

// log(sum(b * exp(a))) of {a}, {a, b} or {a, b, mask}. `with_total` gives the log of the sum's
// magnitude, and its sign.
Outputs weighted_logsumexp(Inputs inputs, const Attributes& attributes) {
  const bool is_weighted = inputs.size() > 1 && inputs[1].dtype() != DType::kBool;
  if (inputs.size() < 3 && !is_weighted && !attributes.with_total) {
    return {masked("logsumexp", inputs, attributes)};
  }
  DType result = floating_result(inputs, attributes);
  const Tensor weights = astype(inputs.size() > 1 ? inputs[1] : Tensor::weak(1), DType::kFloat64);
  if (is_weighted && !inputs[1].weak_kind() && is_floating(inputs[1].dtype())) {
    result = result_type(result, inputs[1].dtype());
  }
  const Tensor kept = inputs.size() > 2 ? where(inputs[2], weights, 0) : weights;
  const Tensor powers = where(kept != 0, astype(inputs[0], DType::kFloat64), -kInfinity);
  const Tensor top =
      max(powers, {.axis = attributes.axis, .keepdims = true, .initial = -kInfinity});
  const Tensor shift = where(isfinite(top), top, 0);
  const Tensor total =
      sum(kept * exp(powers - shift), {.axis = attributes.axis, .keepdims = attributes.keepdims});
  const Tensor logs =
      log(attributes.with_total ? abs(total) : total) + reshape(shift, total.shape());
  Outputs outputs{astype(logs, result)};
  if (attributes.with_total) outputs.push_back(astype(sign(total), result));
  return outputs;
}

using In = const Attributes&;
constexpr auto kCompounds = std::to_array<CompositeOp>({
    {"max.with_position",
     {1},
     [](Inputs x, In a) {
       return in_one_pass(x, a, {"max", "argmax"});
     }},
    {"min.with_position",
     {1},
     [](Inputs x, In a) {
       return in_one_pass(x, a, {"min", "argmin"});
     }},
    {"var.with_mean",
     {1},
     [](Inputs x, In a) {
       return in_one_pass(x, a, {"var", "mean"});
     }},
    {"std.with_mean",
     {1},
     [](Inputs x, In a) {
       return in_one_pass(x, a, {"std", "mean"});
     }},
    {"median.with_position",
     {1},
     [](Inputs x, In a) { return median_with_position("median", x, a); }},
    {"nanmedian.with_position",
     {1},
     [](Inputs x, In a) { return median_with_position("nanmedian", x, a); }},
    {"softmax.masked", {1, 2}, [](Inputs x, In a) { return masked_shares("softmax", 0, x, a); }},
    {"log_softmax.masked",
     {1, 2},
     [](Inputs x, In a) { return masked_shares("log_softmax", -kInfinity, x, a); }},
    {"logsumexp.weighted", {1, 3}, weighted_logsumexp},
    {"vecdot.unconjugated",
     {2},
     [](Inputs x, In a) {
       return Outputs{call(find_op("vecdot"), {conj(x[0]), x[1]}, a)};
     }},
    {"matmul.of_matrices", {2}, [](Inputs x, In a) { return product_of_ranks(2, 2, x, a); }},
    {"matmul.of_stacks", {2}, [](Inputs x, In a) { return product_of_ranks(3, 3, x, a); }},
    {"matmul.with_vector", {2}, [](Inputs x, In a) { return product_of_ranks(2, 1, x, a); }},
    {"dot.of_vectors", {2}, [](Inputs x, In a) { return product_of_ranks(1, 1, x, a); }},
    {"matmul.scaled", {5}, scaled_product},
    {"matmul.scaled_matrices", {5}, scaled_product_of_matrices},
    {"dot.flat", {2}, flat_product},
    {"dot.inner", {2}, inner_product},
    {"tensordot.stretching", {2}, stretching_contraction},
    {"histogram.counts", {1, 3}, histogram_counts},
    {"histogram.edges", {1, 3}, histogram_edges},
    {"histogram.narrow", {1, 3}, narrow_histogram},
    {"histogram.clamped", {2}, clamped_histogram},
    {"cross_entropy.of_classes", {2, 3}, cross_entropy_of_classes},
    {"cross_entropy.of_shares", {2, 3}, cross_entropy_of_shares},
    {"cross_entropy.promoting", {2, 3}, promoting_cross_entropy},
});

}  // namespace

const Op& find_op_or_compound(std::string_view name) {
  const auto* compound = std::ranges::find(kCompounds, name, &Op::name);
  return compound != kCompounds.end() ? *compound : find_op(name);
}

}  // namespace ndfold::dialects
