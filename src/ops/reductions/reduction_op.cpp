#include "ops/reductions/reduction_op.h"

#include <algorithm>

#include "core/fail.h"
#include "ndfold/elementwise.h"
#include "ops/core/dimensions.h"
#include "ops/reductions/reduce_call.h"

namespace ndfold {
namespace {

AxisSet reduced_axes(const Axes& axes, int ndim, unsigned accepts) {
  const bool names_the_scalar = ndim == 0 && (accepts & kAxisOfScalar) != 0 &&
                                (axes.list() == Dims{0} || axes.list() == Dims{-1});
  return names_the_scalar ? AxisSet{} : resolve_axes(axes, ndim);
}

ReduceCall reduce_call_of(Inputs inputs, const Attributes& attributes, unsigned accepts) {
  const std::size_t unmasked = attributes.has_mean ? 2 : 1;
  if (inputs.size() != unmasked && inputs.size() != unmasked + 1) {
    fail(ErrorKind::kType, "takes ", std::uint64_t{unmasked},
         " tensor(s) and at most one mask, got ", std::uint64_t{inputs.size()});
  }
  const Tensor* mask = inputs.size() > unmasked ? &inputs.back() : nullptr;
  const Tensor* mean = attributes.has_mean ? &inputs[1] : nullptr;
  return {{inputs[0], {{kMask, mask}, {kSecond, mean}}},
          reduced_axes(attributes.axis, inputs[0].ndim(), accepts),
          attributes.where_inverted};
}

void check_options(const ReduceCall& reduction, const Attributes& attributes, unsigned accepts) {
  const auto refuse = [&](bool given, Accepts option, const char* name) {
    if (given && (accepts & option) == 0) fail(ErrorKind::kType, "takes no ", name);
  };
  refuse(attributes.dtype.has_value(), kDType, "dtype");
  refuse(reduction.mask() != nullptr, kWhere, "where");
  refuse(attributes.initial.has_value(), kInitial, "initial");
  refuse(attributes.ddof != 0, kDdof, "ddof");
  refuse(attributes.has_mean, kGivenMean, "mean");
  refuse(!attributes.bias || !attributes.fisher, kBias, "bias or fisher");
  check_rounding_options(attributes);
}

void check_operands(const ReduceCall& reduction, const Attributes& attributes) {
  const auto require_real = [&](DType dtype, const char* name) {
    if (is_complex(dtype) && !is_complex(attributes.dtype.value_or(reduction.input().dtype()))) {
      fail(ErrorKind::kType, name, " must be real, as the input is, but is ", dtype);
    }
  };
  if (attributes.initial) require_real(attributes.initial->dtype(), "initial");
  if (reduction.second() != nullptr) {
    require_real(reduction.second()->dtype(), "mean");
    broadcast_strides(*reduction.second(), reduction.input().shape(), "mean");
  }
  if (reduction.mask() != nullptr) strides_of_mask(*reduction.mask(), reduction.input().shape());
}

void require_elements(const ReduceCall& reduction) {
  if (reduction.mask() != nullptr) {
    fail(ErrorKind::kValue, "the operation has no identity, so where needs initial");
  }
  const Shape& shape = reduction.input().shape();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && contains(reduction.reduced, axis)) {
      fail(ErrorKind::kValue, "the operation has no identity, and axis ", static_cast<int>(axis),
           " of shape ", shape, " is empty");
    }
  }
}

void check_call(const ReduceCall& reduction, const Attributes& attributes, unsigned accepts) {
  check_options(reduction, attributes, accepts);
  check_operands(reduction, attributes);
  if ((accepts & kEmpty) == 0 && !attributes.initial) require_elements(reduction);
}

}  // namespace

OutputSpecs ReductionOp::infer(Inputs inputs, const Attributes& attributes) const {
  const Request asked = request(attributes);
  const ReduceCall reduction = reduce_call_of(inputs, attributes, asked.accepts);
  check_call(reduction, attributes, asked.accepts);
  const Tensor& x = reduction.input();
  OutputSpecs specs;
  for (const StatisticDeclaration* statistic : asked.statistics) {
    specs.append_result_of([&] {
      return TensorSpec{reduced_shape(x.shape(), reduction.reduced, attributes.keepdims),
                        result_dtype(*statistic, x.dtype(), attributes), x.device()};
    });
  }
  return specs;
}

