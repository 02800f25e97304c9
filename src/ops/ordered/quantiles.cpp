#include "cpu/select/quantiles.h"

#include <array>
#include <vector>

#include "core/fail.h"
#include "core/float_format.h"
#include "cpu/select/weighted_quantiles.h"
#include "ndfold/elementwise.h"
#include "ndfold/order_statistics.h"
#include "ndfold/reductions.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"
#include "ops/derivatives/tools.h"
#include "ops/reductions/weighting.h"

namespace ndfold {
namespace {

// Of {x, q} or {x, q, weights}, or of {x} for a median, and then `where` if there is one. A slice
// of which that leaves nothing gives NaN, or 0 if the result is an integer.
class QuantileOp final : public KernelOp {
 public:
  // The value of q that names the greatest element.
  enum Scale : std::uint8_t { kMedian = 0, kFraction = 1, kPercent = 100 };

  constexpr QuantileOp(std::string_view name, Scale scale, Skip skip)
      : KernelOp(name, scale == kMedian ? Arity{1, 2} : Arity{2, 4}), scale_(scale), skip_(skip) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    for (const Tensor& input : inputs) {
      if (is_complex(input.dtype())) fail(ErrorKind::kType, "complex numbers have no order");
    }
    const Tensor& x = inputs[0];
    if (attributes.has_weights && scale_ == kMedian)
      fail(ErrorKind::kValue, "a median takes no weights");
    if (inputs.size() < unmasked(attributes) || inputs.size() > unmasked(attributes) + 1) {
      fail(ErrorKind::kType, "expected ", unmasked(attributes), " inputs and perhaps a mask, got ",
           inputs.size());
    }
    if (has_mask(inputs, attributes)) strides_of_mask(inputs.back(), x.shape());
    const AxisSet reduced = resolve_axes(attributes.axis, x.ndim());
    if (attributes.has_weights) check_weights(inputs, attributes);
    Shape shape = scale_ == kMedian ? Shape() : inputs[1].shape();
    for (const std::int64_t extent : reduced_shape(x.shape(), reduced, attributes.keepdims)) {
      shape.push_back(extent);
    }
    const DType dtype = result_dtype(inputs, attributes);
    for (int axis = 0; axis < x.ndim() && !is_floating(dtype); ++axis) {
      if (x.shape()[axis] == 0 && contains(reduced, axis)) {
        fail(ErrorKind::kIndex, "axis ", axis, " is empty, and ", dtype, " has no NaN to give");
      }
    }
    return {checked_spec(shape, dtype, x.device())};
  }

  // The result lies a fraction of the way between two elements, which share the gradient so.
  Tensor differentiate(const Backward& call) const override {
    const Tensor& x = call.inputs[0];
    const QuantileMethod method = call.attributes.method;
    if (x.size() == 0 || (call.input > 0 && method != QuantileMethod::kLinear)) return {};
    ReducedAxes slices(x.shape(), call.attributes.axis);
    if (has_mask(call.inputs, call.attributes))
      slices.keep_only(call.inputs.back(), call.attributes.where_inverted);
    slices.skip(x, skip_);
    if (method == QuantileMethod::kInvertedCdf) return gradient_of_pick(call, slices);
    const auto quantiles_of = [&](const Tensor& values, const Tensor& kept, QuantileMethod wanted) {
      std::vector<Tensor> inputs{values};
      if (scale_ != kMedian) inputs.push_back(call.inputs[1]);
      if (kept.defined()) inputs.push_back(kept);
      return apply(*this, inputs, {.axis = slices.axes(), .keepdims = true, .method = wanted})[0];
    };
    const Tensor lower = quantiles_of(x, slices.kept(), QuantileMethod::kLower);
    const Tensor higher = quantiles_of(x, slices.kept(), QuantileMethod::kHigher);
    const Tensor gradient = widened(reshape(call.gradient(), lower.shape()));
    if (call.input == 1) {
      const Tensor half_gap =
          where(slices.count() > 0, 0.5 * widened(higher) - 0.5 * widened(lower), 0);
      const Tensor terms = gradient * (half_gap * ((slices.count() - 1) * (2.0 / int{scale_})));
      return reshape(sum(reshape(terms, {call.operand().size(), -1}), {.axis = 1}),
                     call.operand().shape());
    }
    // The same quantile of the ranks themselves is the position.
    Tensor ranks = widened(positions_in(slices.shape_of_one()));
    const Tensor in_use = slices.kept().defined() ? ranks < slices.count() : Tensor();
    if (in_use.defined()) ranks = broadcast_to(ranks, in_use.shape());
    const Tensor fraction =
        quantiles_of(ranks, in_use, method) - quantiles_of(ranks, in_use, QuantileMethod::kLower);
    const Ties ties = *call.attributes.ties;
    return slices.deal_out(gradient * (1 - fraction), x, lower, ties) +
           slices.deal_out(gradient * fraction, x, higher, ties);
  }

