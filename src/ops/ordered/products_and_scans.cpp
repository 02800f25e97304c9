// Products and scans.

#include <array>

#include "core/fail.h"
#include "cpu/scan/running.h"
#include "ndfold/elementwise.h"
#include "ndfold/products.h"
#include "ndfold/scans.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"
#include "ops/core/weak.h"
#include "ops/derivatives/products.h"

namespace ndfold {
namespace {

using cpu::RunningOp;

// Its value is that of no elements.
enum Operation : std::uint8_t { kAdd = 0, kMultiply = 1 };

// Past this length, plain float64 no longer keeps a float32 result within its bound.
constexpr std::int64_t kLongestNarrow = std::int64_t{1} << 27;

DType total_dtype(DType input, const Attributes& attributes) {
  if (attributes.round_to && !is_floating(*attributes.round_to)) {
    fail(ErrorKind::kType, "round_to must be floating, got ", *attributes.round_to);
  }
  const DType cast = attributes.dtype.value_or(input);
  if (is_complex(cast) || (attributes.dtype && !is_floating(cast))) return cast;
  if (is_floating(cast) || attributes.round_to) return attributes.round_to.value_or(cast);
  return kind(cast) == DTypeKind::kUnsigned ? DType::kUInt64 : DType::kInt64;
}

RunningOp choose_running_op(Operation operation, const cpu::OrderedInput& slices, DType result) {
  const bool adds = operation == kAdd;
  if (is_complex(result)) return adds ? RunningOp::kComplexSum : RunningOp::kComplexProduct;
  if (!is_floating(result)) return adds ? RunningOp::kWrappingSum : RunningOp::kWrappingProduct;
  if (can_cast(slices.cast, DType::kFloat32) && result != DType::kFloat64 &&
      slices.length() <= kLongestNarrow) {
    return adds ? RunningOp::kNarrowSum : RunningOp::kNarrowProduct;
  }
  return adds ? RunningOp::kWideSum : RunningOp::kWideProduct;
}

// Of {x} or {x, where}.
class ProductOp final : public KernelOp {
 public:
  constexpr ProductOp(std::string_view name, Skip skip) : KernelOp(name, {1, 2}), skip_(skip) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    const Tensor& x = inputs[0];
    if (attributes.ddof != 0) fail(ErrorKind::kType, "takes no ddof");
    const DType dtype = total_dtype(x.dtype(), attributes);
    mask_strides(inputs);
    first_factor(attributes, x.dtype(), dtype);
    const Shape shape = reduced_shape(x.shape(), axes(x, attributes), attributes.keepdims);
    return {{shape, dtype, x.device()}};
  }

  Tensor differentiate(const Backward& call) const override {
    const Attributes& attributes = call.attributes;
    ReducedAxes slices(call.operand().shape(), axes(call.operand(), attributes));
    if (call.inputs.size() > 1) slices.keep_only(call.inputs[1], attributes.where_inverted);
    slices.skip(call.operand(), skip_);
    Tensor gradient = widened(call.gradient());
    if (attributes.initial) gradient = gradient * conjugated(Tensor::weak(*attributes.initial));
    return slices.only_kept(
        product_gradient(slices.only_kept(cast_input(call), 1), slices, gradient));
  }