Outputs ReductionOp::evaluate(Inputs inputs, const Attributes& attributes) const {
  const Request asked = request(attributes);
  const ReduceCall reduction = reduce_call_of(inputs, attributes, asked.accepts);
  check_call(reduction, attributes, asked.accepts);
  const Tensor& x = reduction.input();
  const Shape shape = reduced_shape(x.shape(), reduction.reduced, attributes.keepdims);
  Outputs outputs;
  for (const StatisticDeclaration* statistic : asked.statistics) {
    outputs.append_result_of([&] {
      return Tensor::empty(shape, result_dtype(*statistic, x.dtype(), attributes), x.device());
    });
  }
  compute(asked, reduction, attributes, outputs);
  return outputs;
}

void ReductionOp::run(Inputs inputs, const Attributes& attributes,
                      std::span<const Tensor> outputs) const {
  const Request asked = request(attributes);
  compute(asked, reduce_call_of(inputs, attributes, asked.accepts), attributes, outputs);
}

void ReductionOp::compute(const Request& asked, const ReduceCall& reduction,
                          const Attributes& attributes, std::span<const Tensor> outputs) {
  SmallVector<Recipe, 1> recipes;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!is_direct(*asked.statistics[i], reduction, attributes, outputs[i].dtype())) break;
    recipes.append_result_of([&] {
      return make_recipe(*asked.statistics[i], reduction.input().dtype(), outputs[i].dtype(),
                         attributes);
    });
  }
  if (!recipes.empty()) reduction.run(recipes, outputs.first(recipes.size()));
  for (std::size_t i = recipes.size(); i < outputs.size(); ++i) {
    run_statistic(*asked.statistics[i], reduction, attributes, outputs[i]);
  }
  if (asked.needs_position && outputs[0].size() > 0 && min(outputs[0]).item<std::int64_t>() < 0) {
    fail(ErrorKind::kValue, "All-NaN slice encountered");
  }
}

std::optional<ReductionOp::SharedPass> ReductionOp::as_shared_pass(
    Inputs inputs, const Attributes& attributes) const {
  const Request asked = request(attributes);
  if (asked.needs_position) return std::nullopt;
  const ReduceCall reduction = reduce_call_of(inputs, attributes, asked.accepts);
  SharedPass shared{0, {}};
  for (int axis = 0; axis < reduction.input().ndim(); ++axis)
    shared.reduced |= reduction.reduced & AxisSet{1} << axis;
  for (const StatisticDeclaration* statistic : asked.statistics) {
    const DType result = result_dtype(*statistic, reduction.input().dtype(), attributes);
    if (!is_direct(*statistic, reduction, attributes, result)) return std::nullopt;
    shared.recipes.push_back(
        make_recipe(*statistic, reduction.input().dtype(), result, attributes));
  }
  return shared;
}

Tensor ReductionOp::differentiate(const Backward& call) const {
  const Request asked = request(call.attributes);
  const ReduceCall reduction = reduce_call_of(call.inputs, call.attributes, asked.accepts);
  Tensor total;
  for (std::size_t i = 0; i < call.outputs.size(); ++i) {
    const StatisticDeclaration& statistic = *asked.statistics[i];
    if (!call.cotangents[i].defined() || statistic.derivative == nullptr) continue;
    const Tensor x = cast_input(call);
    ReducedAxes slices(x.shape(), reduction.reduced);
    if (reduction.mask() != nullptr) slices.keep_only(*reduction.mask(), reduction.mask_inverted);
    slices.skip(x, std::max(statistic.skip, call.attributes.skip));
    const Tensor part =
        differentiate_statistic(statistic.derivative, call, i, slices, x,
                                {reduction.second() != nullptr ? *reduction.second() : Tensor()});
    total = total.defined() ? total + part : part;
  }
  // Only distances from a given mean count, so it acts as the input does, in reverse.
  return call.input == 1 ? -total : total;
}

Outputs reduce(const Op& op, const Tensor& x, const ReduceOptions& options, Attributes attributes) {
  attributes.axis = options.axis;
  attributes.keepdims = options.keepdims;
  attributes.dtype = options.dtype;
  attributes.initial = options.initial;
  attributes.ddof = options.ddof;
  attributes.has_mean = options.mean.has_value();
  SmallVector<Tensor, 3> inputs{x};
  if (options.mean) inputs.push_back(*options.mean);
  if (options.where) inputs.push_back(*options.where);
  return apply(op, inputs, attributes, options.out ? &*options.out : nullptr);
}

}  // namespace ndfold
