#include "ops/derivatives/statistics.h"

#include "core/float_format.h"
#include "ndfold/elementwise.h"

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
  if (call.given_mean.defined()) {
    const Tensor mean = slices.only_kept(widened(call.given_mean));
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

}  // namespace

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

}  // namespace ndfold