 private:
  void run(Inputs inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const override {
    const Tensor& x = inputs[0];
    const Tensor& output = outputs[0];
    require_cpu(x);
    if (output.size() == 0) return;
    const Strides of_mask = mask_strides(inputs);
    const std::array strides{&x.strides(), &of_mask};
    const Plan plan = make_ordered_plan(x.shape(), axes(x, attributes),
                                        std::span(strides).first(inputs.size()), /*in_order=*/true);
    const cpu::OrderedInput slices{.plan = plan,
                                   .input = x,
                                   .cast = attributes.dtype.value_or(x.dtype()),
                                   .mask = inputs.size() > 1 ? &inputs[1] : nullptr,
                                   .mask_inverted = attributes.where_inverted,
                                   .replaces_nan = skip_ == Skip::kNan && is_inexact(x.dtype()),
                                   .stand_in = kMultiply};
    cpu::multiply(slices, choose_running_op(kMultiply, slices, output.dtype()),
                  first_factor(attributes, slices.cast, output.dtype()), output);
  }

  // As in NumPy, a 0-d tensor has an axis to reduce.
  static AxisSet axes(const Tensor& x, const Attributes& attributes) {
    const bool names_one = attributes.axis.list() == Dims{0} || attributes.axis.list() == Dims{-1};
    return x.ndim() == 0 && names_one ? AxisSet{} : resolve_axes(attributes.axis, x.ndim());
  }

  static Strides mask_strides(Inputs inputs) {
    return inputs.size() > 1 ? strides_of_mask(inputs[1], inputs[0].shape()) : Strides();
  }

  static std::optional<Scalar> first_factor(const Attributes& attributes, DType cast,
                                            DType result) {
    if (!attributes.initial) return {};
    if (is_complex(attributes.initial->dtype()) && !is_complex(result)) {
      fail(ErrorKind::kType, "initial must be a real number");
    }
    if (is_integer(result)) require_fit(Tensor::weak(*attributes.initial), result);
    const bool widens = !attributes.dtype && is_floating(cast);
    return attributes.initial->cast(widens ? result_type(cast, result) : result);
  }

  Skip skip_;
};

class ScanOp final : public KernelOp {
 public:
  enum Form : std::uint8_t { kPlain, kSkipsNan, kNeedsAxis };

  constexpr ScanOp(std::string_view name, Operation operation, Form form)
      : KernelOp(name, {1}), operation_(operation), form_(form) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    const Tensor& x = inputs[0];
    if (form_ == kNeedsAxis && attributes.axis.is_all() && x.ndim() > 1) {
      fail(ErrorKind::kValue, "axis is required for an array of ", x.ndim(), " dimensions");
    }
    Shape shape = is_flat(x, attributes) ? Shape{x.size()} : x.shape();
    std::int64_t& length = shape[result_axis(x, attributes)];
    if (attributes.include_initial && __builtin_add_overflow(length, 1, &length)) {
      fail(ErrorKind::kValue, "the result is too large");
    }
    return {checked_spec(shape, total_dtype(x.dtype(), attributes), x.device())};
  }

  Tensor differentiate(const Backward& call) const override {
    const Tensor& x = call.operand();
    const int axis = result_axis(x, call.attributes);
    std::vector<Index> totals(axis, Slice{});
    totals.emplace_back(Slice{.start = call.attributes.include_initial ? 1 : 0});
    const Tensor gradient = index(call.gradient(), totals);
    ReducedAxes slices(x.shape(), AxisSet{});
    slices.skip(x, form_ == kSkipsNan ? Skip::kNan : Skip::kNothing);
    const Tensor by_position =
        operation_ == kAdd
            ? flip(cumsum(flip(widened(gradient), axis), {.axis = axis}), axis)
            : running_product_gradient(
                  reshape(slices.only_kept(cast_input(call), 1), gradient.shape()), axis, gradient);
    return slices.only_kept(reshape(by_position, x.shape()));
  }

