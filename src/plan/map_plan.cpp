#include "plan/map_plan.h"

#include <algorithm>
#include <cstdlib>

namespace ndfold {
namespace {

// A tile with fewer elements costs more to set up than to compute.
constexpr std::int64_t kWorthATile = 256;

bool continues(const MapDim& inner, std::span<const Strides> operands, std::int64_t axis) {
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (inner.strides[i] * inner.extent != operands[i][axis]) return false;
  }
  return true;
}

// Where `operand` moves least, but does move.
std::size_t fastest_dim(const MapPlan& plan, std::size_t operand) {
  const auto pace = [&](const MapDim& dim) {
    return static_cast<std::uint64_t>(std::abs(dim.strides[operand])) - 1;
  };
  return std::ranges::min_element(plan.dims, {}, pace) - plan.dims.begin();
}

void choose_rows(MapPlan& plan) {
  const MapDim& columns = plan.dims[0];
  for (std::size_t operand = 0; operand < columns.strides.size(); ++operand) {
    const std::size_t fastest = fastest_dim(plan, operand);
    if (columns.strides[operand] != 0 && fastest != 0) {
      plan.rows = fastest;
      plan.transposes = true;
      break;
    }
  }
  for (std::size_t dim = 1; dim < plan.dims.size(); ++dim) {
    const std::int64_t rows = plan.dims[plan.rows].extent;
    if (columns.extent * rows < kWorthATile && plan.dims[dim].extent > rows) plan.rows = dim;
  }
}

}  // namespace

MapPlan make_map_plan(const Shape& shape, std::span<const Strides> operands) {
  Dims axes;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1) axes.push_back(static_cast<std::int64_t>(axis));
  }
  std::ranges::sort(axes, {}, [&](std::int64_t axis) { return std::abs(operands.back()[axis]); });

  MapPlan plan;
  for (const std::int64_t axis : axes) {
    if (!plan.dims.empty() && continues(plan.dims.back(), operands, axis)) {
      plan.dims.back().extent *= shape[axis];
      continue;
    }
    MapDim& dim = plan.dims.append_result_of([&] { return MapDim{shape[axis], {}}; });
    for (const Strides& strides : operands) dim.strides.push_back(strides[axis]);
  }
  if (plan.dims.size() > 1) choose_rows(plan);
  while (plan.dims.size() < 2) {
    plan.dims.append_result_of([&] {
      return MapDim{1, decltype(MapDim::strides)::filled(operands.size(), 0)};
    });
  }
  return plan;
}

}  // namespace ndfold
