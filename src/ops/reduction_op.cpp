#include "ops/reduction_op.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.h"
#include "cpu/reduce.h"
#include "cuda/backend.h"
#include "ndfold/reductions.h"
#include "ops/dimensions.h"
#include "reducers/reduction.h"

namespace ndfold {
namespace {

AxisSet reduced_axes(const Axes& axes, int ndim, unsigned accepts) {
  const bool names_the_scalar = ndim == 0 && (accepts & kAxisOfScalar) != 0 &&
                                (axes.list() == Dims{0} || axes.list() == Dims{-1});
  return names_the_scalar ? AxisSet{} : resolve_axes(axes, ndim);
}

void check_dtypes(DType input, const Attributes& attributes) {
  for (const DType dtype : {input, attributes.dtype.value_or(input)}) {
    if (is_complex(dtype)) fail(ErrorKind::kType, "unsupported dtype ", dtype);
  }
  if (attributes.initial && is_complex(attributes.initial->dtype())) {
    fail(ErrorKind::kType, "initial must be a real number");
  }
  if (attributes.round_to && !is_floating(*attributes.round_to)) {
    fail(ErrorKind::kType, "round_to must be floating, got ", *attributes.round_to);
  }
}

void check_options(Inputs inputs, const Attributes& attributes, unsigned accepts) {
  const auto refuse = [&](bool given, Accepts option, const char* name) {
    if (given && (accepts & option) == 0) fail(ErrorKind::kType, "takes no ", name);
  };
  refuse(attributes.dtype.has_value(), kDType, "dtype");
  refuse(inputs.size() > kMask, kWhere, "where");
  refuse(attributes.initial.has_value(), kInitial, "initial");
  refuse(attributes.ddof != 0, kDdof, "ddof");
  if (!std::isfinite(attributes.ddof)) {
    fail(ErrorKind::kValue, "ddof must be finite, got ", attributes.ddof);
  }
}

// The mask's strides over `shape`.
Strides broadcast_mask(const Tensor& mask, const Shape& shape) {
  if (mask.dtype() != DType::kBool) {
    fail(ErrorKind::kType, "where must be bool, got ", mask.dtype());
  }
  return broadcast_strides(mask, shape, "where");
}

void require_elements(Inputs inputs, AxisSet reduced) {
  if (inputs.size() > kMask) {
    fail(ErrorKind::kValue, "the operation has no identity, so where needs initial");
  }
  const Shape& shape = inputs[kInput].shape();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && contains(reduced, axis)) {
      fail(ErrorKind::kValue, "the operation has no identity, and axis ", static_cast<int>(axis),
           " of shape ", shape, " is empty");
    }
  }
}

}  // namespace

OutputSpecs ReductionOp::infer(Inputs inputs, const Attributes& attributes) const {
  const Tensor& x = inputs[kInput];
  const Request asked = request(attributes);
  check_dtypes(x.dtype(), attributes);
  check_options(inputs, attributes, asked.accepts);
  const AxisSet reduced = reduced_axes(attributes.axis, x.ndim(), asked.accepts);
  if (inputs.size() > kMask) broadcast_mask(inputs[kMask], x.shape());
  if ((asked.accepts & kEmpty) == 0 && !attributes.initial) require_elements(inputs, reduced);

  OutputSpecs specs;
  for (const StatisticDeclaration* statistic : asked.statistics) {
    specs.append_result_of([&] {
      return TensorSpec{reduced_shape(x.shape(), reduced, attributes.keepdims),
                        result_dtype(*statistic, x.dtype(), attributes), x.device()};
    });
  }
  return specs;
}

void ReductionOp::run(Inputs inputs, const Attributes& attributes,
                      std::span<const Tensor> outputs) const {
  const Tensor& x = inputs[kInput];
  const Tensor* mask = inputs.size() > kMask ? &inputs[kMask] : nullptr;
  const Request asked = request(attributes);
  SmallVector<Recipe, 1> recipes;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    recipes.append_result_of([&] {
      return make_recipe(*asked.statistics[i], x.dtype(), outputs[i].dtype(), attributes);
    });
  }
  if (outputs[0].size() == 0) return;

  const Strides mask_strides = mask != nullptr ? broadcast_mask(*mask, x.shape()) : Strides();
  const std::array strides{&x.strides(), &mask_strides};
  const Plan plan = make_plan(x.shape(), reduced_axes(attributes.axis, x.ndim(), asked.accepts),
                              std::span(strides).first(inputs.size()),
                              std::ranges::any_of(recipes, finds_position, &Recipe::statistic));
  const Reduction reduction{plan, x, mask, attributes.where_inverted, recipes, outputs};
  if (x.device().is_cpu()) {
    cpu::reduce(reduction);
  } else {
    cuda::reduce(reduction);
  }
  if (asked.needs_position && min(outputs[0]).item<std::int64_t>() < 0) {
    fail(ErrorKind::kValue, "All-NaN slice encountered");
  }
}

}  // namespace ndfold
