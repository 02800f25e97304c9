#include "ops/windows/rolling_gradient.h"

#include <algorithm>
#include <string>

#include "core/fail.h"
#include "core/float_format.h"
#include "cpu/windows/extreme_links.h"
#include "ndfold/elementwise.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/derivatives/tools.h"
#include "ops/windows/window_call.h"

namespace ndfold {
namespace {

// Of {x}, the times if it has them, and then values of the shape of x. With the attributes of a
// rolling minimum or maximum, it deals each window's value out to the window's extremes. Its
// transpose collects theirs. Each is linear in the values, and the other's derivative.
class RollingLinksOp final : public KernelOp {
 public:
  constexpr RollingLinksOp(std::string_view name, std::string_view other, bool transposed)
      : KernelOp(name, {2, 3}), other_(other), transposed_(transposed) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    const WindowCall windows(inputs.first(inputs.size() - 1), attributes);
    if (!windows.statistics[0]->row.finds_extreme() || attributes.reverse) {
      fail(ErrorKind::kValue, "expected the windows of a minimum or a maximum");
    }
    if (inputs.back().shape() != inputs[0].shape()) {
      fail(ErrorKind::kValue, "expected values of shape ", inputs[0].shape());
    }
    return {checked_spec(inputs[0].shape(), DType::kFloat64, inputs[0].device())};
  }

  Tensor differentiate(const Backward& call) const override {
    if (call.input + 1 != call.inputs.size()) return {};
    std::vector<Tensor> inputs(call.inputs.begin(), call.inputs.end());
    inputs.back() = call.gradient();
    return apply(find_op(other_), inputs, call.attributes)[0];
  }

 private:
  void run(Inputs inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const override {
    for (const Tensor& input : inputs) require_cpu(input);
    if (outputs[0].size() == 0) return;
    const WindowCall windows(inputs.first(inputs.size() - 1), attributes);
    cpu::sum_over_links({astype(inputs[0], DType::kFloat64), windows.axis, windows.extents(), 0},
                        {windows.statistics[0]->row.merge == Merge::kLeast,
                         attributes.ties.value_or(Ties::kShared)},
                        transposed_, astype(inputs.back(), DType::kFloat64), outputs[0]);
  }

  std::string_view other_;
  bool transposed_;
};

constexpr RollingLinksOp kRollingDeal("rolling_deal", "rolling_collect", false);
constexpr RollingLinksOp kRollingCollect("rolling_collect", "rolling_deal", true);

// The gradients of one call's statistics. See Note [Derivatives].
class RollingBackward {
 public:
  explicit RollingBackward(const Backward& call)
      : call_(call),
        windows_(call.inputs, call.attributes),
        x_(call.inputs[0]),
        count_(apply_to(x_, "count")),
        has_result_(count_ >= std::max<std::int64_t>(windows_.min_count, 1)) {}

  Tensor of(const WindowStatistic& statistic, const Tensor& cotangent) const {
    const Tensor gradient = widened(cotangent);
    if (statistic.row.finds_extreme()) {
      return apply_to(x_, statistic.name, kRollingDeal, where(has_result_, gradient, 0));
    }
    if (statistic.row.reducer == Reducer::kVariance) {
      return of_spread(gradient, statistic.row.takes_root);
    }
    const bool is_mean = statistic.row.finish == Finish::kMean;
    return spread_back(where(has_result_, is_mean ? gradient / maximum(count_, 1) : gradient, 0));
  }

 private:
  // An op on the same windows, with any number of values.
  Tensor apply_to(const Tensor& x, std::string_view statistic, const Op& op = find_op("rolling"),
                  const Tensor& values = {}, bool mirrored = false) const {
    Attributes attributes = call_.attributes;
    attributes.statistics = {std::string(statistic)};
    attributes.round_to = DType::kFloat64;
    attributes.method = QuantileMethod::kLinear;
    attributes.min_count = 0;
    attributes.reverse = attributes.reverse != mirrored;
    std::vector<Tensor> inputs{x};
    if (windows_.times.defined()) inputs.push_back(windows_.times);
    if (values.defined()) inputs.push_back(values);
    return apply(op, inputs, attributes)[0];
  }

  // For each element, the sum of `terms` over the windows that hold it. That must not skip NaN.
  Tensor spread_back(const Tensor& terms) const {
    const auto mirrored = [&](const Tensor& x, std::string_view statistic) {
      return apply_to(x, statistic, find_op("rolling"), {}, /*mirrored=*/true);
    };
    return where(mirrored(isnan(terms), "max") > 0, kNan, mirrored(terms, "sum"));
  }

  // The input, less an offset in each series whose values lie within a factor of two of each other,
  // and so subtract exactly.
  Tensor without_offset() const {
    Tensor x = widened(x_);
    if (x.size() == 0) return x;
    const auto extreme = [&](std::string_view op) {
      return apply(find_op(op), std::span(&x, 1), {.axis = windows_.axis, .keepdims = true})[0];
    };
    const Tensor lowest = extreme("nanmin");
    const Tensor highest = extreme("nanmax");
    return x - where(highest - lowest < maximum(lowest, -highest), lowest, 0);
  }

  // Each window gives an element `slope` times its distance from the window's mean.
  Tensor of_spread(const Tensor& gradient, bool is_root) const {
    const Tensor freedom = count_ - call_.attributes.ddof;
    const Tensor counts = has_result_ & (freedom > 0);
    const Tensor x = without_offset();
    const Tensor mean = where(counts, apply_to(x, "mean"), 0);
    Tensor slope = where(counts, gradient, 0) / where(counts, freedom, 1);
    slope = is_root ? divide_by_norm(slope, where(counts, apply_to(x_, "std"), 1),
                                     *call_.attributes.at_zero)
                    : slope * where(isfinite(mean), 2.0, kNan);
    return where(isnan(x), 0, x) * spread_back(slope) - spread_back(slope * mean);
  }

  const Backward& call_;
  WindowCall windows_;
  const Tensor& x_;
  Tensor count_;
  Tensor has_result_;
};

}  // namespace

Tensor rolling_gradient(const Backward& call) {
  const WindowCall windows(call.inputs, call.attributes);
  for (std::size_t i = 0; i < windows.statistics.size(); ++i) {
    if (call.cotangents[i].defined() && windows.statistics[i]->order != WindowStatistic::kNoOrder) {
      fail(ErrorKind::kType, "a rolling ", windows.statistics[i]->name, " has no derivative");
    }
  }
  if (call.input != 0) return {};
  const RollingBackward backward(call);
  Tensor total;
  for (std::size_t i = 0; i < windows.statistics.size(); ++i) {
    if (!call.cotangents[i].defined() || !is_floating(call.outputs[i].dtype())) continue;
    const Tensor part = backward.of(*windows.statistics[i], call.cotangents[i]);
    total = total.defined() ? total + part : part;
  }
  return total.defined() ? where(isnan(call.inputs[0]), 0, total) : total;
}

void list_rolling_adjoints(std::vector<const Op*>& ops) {
  ops.insert(ops.end(), {&kRollingDeal, &kRollingCollect});
}

}  // namespace ndfold
