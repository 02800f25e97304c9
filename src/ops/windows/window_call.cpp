#include "ops/windows/window_call.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/fail.h"
#include "ndfold/elementwise.h"
#include "ops/core/dimensions.h"

namespace ndfold {
namespace {

constexpr auto kWindowStatistics = std::to_array<WindowStatistic>({
    {"sum", statistics::kSum},
    {"mean", statistics::kMean},
    {"var", statistics::kVariance},
    {"std", statistics::kDeviation},
    {"min", statistics::kMin},
    {"max", statistics::kMax},
    {"count", statistics::kCount},
    {"median", statistics::kMin, WindowStatistic::kMedian},
    {"quantile", statistics::kMin, WindowStatistic::kQuantile},
});

const WindowStatistic& window_statistic(std::string_view name) {
  for (const WindowStatistic& statistic : kWindowStatistics) {
    if (statistic.name == name) return statistic;
  }
  fail(ErrorKind::kValue, "unknown statistic '", name,
       "'; expected sum, mean, var, std, min, max, count, median or quantile");
}

void check_times(const WindowCall& call) {
  if (call.times.shape() != Shape{call.length}) {
    fail(ErrorKind::kValue, "times must be a vector of the axis's length ", call.length,
         ", got shape ", call.times.shape());
  }
  if (call.times.dtype() == DType::kBool) fail(ErrorKind::kType, "times cannot be bool");
  if (call.attributes.center) fail(ErrorKind::kValue, "center is not supported with times");
  const auto span = call.window.as<double>();
  if (!(span > 0)) fail(ErrorKind::kValue, "window must be a positive span of time, got ", span);
}

void check_count(const WindowCall& call) {
  const auto size = call.window.as<double>();
  if (!(size >= 1)) fail(ErrorKind::kValue, "window must be at least 1, got ", size);
  if (size != std::floor(size) || std::isinf(size)) {
    fail(ErrorKind::kValue, "window must be a whole number unless there are times, got ", size);
  }
}

}  // namespace

WindowCall::WindowCall(Inputs inputs, const Attributes& attributes)
    : attributes(attributes),
      axis(resolve_axis(single_axis(attributes.axis), inputs[0].ndim())),
      length(inputs[0].shape()[axis]) {
  for (const Tensor& input : inputs) {
    if (is_complex(input.dtype())) fail(ErrorKind::kType, "unsupported dtype ", input.dtype());
  }
  if (attributes.statistics.empty()) fail(ErrorKind::kValue, "no statistic was asked for");
  bool takes_q = false;
  for (const std::string& name : attributes.statistics) {
    statistics.push_back(&window_statistic(name));
    takes_q |= statistics.back()->order == WindowStatistic::kQuantile;
  }
  const std::size_t before_q = attributes.has_times ? 2 : 1;
  if (inputs.size() < before_q) fail(ErrorKind::kValue, "the times are missing");
  if (inputs.size() != before_q + (takes_q ? 1 : 0)) {
    fail(ErrorKind::kValue, takes_q ? "'quantile' needs q" : "q is only for 'quantile'");
  }
  if (attributes.has_times) times = inputs[1];
  if (takes_q) q = inputs.back();
  if (!takes_q && attributes.method != QuantileMethod::kLinear) {
    fail(ErrorKind::kValue, "method is only for 'quantile'");
  }
  if (!std::isfinite(attributes.ddof)) {
    fail(ErrorKind::kValue, "ddof must be finite, got ", attributes.ddof);
  }
  if (attributes.round_to && !is_floating(*attributes.round_to)) {
    fail(ErrorKind::kType, "round_to must be floating, got ", *attributes.round_to);
  }

  if (!attributes.window || is_complex(attributes.window->dtype())) {
    fail(ErrorKind::kType, "window must be a real number");
  }
  window = *attributes.window;
  if (attributes.has_times) {
    check_times(*this);
  } else {
    check_count(*this);
    // No series is longer, and this keeps the cast from wrapping.
    if (window.as<double>() >= 0x1p63) window = INT64_MAX;
  }
  const std::int64_t most = attributes.has_times ? INT64_MAX : window.as<std::int64_t>();
  min_count = attributes.min_count.value_or(attributes.has_times ? 1 : most);
  if (min_count < 0) fail(ErrorKind::kValue, "min_count cannot be negative, got ", min_count);
  if (min_count > most) {
    fail(ErrorKind::kValue, "min_count of ", min_count, " is more than the window of ", most);
  }
}

cpu::WindowExtents WindowCall::extents() const {
  if (times.defined()) {
    const DType own = times.dtype();
    const DType wide = is_floating(own)        ? DType::kFloat64
                       : own == DType::kUInt64 ? own
                                               : DType::kInt64;
    const bool is_ready = own == wide && !times.byte_swapped();
    return {is_ready ? times : astype(times, wide), window, attributes.reverse};
  }
  const std::int64_t others = window.as<std::int64_t>() - 1;
  std::int64_t after = attributes.center ? others / 2 : 0;
  if (attributes.reverse) after = others - after;
  return {length, others - after, after};
}

}  // namespace ndfold
