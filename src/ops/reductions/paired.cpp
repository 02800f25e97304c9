// Reductions of two operands: dot products, weighted means and counts of equal elements.

#include "ndfold/paired.h"

#include <array>

#include "core/fail.h"
#include "cuda/backend.h"
#include "ndfold/creation.h"
#include "ndfold/elementwise.h"
#include "ndfold/reductions.h"
#include "ndfold/views.h"
#include "ops/core/copy.h"
#include "ops/core/dimensions.h"
#include "ops/core/elementwise_op.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"
#include "ops/core/weak.h"
#include "ops/derivatives/tools.h"
#include "ops/reductions/complex_statistics.h"

namespace ndfold {
namespace {

// An op that reduces two operands, broadcast together. A third input, if it takes one, is `where`.
class PairedOp final : public KernelOp {
 public:
  using ResultDType = DType (*)(Inputs, const Attributes&);
  // The pass is over the first input, broadcast, and the second.
  using Kernel = void (*)(Inputs, const ReduceCall&, const Attributes&, const Tensor& out);

  constexpr PairedOp(std::string_view name, ResultDType result_dtype, Kernel kernel,
                     Derivative derivative = nullptr, Arity arity = {2})
      : KernelOp(name, arity, derivative), result_dtype_(result_dtype), kernel_(kernel) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    const Shape shape = broadcast_shapes(inputs[0].shape(), inputs[1].shape());
    const AxisSet reduced = resolve_axes(attributes.axis, static_cast<int>(shape.size()));
    if (inputs.size() > 2) strides_of_mask(inputs[2], shape);
    return {{reduced_shape(shape, reduced, attributes.keepdims),
             result_dtype_(inputs.first(2), attributes),
             inputs[inputs[0].weak_kind() ? 1 : 0].device()}};
  }

