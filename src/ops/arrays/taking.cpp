// Copies that pick or repeat one tensor's elements: `take_along_axis`, `take` and `tile`.

#include "ops/derivatives/taking.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "cpu/map/take.h"
#include "ndfold/elementwise.h"
#include "ndfold/joining.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"
#include "ops/core/view_op.h"

namespace ndfold {
namespace {

// In the one form that the kernel reads.
Tensor as_positions(const Tensor& indices) {
  const DType wide = indices.dtype() == DType::kUInt64 ? DType::kUInt64 : DType::kInt64;
  return indices.dtype() == wide && !indices.byte_swapped() ? indices : astype(indices, wide);
}

Shape shape_with(Shape shape, int axis, std::int64_t extent) {
  shape[axis] = extent;
  return shape;
}

// Refuses bad indices where there is nothing to copy, by taking from one repeated byte.
void check_positions(const Tensor& positions, cpu::TakenAxis axis) {
  if (positions.size() == 0) return;
  if (axis.extent == 0) fail(ErrorKind::kIndex, "axis ", axis.number, " has nothing to take");
  axis.stride = 0;
  cpu::take(broadcast_to(Tensor::weak(false), positions.shape()), positions, axis,
            Tensor::empty(positions.shape(), DType::kBool));
}

class TakeAlongAxis final : public Op {
 public:
  constexpr TakeAlongAxis() : Op("take_along_axis", {2}, take_along_axis_gradient) {}

  bool picks_elements() const override { return true; }

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    const Tensor& x = inputs[0];
    const Tensor& indices = inputs[1];
    const bool is_flat = attributes.axis.is_all();
    const Shape from = is_flat ? Shape{x.size()} : x.shape();
    const int axis = is_flat ? 0 : resolve_axis(single_axis(attributes.axis), x.ndim());
    if (!is_integer(indices.dtype())) {
      fail(ErrorKind::kIndex, "indices must be integers, not ", indices.dtype());
    }
    if (indices.shape().size() != from.size()) {
      fail(ErrorKind::kValue, "indices of shape ", indices.shape(),
           " need as many dimensions as shape ", from);
    }
    Shape shape = indices.shape();
    for (int other = 0; other < indices.ndim(); ++other) {
      if (other == axis || from[other] == 1 || from[other] == shape[other]) continue;
      if (std::exchange(shape[other], from[other]) != 1) {
        fail(ErrorKind::kIndex, "indices of shape ", indices.shape(),
             " do not broadcast with shape ", from, " on axis ", other);
      }
    }
    return {checked_spec(shape, x.dtype(), x.device())};
  }

  Outputs evaluate(Inputs inputs, const Attributes& attributes) const override {
    const Shape shape = infer(inputs, attributes)[0].shape;
    for (const Tensor& input : inputs) require_cpu(input);
    const bool is_flat = attributes.axis.is_all();
    const Tensor x = is_flat ? reshape(inputs[0], {-1}) : inputs[0];
    const int axis = is_flat ? 0 : resolve_axis(single_axis(attributes.axis), x.ndim());
    const cpu::TakenAxis taken{axis, x.shape()[axis], x.strides()[axis], attributes.out_of_bounds};
    const Tensor positions = as_positions(inputs[1]);
    const Tensor result = Tensor::empty(shape, x.dtype());
    if (x.size() == 0 || result.size() == 0) {
      check_positions(positions, taken);
      return {result};
    }
    const Tensor starts = view_of(x, {shape_with(x.shape(), axis, 1), x.strides()});
    cpu::take(broadcast_to(starts, shape), broadcast_to(positions, shape), taken, result);
    if (!x.byte_swapped()) return {result};
    return {copy(
        Tensor::borrow(result.data(), x.dtype(), shape, result.strides(), {.byte_swapped = true}))};
  }
};

// Lays the indices along the axis, so that they broadcast over the others.
Outputs taken(Inputs inputs, const Attributes& attributes) {
  const bool is_flat = attributes.axis.is_all();
  const Tensor x = is_flat || inputs[0].ndim() == 0 ? reshape(inputs[0], {-1}) : inputs[0];
  const int axis = is_flat ? 0 : resolve_axis(single_axis(attributes.axis), x.ndim());
  Tensor indices = inputs[1];
  // An empty list has no integer to show, and so comes as float64.
  if (indices.dtype() == DType::kBool || indices.size() == 0) {
    indices = astype(indices, DType::kInt64);
  }
  if (!is_integer(indices.dtype())) {
    if (indices.weak_kind() == DTypeKind::kSigned) {
      fail(ErrorKind::kOverflow, "an index must fit in 64 bits");
    }
    fail(ErrorKind::kType, "indices must be integers, not ", indices.dtype());
  }
  Shape shape(x.shape().begin(), x.shape().begin() + axis);
  for (const std::int64_t extent : indices.shape()) shape.push_back(extent);
  for (int after = axis + 1; after < x.ndim(); ++after) shape.push_back(x.shape()[after]);
  const Tensor line = reshape(indices, shape_with(Shape::filled(x.ndim(), 1), axis, -1));
  return {reshape(take_along_axis(x, line, axis, attributes.out_of_bounds), shape)};
}

// Puts a broadcast axis before each one, and merges the pairs. Axes of length one are left out, to
// stay within the limit on dimensions.
Outputs tiled(Inputs inputs, const Attributes& attributes) {
  const Tensor& x = inputs[0];
  const Dims& repeats = attributes.repeats;
  Shape single;
  Shape repeated;
  Shape merged;
  const auto add_axis = [&](std::int64_t extent, std::int64_t broadcast) {
    if (broadcast == 1) return;
    single.push_back(extent);
    repeated.push_back(broadcast);
  };
  for (std::size_t back = std::max(x.shape().size(), repeats.size()); back > 0; --back) {
    const std::int64_t extent = back > x.shape().size() ? 1 : *(x.shape().end() - back);
    const std::int64_t times = back > repeats.size() ? 1 : *(repeats.end() - back);
    std::int64_t length = 0;
    if (times < 0 || __builtin_mul_overflow(extent, times, &length)) {
      fail(ErrorKind::kValue, "shape ", x.shape(), " cannot be repeated ", repeats, " times");
    }
    add_axis(1, times);
    add_axis(extent, extent);
    merged.push_back(length);
  }
  return {reshape(broadcast_to(reshape(x, single), repeated), merged, {.copy = Copy::kAlways})};
}

constexpr TakeAlongAxis kTakeAlongAxis;
constexpr CompositeOp kTake("take", {2}, taken);
constexpr CompositeOp kTile("tile", {1}, tiled);

}  // namespace

void list_taking(std::vector<const Op*>& ops) {
  ops.insert(ops.end(), {&kTakeAlongAxis, &kTake, &kTile});
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, std::optional<std::int64_t> axis,
                       OutOfBounds out_of_bounds) {
  return call(kTakeAlongAxis, {x, indices},
              {.axis = axis_or_all(axis), .out_of_bounds = out_of_bounds});
}

Tensor take(const Tensor& x, const Tensor& indices, std::optional<std::int64_t> axis,
            OutOfBounds out_of_bounds) {
  return call(kTake, {x, indices}, {.axis = axis_or_all(axis), .out_of_bounds = out_of_bounds});
}

Tensor tile(const Tensor& x, const Dims& repeats) { return call(kTile, {x}, {.repeats = repeats}); }

}  // namespace ndfold