 private:
  std::size_t unmasked(const Attributes& attributes) const {
    return scale_ == kMedian ? 1 : attributes.has_weights ? 3 : 2;
  }
  bool has_mask(Inputs inputs, const Attributes& attributes) const {
    return inputs.size() > unmasked(attributes);
  }

  static void check_weights(Inputs inputs, const Attributes& attributes) {
    if (attributes.method != QuantileMethod::kInvertedCdf) {
      fail(ErrorKind::kValue, "only the method 'inverted_cdf' takes weights");
    }
    const Shape& shape = inputs[0].shape();
    const Shape& weights = inputs[2].shape();
    if (weights == shape) return;
    if (attributes.axis.is_all()) {
      fail(ErrorKind::kType, "weights of shape ", weights,
           " need an axis, since the input has shape ", shape);
    }
    Shape along;
    for (const std::int64_t axis : attributes.axis.list()) {
      along.push_back(shape[resolve_axis(axis, inputs[0].ndim())]);
    }
    if (weights != along) {
      fail(ErrorKind::kValue, "the weights must have shape ", shape, " or ", along, ", got ",
           weights);
    }
  }

  // An element of no weight is never picked.
  Tensor gradient_of_pick(const Backward& call, ReducedAxes& slices) const {
    const Tensor& x = call.inputs[0];
    if (call.attributes.has_weights) {
      slices.keep_only(place_weights(call.inputs[2], x, call.attributes.axis) > 0);
    }
    Shape shape = scale_ == kMedian ? Shape() : call.inputs[1].shape();
    for (const std::int64_t extent :
         reduced_shape(x.shape(), resolve_axes(call.attributes.axis, x.ndim()), true)) {
      shape.push_back(extent);
    }
    return slices.deal_out(widened(reshape(call.gradient(), shape)), x,
                           reshape(call.result(), shape), *call.attributes.ties);
  }

  void run_weighted(Inputs inputs, const Attributes& attributes, std::span<const double> q,
                    const Tensor& output) const {
    const auto native = [](const Tensor& tensor, DType dtype) {
      require_cpu(tensor);
      return tensor.dtype() == dtype && !tensor.byte_swapped() ? tensor : astype(tensor, dtype);
    };
    const DType own = inputs[0].dtype();
    const Tensor x = native(inputs[0], is_wide_integer(own) ? own : DType::kFloat64);
    const Tensor weights = place_weights(native(inputs[2], DType::kFloat64), x, attributes.axis);
    const Tensor* mask = has_mask(inputs, attributes) ? &inputs.back() : nullptr;
    const Strides of_weights = broadcast_strides(weights, x.shape(), "weights");
    const Strides of_mask = mask != nullptr ? strides_of_mask(*mask, x.shape()) : of_weights;
    const std::array strides{&x.strides(), &of_mask, &of_weights};
    const Plan plan = make_ordered_plan(x.shape(), resolve_axes(attributes.axis, x.ndim()), strides,
                                        /*in_order=*/false);
    cpu::find_weighted_quantiles({plan, x, x.dtype(), mask, attributes.where_inverted}, weights,
                                 {q, q_dtype(inputs), attributes.method, skip_ == Skip::kNan},
                                 output);
  }

