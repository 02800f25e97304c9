#include "ops/derivatives/statistics.h"

#include "core/float_format.h"
#include "ndfold/elementwise.h"
#include "ndfold/views.h"

namespace ndfold {
namespace {

// Widened values, times a scale that has no gradient.
struct Scaled {
  Tensor values;
  Tensor scale;
};

Tensor peak_of(const StatisticBackward& call) {
  return call.slices.reduce("vector_norm", call.x, {.ord = kInfinity});
}

Scaled scaled_input(const StatisticBackward& call) {
  if (!needs_scaling(call.x.dtype())) return {widened(call.x), Tensor::weak(1.0)};
  const Tensor scale = scale_for(peak_of(call));
  return {call.x * scale, scale};
}

Scaled deviations(const StatisticBackward& call) {
  const ReducedAxes& slices = call.slices;
  if (call.second.values.defined()) {
    const Tensor mean = slices.only_kept(widened(call.second.values));
    const Tensor scale = scale_for(
        slices.reduce("vector_norm", maximum(abs(call.x), abs(mean)), {.ord = kInfinity}));
    return {call.x * scale - mean * scale, scale};
  }
  const auto centred = [&](const Tensor& x) {
    return slices.only_kept(x - slices.reduce("mean", x));
  };
  const auto [x, scale] = scaled_input(call);
  // The second round takes out what rounding the mean has left.
  return {needs_scaling(call.x.dtype()) ? centred(centred(x)) : centred(x), scale};
}

Tensor freedom_of(const StatisticBackward& call) {
  return maximum(call.slices.count() - call.attributes.ddof, 0.0);
}

Tensor direction_of(const Tensor& x, const StatisticBackward& call) {
  const Tensor norm = call.slices.reduce("vector_norm", x, {.at_zero = call.attributes.at_zero});
  return divide_by_norm(x, norm, *call.attributes.at_zero);
}

// The result may have been rounded, so the extreme is found again.
Tensor extreme_magnitude_gradient(const StatisticBackward& call, std::string_view extreme,
                                  double beyond) {
  const Tensor x = widened(call.x);
  const Tensor size = abs(x);
  const Tensor value = call.slices.reduce(extreme, size, {.initial = beyond});
  const Tensor gradient = extreme == "max"
                              ? share_beside_zero(call.gradient, value, *call.attributes.at_zero)
                              : call.gradient;
  return call.slices.deal_out(gradient, size, value, *call.attributes.ties) *
         slope_of_magnitude(x, *call.attributes.at_zero);
}

// Weights and distances from the weighted mean, with the input's shape and zero where it is left
// out. Both are scaled.
struct Weighted {
  Scaled weights;
  Tensor total;
  Scaled distances;
};

// A value with no weight may be huge, as a fill value is, and so has no part in any scale.
Weighted weighted_deviations(const StatisticBackward& call) {
  const ReducedAxes& slices = call.slices;
  const auto scale_of = [&](const Tensor& values) {
    return scale_for(slices.reduce("vector_norm", values, {.ord = kInfinity}));
  };
  const Tensor given = slices.only_kept(broadcast_to(widened(call.second.values), call.x.shape()));
  const Tensor weight_scale = scale_of(given);
  const Tensor weights = given * weight_scale;
  const Tensor total = slices.reduce("sum", weights);
  const Tensor shares = weights / where(total == 0, kNan, total);
  const auto centred = [&](const Tensor& x) {
    return slices.only_kept(x -
                            slices.reduce("sum", shares * where(isinf(x) & (given == 0), 0, x)));
  };
  const Tensor scale = scale_of(where(given == 0, 0, widened(call.x)));
  // The second round takes out what rounding the mean has left.
  return {{weights, weight_scale}, total, {centred(centred(call.x * scale)), scale}};
}

// With d the distances and D the divisor, a variance v has the slopes 2 w d / D by x, and
// (d^2 - v) / D by w. Here d is measured by the largest that counts, so no square leaves the range.
Tensor weighted_spread_gradient(const StatisticBackward& call, bool of_root) {
  const auto [scaled_weights, total, distances] = weighted_deviations(call);
  const auto [weights, weight_scale] = scaled_weights;
  const auto [d, scale] = distances;
  const Tensor freedom = total - call.attributes.ddof * weight_scale;
  const Tensor peak =
      call.slices.reduce("vector_norm", where(weights == 0, 0, d), {.ord = kInfinity});
  const Tensor unit = where(peak == 0, 1.0, peak);
  const Tensor z = d / unit;
  const Tensor finite_z = where(isinf(z), 0, z);
  const Tensor variance = call.slices.reduce("sum", weights * finite_z * finite_z) / freedom;
  const bool by_weights = call.second.is_asked_for;
  const Tensor slope =
      (by_weights ? (z * z - variance) * weight_scale : 2 * weights * finite_z) / freedom;
  const Tensor length = unit / scale;
  const Tensor gradient = where(isnan(call.result), kNan, 1.0) * call.gradient;
  if (!of_root) return gradient * (by_weights ? slope * length * length : slope * length);
  const Tensor deviation = where(variance == 0, 0.0, sqrt(where(variance == 0, 1.0, variance)));
  const Tensor of_deviation = divide_by_norm(slope, 2 * deviation, *call.attributes.at_zero);
  return gradient * (by_weights ? of_deviation * length : of_deviation);
}

// The values in deviations from their mean, and what a step of one value does to its own.
struct Standardised {
  Tensor z;
  Tensor count;
  Tensor slope;
};

Standardised standardised(const StatisticBackward& call) {
  const auto [values, scale] = deviations(call);
  const Tensor count = widened(call.slices.count());
  const Tensor deviation = call.slices.reduce("vector_norm", values) / sqrt(count);
  return {call.slices.only_kept(values / deviation), count, scale / deviation};
}

Tensor end_gradient(const StatisticBackward& call, std::string_view extreme, double beyond) {
  const Tensor positions =
      broadcast_to(widened(positions_in(call.slices.shape_of_one())), call.x.shape());
  return where(positions == call.slices.reduce(extreme, positions, {.initial = beyond}),
               call.gradient, 0);
}

}  // namespace

Tensor differentiate_statistic(StatisticDerivative derivative, const Backward& call,
                               std::size_t output, const ReducedAxes& slices, const Tensor& x,
                               const SecondOperand& second) {
  return slices.only_kept(derivative({call.attributes, slices, slices.only_kept(x), second,
                                      slices.aligned(call.outputs[output]),
                                      widened(slices.aligned(call.cotangents[output]))}));
}

Tensor sum_gradient(const StatisticBackward& call) { return call.gradient; }

Tensor mean_gradient(const StatisticBackward& call) {
  return call.gradient / maximum(call.slices.count(), 1);
}

Tensor var_gradient(const StatisticBackward& call) {
  const auto [values, scale] = deviations(call);
  return call.gradient * (values * (2 / (freedom_of(call) * scale)));
}

Tensor std_gradient(const StatisticBackward& call) {
  return call.gradient * (direction_of(deviations(call).values, call) / sqrt(freedom_of(call)));
}

Tensor sum_of_squares_gradient(const StatisticBackward& call) { return call.gradient * call.x * 2; }

Tensor extreme_gradient(const StatisticBackward& call) {
  return call.slices.deal_out(call.gradient, call.x, call.result, *call.attributes.ties);
}

Tensor norm1_gradient(const StatisticBackward& call) {
  return call.gradient * slope_of_magnitude(widened(call.x), *call.attributes.at_zero);
}

Tensor norm2_gradient(const StatisticBackward& call) {
  return call.gradient * direction_of(scaled_input(call).values, call);
}

Tensor norm_inf_gradient(const StatisticBackward& call) {
  return extreme_magnitude_gradient(call, "max", 0);
}

Tensor norm_neg_inf_gradient(const StatisticBackward& call) {
  return extreme_magnitude_gradient(call, "min", kInfinity);
}

// sign(x) (|x| / norm)^(p - 1), and zero where x is.
Tensor norm_p_gradient(const StatisticBackward& call) {
  const double order = call.attributes.ord;
  const AtZero at_zero = *call.attributes.at_zero;
  const auto [scaled, scale] = scaled_input(call);
  // At a negative order the small elements count. So they are scaled down only by the half that
  // keeps a complex magnitude finite.
  const double least_scale = is_complex(call.x.dtype()) ? 0.5 : 1;
  const Tensor x = order > 0 ? scaled : call.x * widened(maximum(scale, least_scale));
  const Tensor norm = call.slices.reduce("vector_norm", x, {.ord = order, .at_zero = at_zero});
  const Tensor is_flat = (x == 0) | (norm == 0);
  const Tensor ratio = where(is_flat, 1, abs(x)) / where(is_flat, 1, norm);
  const Tensor factor = where(norm == 0, at_zero == AtZero::kZero ? 0.0 : kNan, 1.0);
  return call.gradient * factor * sign(x) * pow(ratio, order - 1);
}

Tensor average_gradient(const StatisticBackward& call) {
  const auto [weights, total, distances] = weighted_deviations(call);
  return call.gradient * (call.second.is_asked_for
                              ? distances.values / distances.scale * (weights.scale / total)
                              : weights.values / total);
}

Tensor weighted_sum_gradient(const StatisticBackward& call) {
  const Tensor& other = call.second.is_asked_for ? call.x : call.second.values;
  return call.gradient * broadcast_to(widened(other), call.x.shape());
}

Tensor weighted_var_gradient(const StatisticBackward& call) {
  return weighted_spread_gradient(call, false);
}

Tensor weighted_std_gradient(const StatisticBackward& call) {
  return weighted_spread_gradient(call, true);
}

// With g the mean of z^3, it is 3 (z^2 - 1 - g z) / N for each step of z.
Tensor skew_gradient(const StatisticBackward& call) {
  const auto [z, n, slope] = standardised(call);
  const Tensor gradient =
      call.gradient * (3 * (z * z - 1 - call.slices.reduce("mean", z * z * z) * z) / n * slope);
  return call.attributes.bias ? gradient
                              : gradient * where(n > 2, sqrt(n * (n - 1)) / (n - 2), 1.0);
}

// With k the mean of z^4, it is 4 (z^3 - g - k z) / N.
Tensor kurtosis_gradient(const StatisticBackward& call) {
  const auto [z, n, slope] = standardised(call);
  const Tensor cubes = z * z * z;
  const Tensor gradient =
      call.gradient *
      (4 * (cubes - call.slices.reduce("mean", cubes) - call.slices.reduce("mean", cubes * z) * z) /
       n * slope);
  return call.attributes.bias ? gradient
                              : gradient * where(n > 3, (n * n - 1) / ((n - 2) * (n - 3)), 1.0);
}

Tensor first_gradient(const StatisticBackward& call) {
  return end_gradient(call, "min", kInfinity);
}

Tensor last_gradient(const StatisticBackward& call) {
  return end_gradient(call, "max", -kInfinity);
}

}  // namespace ndfold
