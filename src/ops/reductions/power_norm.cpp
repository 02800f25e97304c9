// The p-norm is s (sum of (|x| / s)^p)^(1/p). The scale s is the magnitude whose term is largest,
// so that no term overflows and those that underflow do not count. For |p| <= 1/2 none could, and s
// = 1.
//
// For float64, with u = 2^-53: dividing moves a term by |p| u and pow by 1.1u; their sum is exact,
// and rounds by u. The root divides all that by |p|, and adds only its rounding. So the result is
// within 1.5 + 2.1 / |p| ulp; a complex magnitude adds 2 more. Narrower results take exp(p log r),
// whose error of under 2^-41 in a term that counts is lost in their rounding while |p| >= 2^-10.

#include "ops/reductions/power_norm.h"

#include <algorithm>
#include <cmath>

#include "cpu/runtime/tasks.h"
#include "exact/root.h"
#include "ndfold/elementwise.h"
#include "ndfold/linalg.h"
#include "ndfold/views.h"
#include "ops/core/copy.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/core/packed.h"

namespace ndfold {
namespace {

Tensor one_for_each_slice(const ReduceCall& reduction) {
  return Tensor::empty(reduced_shape(reduction.input().shape(), reduction.reduced, true),
                       DType::kFloat64);
}

Tensor find_scales(const ReduceCall& reduction, const Attributes& attributes) {
  Tensor scales = one_for_each_slice(reduction);
  if (std::abs(attributes.ord) <= 0.5) {
    assign(scales, 1.0);
    return scales;
  }
  run_statistic(find_statistic(attributes.ord > 0 ? "norm_inf" : "norm_neg_inf"), reduction,
                attributes, scales);
  return where((scales > 0) & isfinite(scales), scales, 1.0);
}

void take_roots(const Tensor& sums, const Tensor& scales, double order, bool is_narrow) {
  constexpr std::int64_t kRootsPerTask = 1024;
  constexpr std::int64_t kElementsPerRoot = 64;  // What one costs.
  const std::span<double> values = elements_of<double>(sums);
  const std::span<double> factors = elements_of<double>(scales);
  cpu::for_each_task(divide_up(sums.size(), kRootsPerTask), sums.size() * kElementsPerRoot,
                     [&](std::int64_t task) {
                       for (std::int64_t i = task * kRootsPerTask;
                            i < std::min((task + 1) * kRootsPerTask, sums.size()); ++i) {
                         values[i] = is_narrow ? factors[i] * std::pow(values[i], 1 / order)
                                               : scaled_root(values[i], order, factors[i]);
                       }
                     });
}

// In float64, in the shape that keeps the reduced axes.
Tensor power_norms(const ReduceCall& reduction, const Attributes& attributes, bool is_narrow) {
  const Tensor& x = reduction.input();
  const Tensor scales = find_scales(reduction, attributes);

  Expression expression;
  const DType cast = attributes.dtype.value_or(x.dtype());
  const auto value = expression.cast(expression.input(0, x.dtype()), cast);
  const auto size = expression.apply(
      Function::kAbs,
      expression.cast(value, is_complex(cast) ? DType::kComplex128 : DType::kFloat64));
  const auto ratio =
      expression.apply(Function::kDivide, size, expression.input(1, DType::kFloat64));
  const auto order = expression.constant(attributes.ord, DType::kFloat64);
  const auto term =
      is_narrow ? expression.apply(Function::kExp,
                                   expression.apply(Function::kMultiply, order,
                                                    expression.apply(Function::kLog, ratio)))
                : expression.apply(Function::kPow, ratio, order);
  Tensor sums = one_for_each_slice(reduction);
  ReduceCall{{x, {{kMask, reduction.mask()}, {kSecond, &scales}}},
             reduction.reduced,
             reduction.mask_inverted}
      .run_fused(find_statistic("sum"), expression, term, sums);
  take_roots(sums, scales, attributes.ord, is_narrow);
  return sums;
}

// At a positive order, a magnitude that overflows takes the norm with it. At a negative one it must
// count with its true size.
bool may_lose_magnitudes(const Tensor& x, const Attributes& attributes) {
  const DType cast = attributes.dtype.value_or(x.dtype());
  if (attributes.ord > 0 || x.dtype() != DType::kComplex128 || cast != x.dtype()) return false;
  const auto is_moderate = [](const Tensor& part) {
    return linalg::vector_norm(part, kInfinity).item<double>() < 0x1p1023;
  };
  return !is_moderate(real(x)) || !is_moderate(imag(x));
}

// Halves the slices in which a magnitude overflows. That loses a bit only of subnormal parts, and
// the norm is no larger than its least magnitude.
Tensor power_norms_of_halves(const ReduceCall& reduction, const Attributes& attributes,
                             bool is_narrow) {
  const Tensor& x = reduction.input();
  const Tensor peaks = one_for_each_slice(reduction);
  run_statistic(find_statistic("norm_inf"), reduction, attributes, peaks);
  const Tensor factors = where(isinf(peaks), 0.5, 1.0);
  const Tensor halved = Tensor::empty(x.shape(), x.dtype());
  assign(real(halved), real(x) * factors);
  assign(imag(halved), imag(x) * factors);
  const ReduceCall of_halves{
      {halved, {{kMask, reduction.mask()}}}, reduction.reduced, reduction.mask_inverted};
  return power_norms(of_halves, attributes, is_narrow) / factors;
}

}  // namespace

void run_power_norm(const ReduceCall& reduction, const Attributes& attributes, const Tensor& out) {
  require_cpu(reduction.input());
  const bool is_narrow = out.dtype() != DType::kFloat64 && std::abs(attributes.ord) >= 0x1p-10;
  const Tensor norms = may_lose_magnitudes(reduction.input(), attributes)
                           ? power_norms_of_halves(reduction, attributes, is_narrow)
                           : power_norms(reduction, attributes, is_narrow);
  copy_elements(reshape(norms, out.shape()), out);
}

}  // namespace ndfold