  void run(Inputs inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const override {
    const Tensor& x = inputs[0];
    require_cpu(x);
    const std::vector<double> q = fractions(inputs);
    if (outputs[0].size() == 0) return;
    if (x.size() == 0) return assign(outputs[0], kNan);
    if (attributes.has_weights) return run_weighted(inputs, attributes, q, outputs[0]);
    const Tensor* mask = has_mask(inputs, attributes) ? &inputs.back() : nullptr;
    const Strides of_mask = mask != nullptr ? strides_of_mask(*mask, x.shape()) : Strides();
    const std::array strides{&x.strides(), &of_mask};
    const Plan plan = make_ordered_plan(x.shape(), resolve_axes(attributes.axis, x.ndim()),
                                        std::span(strides).first(mask != nullptr ? 2 : 1),
                                        /*in_order=*/false);
    Tensor masked;
    if (mask != nullptr) {
      masked = count_nonzero(broadcast_to(*mask, x.shape()), {.axis = attributes.axis});
      if (!attributes.where_inverted) masked = plan.reduced.size - masked;
    }
    cpu::find_quantiles({.plan = plan,
                         .input = x,
                         .cast = x.dtype(),
                         .mask = mask,
                         .mask_inverted = attributes.where_inverted,
                         .stand_in = kInfinity},
                        {q, q_dtype(inputs), attributes.method, skip_ == Skip::kNan,
                         reinterpret_cast<const std::int64_t*>(masked.data())},
                        outputs[0]);
  }

  DType q_dtype(Inputs inputs) const {
    const bool is_own = scale_ != kMedian && is_floating(inputs[1].dtype());
    return is_own ? inputs[1].dtype() : DType::kFloat64;
  }

  DType result_dtype(Inputs inputs, const Attributes& attributes) const {
    const DType input = inputs[0].dtype();
    const QuantileMethod method = attributes.method;
    const bool ends_only = scale_ == kFraction && !is_floating(inputs[1].dtype());
    const bool interpolates =
        method == QuantileMethod::kMidpoint || (method == QuantileMethod::kLinear && !ends_only);
    if (!interpolates) return input;
    if (attributes.round_to && is_floating(*attributes.round_to)) return *attributes.round_to;
    if (scale_ != kMedian && !inputs[1].weak_kind()) return result_type(input, q_dtype(inputs));
    return is_floating(input) ? input : DType::kFloat64;
  }

  std::vector<double> fractions(Inputs inputs) const {
    if (scale_ == kMedian) return {0.5};
    const Tensor given = astype(inputs[1], DType::kFloat64);
    const auto* first = reinterpret_cast<const double*>(given.data());
    std::vector<double> all(first, first + given.size());
    const int top = scale_;
    for (double& q : all) {
      if (!(q >= 0 && q <= top)) {
        fail(ErrorKind::kValue, "q must be in the range [0, ", top, "], got ", q);
      }
      q = Scalar(q / top).cast(q_dtype(inputs)).as<double>();
    }
    return all;
  }

  Scale scale_;
  Skip skip_;
};

constexpr QuantileOp kMedian("median", QuantileOp::kMedian, Skip::kNothing);
constexpr QuantileOp kNanMedian("nanmedian", QuantileOp::kMedian, Skip::kNan);
constexpr QuantileOp kQuantile("quantile", QuantileOp::kFraction, Skip::kNothing);
constexpr QuantileOp kNanQuantile("nanquantile", QuantileOp::kFraction, Skip::kNan);
constexpr QuantileOp kPercentile("percentile", QuantileOp::kPercent, Skip::kNothing);
constexpr QuantileOp kNanPercentile("nanpercentile", QuantileOp::kPercent, Skip::kNan);

Tensor find(const Op& op, std::vector<Tensor> inputs, const QuantileOptions& options) {
  if (options.weights) inputs.push_back(*options.weights);
  return apply(op, inputs,
               {.axis = options.axis,
                .keepdims = options.keepdims,
                .method = options.method,
                .has_weights = options.weights.has_value()},
               options.out ? &*options.out : nullptr)[0];
}

}  // namespace

void list_quantiles(std::vector<const Op*>& ops) {
  ops.insert(ops.end(),
             {&kMedian, &kNanMedian, &kQuantile, &kNanQuantile, &kPercentile, &kNanPercentile});
}

Tensor median(const Tensor& x, const QuantileOptions& options) {
  return find(kMedian, {x}, options);
}
Tensor nanmedian(const Tensor& x, const QuantileOptions& options) {
  return find(kNanMedian, {x}, options);
}

Tensor quantile(const Tensor& x, const Operand& q, const QuantileOptions& options) {
  return find(kQuantile, {x, q}, options);
}
Tensor nanquantile(const Tensor& x, const Operand& q, const QuantileOptions& options) {
  return find(kNanQuantile, {x, q}, options);
}
Tensor percentile(const Tensor& x, const Operand& q, const QuantileOptions& options) {
  return find(kPercentile, {x, q}, options);
}
Tensor nanpercentile(const Tensor& x, const Operand& q, const QuantileOptions& options) {
  return find(kNanPercentile, {x, q}, options);
}

}  // namespace ndfold
