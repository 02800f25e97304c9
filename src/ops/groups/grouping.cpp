#include "ops/groups/grouping.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/fail.h"
#include "ndfold/reductions.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"

namespace ndfold {
namespace {

Shape with_group_axis(const Shape& shape, AxisSet reduced, std::int64_t size) {
  Shape result;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (axis == std::countr_zero(reduced)) result.push_back(size);
    if (!contains(reduced, axis)) result.push_back(shape[axis]);
  }
  return result;
}

}  // namespace

void check_group_count(std::int64_t size) {
  // Far more than any memory holds, and few enough that the bytes of their states fit int64.
  constexpr std::int64_t kMostGroups = std::int64_t{1} << 46;
  if (size < 0) fail(ErrorKind::kValue, "size must not be negative, got ", size);
  if (size > kMostGroups) fail(ErrorKind::kMemory, "size ", size, " is too large to allocate");
}

Shape grouped_shape(const Shape& shape, const Axes& axes, const Tensor& labels, std::int64_t size) {
  const auto ndim = static_cast<int>(shape.size());
  const AxisSet reduced = resolve_axes(axes, ndim);
  const Shape extents = reduced_shape(shape, ~reduced, false);
  if (extents.empty()) fail(ErrorKind::kValue, "groups need an axis to reduce");
  // An empty list has no integer to show, and so comes as float64.
  if (!is_integer(labels.dtype()) && labels.size() > 0) {
    fail(ErrorKind::kType, "labels must be integers, not ", labels.dtype());
  }
  if (labels.shape() != extents) {
    fail(ErrorKind::kValue, "labels have shape ", labels.shape(),
         ", but the reduced axes, in rising order, have extents ", extents);
  }
  Dims named;
  Shape as_named;
  for (const std::int64_t axis : axes.list()) {
    named.push_back(resolve_axis(axis, ndim));
    as_named.push_back(shape[named.back()]);
  }
  if (!std::ranges::is_sorted(named) && as_named == extents && labels.size() > 1) {
    fail(ErrorKind::kValue, "labels of shape ", extents, " fit axes ", axes.list(),
         " either way round; give those in rising order");
  }
  check_group_count(size);
  return checked_spec(with_group_axis(shape, reduced, size), DType::kInt64, {}).shape;
}

Tensor label_vector(const Tensor& labels, std::int64_t size) {
  // As int64 such a label would be negative, and left out.
  if (labels.dtype() == DType::kUInt64 && labels.size() > 0) {
    if (const auto greatest = max(labels).item<std::uint64_t>(); greatest > INT64_MAX) {
      fail(ErrorKind::kValue, "label ", greatest, " is out of range for size ", size);
    }
  }
  return reshape(labels, {labels.size()});
}

cpu::Groups plan_groups(const ReduceCall& call, const Tensor& labels, std::int64_t size) {
  const Shape& shape = call.input().shape();
  std::array<Strides, kRoles> strides;
  for (const Role role : {kInput, kMask, kSecond}) {
    const Tensor* operand = call.operands[role];
    strides[role] =
        broadcast_strides(operand != nullptr ? *operand : call.input(), shape, "an input");
  }
  const Strides of_result =
      Tensor::row_major_strides(with_group_axis(shape, call.reduced, size), DType::kBool);
  const int first = std::countr_zero(call.reduced);
  for (int axis = 0, place = 0; axis < std::ssize(shape); ++axis) {
    const bool is_kept = !contains(call.reduced, axis);
    strides[cpu::kResultPlace].push_back(is_kept ? of_result[place] : 0);
    place += is_kept || axis == first ? 1 : 0;
  }
  const std::array<const Strides*, kRoles> by_role{&strides[0], &strides[1], &strides[2],
                                                   &strides[3]};
  return {call.operands,    make_ordered_plan(shape, call.reduced, by_role, /*in_order=*/true),
          labels,           size,
          of_result[first], call.mask_inverted};
}

// Weights are left out with every NaN, since one that counts makes their statistics NaN anyway.
Recipe reading_recipe(DType input, std::optional<DType> weights, Skip skip) {
  return {.statistic = weights ? statistics::kWeightedMean : statistics::kSum,
          .skip = std::max(Skip::kNan, skip),
          .input = input,
          .second = weights.value_or(DType::kFloat64)};
}

void scatter_recipes(const cpu::Groups& groups, std::span<const Recipe> recipes,
                     std::span<const Tensor> outputs, Skip skip) {
  SumSet sums;
  std::optional<DType> input;
  std::optional<DType> weights;
  for (const Recipe& recipe : recipes) {
    if (recipe.statistic.merge != Merge::kCells) continue;
    sums.add(recipe.statistic.sums);
    input = recipe.input;
    if (recipe.statistic.takes_pairs()) weights = recipe.second;
  }
  cpu::scatter_groups({groups, reading_recipe(input.value_or(DType::kFloat64), weights, skip),
                       input ? cells::Layout::of(sums, *input, weights) : cells::Layout{}, recipes,
                       outputs});
}

}  // namespace ndfold
