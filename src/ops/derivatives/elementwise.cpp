#include "ops/derivatives/elementwise.h"

#include <cmath>
#include <numbers>

#include "ndfold/elementwise.h"

namespace ndfold {
namespace {

Tensor in_result_dtype(const Backward& call, std::size_t input) {
  const Tensor& x = call.inputs[input];
  return x.dtype() == call.result().dtype() ? x : astype(x, call.result().dtype());
}

Tensor wide_input(const Backward& call, std::size_t input) {
  return widened(in_result_dtype(call, input));
}

// Whether the result is this input's value.
Tensor is_chosen(const Backward& call, std::size_t input) {
  const Tensor x = in_result_dtype(call, input);
  return (x == call.result()) | isnan(x);
}

// b a^(b - 1), which is 0 where b is, whatever a.
Tensor slope_of_power(const Tensor& base, const Tensor& exponent) {
  return exponent * pow(base, where(exponent == 0, 0, exponent - 1));
}

// Past 1000 the slopes of the activations are constant, and an infinity would give inf * 0.
Tensor bounded_input(const Backward& call) { return clip(wide_input(call, 0), -1000, 1000); }

// sigmoid(a) and 1 - sigmoid(a). They come from the input, since the result has lost the tails.
struct Sigmoids {
  Sigmoids(const Backward& call, const Tensor& a) {
    if (call.result().dtype() == DType::kFloat64) {
      share = sigmoid(a);
      rest = sigmoid(-a);
      return;
    }
    // One plain exponential has digits to spare for a narrower dtype, whose range ends before 300.
    const Tensor odds = exp(-clip(a, -300, 300));
    share = 1 / (1 + odds);
    rest = odds * share;
  }

  Tensor slope() const { return share * rest; }
  // Of x sigmoid(a), given x a'.
  Tensor slope_of_gate(const Tensor& growth) const { return share * (1 + growth * rest); }