 private:
  void run(Inputs inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const override {
    const Tensor& x = inputs[0];
    const Tensor& output = outputs[0];
    require_cpu(x);
    const int axis = result_axis(x, attributes);
    // An `out` may have any stride along an axis of length one.
    Strides strides = Tensor::row_major_strides(output.shape(), output.dtype());
    cpu::ScanTarget target{output.mutable_data(), output.dtype(), strides[axis]};
    if (attributes.include_initial) {
      assign(index(moveaxis(output, axis, 0), {0}), static_cast<int>(operation_));
      target.data += target.step;
    }
    if (x.size() == 0) return;

    strides[axis] = 0;
    const bool flat = is_flat(x, attributes);
    if (flat) strides = Strides::filled(x.ndim(), 0);
    const std::array<const Strides*, 2> operands{&x.strides(), &strides};
    const Plan plan = make_ordered_plan(x.shape(), flat ? ~AxisSet{} : AxisSet{1} << axis, operands,
                                        /*in_order=*/true);
    const cpu::OrderedInput slices{.plan = plan,
                                   .input = x,
                                   .cast = attributes.dtype.value_or(x.dtype()),
                                   .replaces_nan = form_ == kSkipsNan && is_inexact(x.dtype()),
                                   .stand_in = static_cast<double>(operation_)};
    cpu::scan(slices, choose_running_op(operation_, slices, output.dtype()), target);
  }

  static bool is_flat(const Tensor& x, const Attributes& attributes) {
    return attributes.axis.is_all() || x.ndim() == 0;
  }

  static int result_axis(const Tensor& x, const Attributes& attributes) {
    if (attributes.axis.is_all()) return 0;
    return resolve_axis(single_axis(attributes.axis), std::max(x.ndim(), 1));
  }

  Operation operation_;
  Form form_;
};

constexpr ProductOp kProd("prod", Skip::kNothing);
constexpr ProductOp kNanProd("nanprod", Skip::kNan);
constexpr ScanOp kCumSum("cumsum", kAdd, ScanOp::kPlain);
constexpr ScanOp kCumProd("cumprod", kMultiply, ScanOp::kPlain);
constexpr ScanOp kNanCumSum("nancumsum", kAdd, ScanOp::kSkipsNan);
constexpr ScanOp kNanCumProd("nancumprod", kMultiply, ScanOp::kSkipsNan);
constexpr ScanOp kCumulativeSum("cumulative_sum", kAdd, ScanOp::kNeedsAxis);
constexpr ScanOp kCumulativeProd("cumulative_prod", kMultiply, ScanOp::kNeedsAxis);

Tensor multiply_along(const Op& op, const Tensor& x, const ReduceOptions& options) {
  if (options.mean) on_behalf_of(op.name(), [] { fail(ErrorKind::kType, "takes no mean"); });
  const Attributes attributes{.axis = options.axis,
                              .keepdims = options.keepdims,
                              .dtype = options.dtype,
                              .initial = options.initial,
                              .ddof = options.ddof};
  const Tensor* out = options.out ? &*options.out : nullptr;
  return options.where ? call(op, {x, *options.where}, attributes, out)
                       : call(op, {x}, attributes, out);
}

Tensor scan(const Op& op, const Tensor& x, const ScanOptions& options) {
  const Attributes attributes{.axis = axis_or_all(options.axis),
                              .dtype = options.dtype,
                              .include_initial = options.include_initial};
  return call(op, {x}, attributes, options.out ? &*options.out : nullptr);
}

}  // namespace

void list_products_and_scans(std::vector<const Op*>& ops) {
  ops.insert(ops.end(), {&kProd, &kNanProd, &kCumSum, &kCumProd, &kNanCumSum, &kNanCumProd,
                         &kCumulativeSum, &kCumulativeProd});
}

Tensor prod(const Tensor& x, const ReduceOptions& options) {
  return multiply_along(kProd, x, options);
}
Tensor nanprod(const Tensor& x, const ReduceOptions& options) {
  return multiply_along(kNanProd, x, options);
}

Tensor cumsum(const Tensor& x, const ScanOptions& options) { return scan(kCumSum, x, options); }
Tensor cumprod(const Tensor& x, const ScanOptions& options) { return scan(kCumProd, x, options); }
Tensor nancumsum(const Tensor& x, const ScanOptions& options) {
  return scan(kNanCumSum, x, options);
}
Tensor nancumprod(const Tensor& x, const ScanOptions& options) {
  return scan(kNanCumProd, x, options);
}
Tensor cumulative_sum(const Tensor& x, const ScanOptions& options) {
  return scan(kCumulativeSum, x, options);
}
Tensor cumulative_prod(const Tensor& x, const ScanOptions& options) {
  return scan(kCumulativeProd, x, options);
}

}  // namespace ndfold