 private:
  void run(Inputs inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const override {
    const Tensor first =
        broadcast_to(inputs[0], broadcast_shapes(inputs[0].shape(), inputs[1].shape()));
    const Tensor* mask = inputs.size() > 2 ? &inputs[2] : nullptr;
    kernel_(inputs.first(2),
            {{first, {{kMask, mask}, {kSecond, &inputs[1]}}},
             resolve_axes(attributes.axis, first.ndim()),
             attributes.where_inverted},
            attributes, outputs[0]);
  }

  ResultDType result_dtype_;
  Kernel kernel_;
};

// Reduces an elementwise op of the two inputs, without storing it.
void reduce_op(std::string_view op, std::string_view statistic, Inputs inputs,
               const ReduceCall& reduction, std::optional<DType> cast, const Tensor& out) {
  Expression expression;
  std::array values{Expression::kNone, Expression::kNone};
  std::array operands{inputs[0], inputs[1]};
  for (const int i : {0, 1}) {
    if (inputs[i].weak_kind()) continue;
    values[i] =
        expression.cast(expression.input(i, inputs[i].dtype()), cast.value_or(inputs[i].dtype()));
    operands[i] = Tensor::empty({}, expression.dtype(values[i]));
  }
  const auto& elementwise = dynamic_cast<const ElementwiseOp&>(find_op(op));
  const auto result = elementwise.append_to(expression, operands, values, {});
  reduction.run_fused(find_statistic(statistic), expression, result, out);
}

Recipe recipe_for(const Statistic& statistic, const ReduceCall& reduction,
                  std::optional<DType> cast, DType result) {
  return {.statistic = statistic,
          .input = real_dtype(cast.value_or(reduction.input().dtype())),
          .result = real_dtype(result),
          .second = real_dtype(cast.value_or(reduction.second()->dtype()))};
}

// Compares as `equal` does: in the common dtype, but integers by their values.
void count_equal_on_gpu(Inputs inputs, const ReduceCall& reduction, const Tensor& out) {
  DType compared = result_type(inputs);
  if (is_complex(compared)) require_cpu(out);
  if (out.size() == 0) return;
  if (is_floating(compared) && is_integer(inputs[0].dtype()) && is_integer(inputs[1].dtype())) {
    compared = DType::kUInt64;
  }
  const CreationOptions on_device{.dtype = compared, .device = out.device()};
  std::array<Tensor, 2> both;
  for (const int i : {0, 1}) {
    if (!fits(inputs[i], compared)) return copy_elements(zeros(out.shape(), on_device), out);
    both[i] = broadcast_to(inputs[i].weak_kind() ? full({}, inputs[i], on_device) : inputs[i],
                           reduction.input().shape());
  }
  // The first operand decides the order of reading, so it should be the larger.
  if (inputs[0].size() < inputs[1].size()) std::swap(both[0], both[1]);
  cuda::count_equal(both[0], both[1], reduction.reduced, compared, out);
}

constexpr PairedOp kCountEqual{
    "count_equal", [](Inputs, const Attributes&) { return DType::kInt64; },
    [](Inputs inputs, const ReduceCall& reduction, const Attributes&, const Tensor& out) {
      if (!out.device().is_cpu()) return count_equal_on_gpu(inputs, reduction, out);
      reduce_op("equal", "count_nonzero", inputs, reduction, {}, out);
    }};

DType dot_dtype(Inputs inputs, const Attributes& attributes) {
  return rounded_dtype(attributes.dtype.value_or(result_type(inputs)), attributes);
}

// The real part of conj(x) y is the real dot product of their parts, and the imaginary part is that
// of i x and y. One operand is turned, in a copy: the smaller, unless that holds integers which
// float64 would round.
void complex_dot(Inputs inputs, const ReduceCall& reduction, const Attributes& attributes,
                 const Tensor& out) {
  const DType cast = attributes.dtype.value_or(result_type(inputs));
  const auto stays_integer = [&](const Tensor& x) {
    return !attributes.dtype && is_integer(x.dtype()) && itemsize(x.dtype()) == 8;
  };
  const auto as_complex = [&](const Tensor& x) {
    return parts_of_any(is_complex(x.dtype()) || stays_integer(x) ? x : astype(x, cast));
  };
  const std::array parts{as_complex(inputs[0]), as_complex(inputs[1])};
  int turned = inputs[0].size() <= inputs[1].size() ? 0 : 1;
  if (stays_integer(inputs[turned])) turned = 1 - turned;
  const std::array<float, 2> signs{turned == 0 ? -1.0F : 1.0F, turned == 0 ? 1.0F : -1.0F};

  Shape shape = reduction.input().shape();
  shape.push_back(2);
  const Tensor unturned = broadcast_to(parts[1 - turned], shape);
  const AxisSet reduced =
      within(reduction.input(), reduction.reduced) | parts_axis(reduction.input());
  const Tensor result = Tensor::empty(out.shape(), real_dtype(out.dtype()));
  for (const int part : {0, 1}) {
    const Tensor other =
        part == 0 ? parts[turned] : flip(parts[turned], -1) * Tensor::borrow(signs.data(), {2});
    const ReduceCall of_parts{{unturned, {{kSecond, &other}}}, reduced};
    of_parts.run(recipe_for(statistics::kDot, of_parts, attributes.dtype, out.dtype()), result);
    copy_elements(result, part == 0 ? real(out) : imag(out));
  }
}

void dot(Inputs inputs, const ReduceCall& reduction, const Attributes& attributes,
         const Tensor& out) {
  require_cpu(out);
  if (is_complex(out.dtype())) return complex_dot(inputs, reduction, attributes, out);
  if (!is_floating(out.dtype()))
    return reduce_op("multiply", "sum", inputs, reduction, out.dtype(), out);
  // The first operand decides the order of reading, so it should be the larger.
  const Tensor other = broadcast_to(inputs[1], reduction.input().shape());
  const ReduceCall ordered = inputs[0].size() >= inputs[1].size()
                                 ? reduction
                                 : ReduceCall{{other, {{kSecond, &inputs[0]}}}, reduction.reduced};
  ordered.run(recipe_for(statistics::kDot, ordered, attributes.dtype, out.dtype()), out);
}

ReducedAxes broadcast_axes_of(const Backward& call) {
  return {broadcast_shapes(call.inputs[0].shape(), call.inputs[1].shape()), call.attributes.axis};
}

Tensor dot_gradient(const Backward& call) {
  const Tensor gradient = widened(broadcast_axes_of(call).aligned(call.gradient()));
  return call.input == 0 ? conjugated(gradient) * cast_input(call, 1)
                         : gradient * cast_input(call, 0);
}

// The sum of conj(a) b over any axes.
constexpr PairedOp kSumOfProducts{"sum_of_products", dot_dtype, dot, dot_gradient};

DType weighted_dtype(Inputs inputs, const Attributes& attributes) {
  if (is_complex(inputs[1].dtype()))
    fail(ErrorKind::kType, "weights must be real, got ", inputs[1].dtype());
  const DType common = result_type(inputs);
  return rounded_dtype(
      is_inexact(inputs[0].dtype()) ? common : result_type(common, DType::kFloat64), attributes);
}

void weighted_mean(Inputs inputs, const ReduceCall& reduction, const Attributes& attributes,
                   const Tensor& out) {
  require_cpu(out);
  Recipe recipe = recipe_for(statistics::kWeightedMean, reduction, {}, out.dtype());
  if (is_complex(out.dtype())) {
    const Tensor weights = expand_dims(inputs[1], -1);
    Tensor mask = complex_mask(reduction, attributes.skip);
    if (mask.defined()) mask = expand_dims(mask, -1);
    const Tensor parts = parts_of(reduction.input());
    ReduceCall{{parts, {{kMask, mask.defined() ? &mask : nullptr}, {kSecond, &weights}}},
               within(reduction.input(), reduction.reduced)}
        .run(recipe, parts_of(out));
  } else {
    if (is_floating(recipe.input)) recipe.skip = attributes.skip;
    reduction.run(recipe, out);
  }
  // Weights that sum to zero gave NaN, so only then do they need another look.
  if (attributes.skip != Skip::kNothing || attributes.allows_zero_total) return;
  if (!any(isnan(out)).item<bool>()) return;
  const Tensor weights = broadcast_to(inputs[1], reduction.input().shape());
  const Tensor totals = Tensor::empty(out.shape(), DType::kFloat64);
  run_statistic(
      find_statistic("sum"),
      {{weights, {{kMask, reduction.mask()}}}, reduction.reduced, reduction.mask_inverted}, {},
      totals);
  if (!all(totals).item<bool>()) {
    fail(ErrorKind::kZeroDivision, "the weights sum to zero, and cannot be normalized");
  }
}

// w / W by x, and (x - mean) / W by w. Neither the mean of the weights nor half a gap can overflow.
Tensor weighted_mean_gradient(const Backward& call) {
  ReducedAxes slices = broadcast_axes_of(call);
  if (call.inputs.size() > 2) slices.keep_only(call.inputs[2], call.attributes.where_inverted);
  slices.skip(call.inputs[0], call.attributes.skip);
  const Outputs both = broadcast_arrays({widened(call.inputs[0]), widened(call.inputs[1])});
  const Tensor gradient = widened(slices.aligned(call.gradient()));
  const Tensor mean_weight = slices.reduce("mean", both[1]);
  if (call.input == 0) return slices.only_kept(gradient * (both[1] / mean_weight / slices.count()));
  const Tensor mean = apply(find_op("weighted_mean"), call.inputs,
                            {.axis = slices.axes(),
                             .keepdims = true,
                             .round_to = DType::kFloat64,
                             .skip = call.attributes.skip,
                             .where_inverted = call.attributes.where_inverted})[0];
  const Tensor half_gap = 0.5 * slices.only_kept(both[0]) - 0.5 * mean;
  return slices.only_kept(conjugated(gradient) * (half_gap / slices.count() / mean_weight) * 2);
}

constexpr PairedOp kWeightedMean{
    "weighted_mean", weighted_dtype, weighted_mean, weighted_mean_gradient, {2, 3}};

}  // namespace

void list_paired(std::vector<const Op*>& ops) {
  ops.insert(ops.end(), {&kCountEqual, &kSumOfProducts, &kWeightedMean});
}

Tensor count_equal(const Operand& a, const Operand& b, const PairOptions& options) {
  return call(kCountEqual, {a, b}, {.axis = options.axis, .keepdims = options.keepdims});
}

}  // namespace ndfold
