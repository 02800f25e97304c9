// Basic indexing, and the views that are written with it.

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"
#include "ops/core/view_op.h"

namespace ndfold {
namespace {

// Their descriptions alone would fill tens of gigabytes, which an empty tensor can ask for.
constexpr std::int64_t kMostSlices = std::int64_t{1} << 26;

struct Steps {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t step = 1;  // Only of two or more, so that it times a stride cannot overflow.
};

Steps resolve_slice(const Slice& slice, std::int64_t extent) {
  if (slice.step == 0) fail(ErrorKind::kValue, "slice step cannot be zero");
  const bool rises = slice.step > 0;
  const std::int64_t lowest = rises ? 0 : -1;
  const std::int64_t highest = lowest + extent;
  const auto clamped = [&](std::int64_t bound) {
    return std::clamp(bound < 0 ? bound + extent : bound, lowest, highest);
  };
  const std::int64_t start = slice.start ? clamped(*slice.start) : rises ? lowest : highest;
  const std::int64_t stop = slice.stop ? clamped(*slice.stop) : rises ? highest : lowest;
  if (rises ? start >= stop : start <= stop) return {};
  const std::int64_t count = (stop - start - (rises ? 1 : -1)) / slice.step + 1;
  return {start, count, count > 1 ? slice.step : 1};
}

template <class Part>
std::int64_t count_of(const std::vector<Index>& key) {
  return std::ranges::count_if(
      key, [](const Index& part) { return std::holds_alternative<Part>(part); });
}

// How many axes of `x` the key does not name.
std::int64_t unnamed_axes(const Tensor& x, const std::vector<Index>& key) {
  if (count_of<Ellipsis>(key) > 1) fail(ErrorKind::kIndex, "an index has at most one ellipsis");
  const std::int64_t dropped = count_of<std::int64_t>(key);
  const std::int64_t named = dropped + count_of<Slice>(key);
  if (named > x.ndim()) {
    fail(ErrorKind::kIndex, "too many indices: ", named, " for shape ", x.shape());
  }
  if (x.ndim() - dropped + count_of<NewAxis>(key) > kMaxDimensions) {
    fail(ErrorKind::kIndex, "the result would have more than ", kMaxDimensions, " dimensions");
  }
  return x.ndim() - named;
}

Layout indexed(const Tensor& x, const Attributes& attributes) {
  const std::int64_t unnamed = unnamed_axes(x, attributes.index);
  Layout layout;
  int axis = 0;
  const auto keep_axes_until = [&](std::int64_t end) {
    for (; axis < end; ++axis) layout.add_axis(x.shape()[axis], x.strides()[axis]);
  };
  for (const Index& part : attributes.index) {
    if (const auto* position = std::get_if<std::int64_t>(&part)) {
      layout.offset += resolve_position(*position, x.shape()[axis], axis) * stride_in_use(x, axis);
      ++axis;
    } else if (const auto* slice = std::get_if<Slice>(&part)) {
      const Steps steps = resolve_slice(*slice, x.shape()[axis]);
      const std::int64_t stride = stride_in_use(x, axis++);
      layout.offset += steps.first * stride;
      layout.add_axis(steps.count, steps.step * stride);
    } else if (std::holds_alternative<NewAxis>(part)) {
      layout.add_axis(1, 0);
    } else {
      keep_axes_until(axis + unnamed);
    }
  }
  keep_axes_until(x.ndim());
  return layout;
}

Outputs flipped(Inputs inputs, const Attributes& attributes) {
  const Tensor& x = inputs[0];
  const AxisSet axes = resolve_axes(attributes.axis, x.ndim());
  std::vector<Index> key(x.ndim());
  for (int axis = 0; axis < x.ndim(); ++axis) {
    key[axis] = Slice{.step = contains(axes, axis) ? -1 : 1};
  }
  return {index(x, std::move(key))};
}

Outputs unstacked(Inputs inputs, const Attributes& attributes) {
  const Tensor& x = inputs[0];
  const int axis = resolve_axis(single_axis(attributes.axis), x.ndim());
  const std::int64_t count = x.shape()[axis];
  if (count > kMostSlices) {
    fail(ErrorKind::kMemory, "there can be at most ", kMostSlices, " slices, not ", count);
  }
  std::vector<Index> key(axis + 1, Slice{});
  Outputs slices;
  for (std::int64_t position = 0; position < count; ++position) {
    key.back() = position;
    slices.push_back(index(x, key));
  }
  return slices;
}

Tensor index_gradient(const Backward& call);

constexpr ViewOp kIndex("index", indexed, index_gradient, ViewOp::kSome);
constexpr ViewAdjointOp kIndexAdjoint("index_adjoint", kIndex);
constexpr CompositeOp kFlip("flip", {1}, flipped);
constexpr CompositeOp kUnstack("unstack", {1}, unstacked);

Tensor index_gradient(const Backward& call) { return kIndexAdjoint.gradient_of_view(call); }

}  // namespace

void list_indexing(std::vector<const Op*>& ops) {
  ops.insert(ops.end(), {&kIndex, &kIndexAdjoint, &kFlip, &kUnstack});
}

Tensor index(const Tensor& x, std::vector<Index> key) {
  return call(kIndex, {x}, {.index = std::move(key)});
}

Tensor flip(const Tensor& x, const Axes& axes) { return call(kFlip, {x}, {.axis = axes}); }

Outputs unstack(const Tensor& x, std::int64_t axis) {
  return apply(kUnstack, {&x, 1}, {.axis = axis});
}

}  // namespace ndfold