  Tensor share;
  Tensor rest;
};

Tensor slope_of_erf(const Tensor& x) { return 2 * std::numbers::inv_sqrtpi * exp(-square(x)); }

}  // namespace

Tensor subtract_gradient(const Backward& call) {
  return call.input == 0 ? call.gradient() : -call.gradient();
}

Tensor multiply_gradient(const Backward& call) {
  const Tensor other = conjugated(in_result_dtype(call, 1 - call.input));
  // Products that are about to be summed must not round, or overflow.
  return (call.operand().size() < call.result().size() ? widened(call.gradient())
                                                       : call.gradient()) *
         other;
}

Tensor divide_gradient(const Backward& call) {
  const Tensor divisor = wide_input(call, 1);
  if (call.input == 0) return call.gradient() / conjugated(divisor);
  return -call.gradient() * conjugated(wide_input(call, 0) / divisor / divisor);
}

Tensor remainder_gradient(const Backward& call) {
  if (call.input == 0) return call.gradient();
  return -call.gradient() * floor_divide(wide_input(call, 0), wide_input(call, 1));
}

Tensor pow_gradient(const Backward& call) {
  const Tensor& given = call.inputs[1];
  const Tensor base = wide_input(call, 0);
  const Tensor exponent = wide_input(call, 1);
  if (call.input == 1)
    return call.gradient() * conjugated(pow(base, exponent) * log(where(base == 0, 1, base)));
  if (given.weak_kind() && !is_complex(given.dtype())) {
    const auto power = exponent.item<double>();
    if (power == 0) return {};
    if (power == 2) return square_gradient(call);
    if (std::abs(power) < 1) {
      // Here the factor can bring a^(b - 1) back into range.
      const Tensor root = pow(base, (power - 1) / 2);
      return call.gradient() * conjugated(power * root * root);
    }
  }
  return call.gradient() * conjugated(slope_of_power(base, exponent));
}

Tensor choice_gradient(const Backward& call) {
  const Tensor& gradient = call.gradient();
  const Ties ties = *call.attributes.ties;
  Tensor share = gradient;
  if (ties == Ties::kShared || ties == Ties::kSharedOrNan)
    share = where(is_chosen(call, 1 - call.input), 0.5 * gradient, gradient);
  if (ties == Ties::kFirst && call.input == 1) share = where(is_chosen(call, 0), 0, gradient);
  return where(is_chosen(call, call.input), share, 0);
}

Tensor negative_gradient(const Backward& call) { return -call.gradient(); }

Tensor abs_gradient(const Backward& call) { return call.gradient() * sign(cast_input(call)); }

// A complex sign only turns, by the part of a step that lies across it.
Tensor sign_gradient(const Backward& call) {
  if (!is_complex(call.result().dtype())) return {};
  const Tensor x = wide_input(call, 0);
  const Tensor gradient = widened(call.gradient());
  return divide_by_norm(0.5 * (gradient - square(sign(x)) * conj(gradient)), abs(x), AtZero::kZero);
}

Tensor square_gradient(const Backward& call) {
  return call.gradient() * conjugated(in_result_dtype(call, 0)) * 2;
}

Tensor reciprocal_gradient(const Backward& call) {
  const Tensor x = conjugated(wide_input(call, 0));
  return -call.gradient() / x / x;
}

Tensor conj_gradient(const Backward& call) { return conjugated(call.gradient()); }

Tensor sqrt_gradient(const Backward& call) {
  return call.gradient() / conjugated(call.result() * 2);
}

Tensor exp_gradient(const Backward& call) { return call.gradient() * conjugated(call.result()); }

Tensor log_gradient(const Backward& call) {
  return call.gradient() / conjugated(in_result_dtype(call, 0));
}

Tensor expm1_gradient(const Backward& call) { return call.gradient() * exp(wide_input(call, 0)); }

Tensor log1p_gradient(const Backward& call) { return call.gradient() / (1 + wide_input(call, 0)); }

Tensor tanh_gradient(const Backward& call) {
  return call.gradient() * (4 * Sigmoids(call, 2 * bounded_input(call)).slope());
}

Tensor erf_gradient(const Backward& call) {
  return call.gradient() * slope_of_erf(bounded_input(call));
}

Tensor erfc_gradient(const Backward& call) { return -erf_gradient(call); }

Tensor sigmoid_gradient(const Backward& call) {
  return call.gradient() * Sigmoids(call, wide_input(call, 0)).slope();
}

Tensor silu_gradient(const Backward& call) {
  const Tensor x = bounded_input(call);
  return call.gradient() * Sigmoids(call, x).slope_of_gate(x);
}

Tensor softplus_gradient(const Backward& call) {
  return call.gradient() * Sigmoids(call, wide_input(call, 0)).share;
}

Tensor gelu_gradient(const Backward& call) {
  const Tensor y = bounded_input(call) * (std::numbers::sqrt2 / 2);
  return call.gradient() * (0.5 * (erfc(-y) + y * slope_of_erf(y)));
}

Tensor gelu_tanh_gradient(const Backward& call) {
  const Tensor x = bounded_input(call);
  const Tensor linear = x * (2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  const Tensor cubic = linear * square(x) * 0.044715;
  return call.gradient() * Sigmoids(call, linear + cubic).slope_of_gate(linear + 3 * cubic);
}

// On a bound, the value itself has the gradient.
Tensor clip_gradient(const Backward& call) {
  Tensor share = call.gradient();
  for (std::size_t earlier = 0; earlier < call.input; ++earlier)
    share = where(is_chosen(call, earlier), 0, share);
  return where(is_chosen(call, call.input), share, 0);
}

Tensor where_gradient(const Backward& call) {
  if (call.input == 0) return {};
  return call.input == 1 ? where(call.inputs[0], call.gradient(), 0)
                         : where(call.inputs[0], 0, call.gradient());
}

}  // namespace ndfold
