#include "cpu/windows/rolling.h"

#include <vector>

#include "core/fail.h"
#include "ndfold/elementwise.h"
#include "ndfold/windows.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"
#include "ops/windows/rolling_gradient.h"
#include "ops/windows/window_call.h"

namespace ndfold {
namespace {

// Of {x}, then the times if it has them, and then q if "quantile" is among the statistics. With
// `reverse`, each window is mirrored: it holds the elements in whose own windows its element lies.
class RollingOp final : public KernelOp {
 public:
  constexpr RollingOp() : KernelOp("rolling", {1, 3}, rolling_gradient) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    const WindowCall call(inputs, attributes);
    const Tensor& x = inputs[0];
    const DType own = is_floating(x.dtype()) ? x.dtype() : DType::kFloat64;
    OutputSpecs specs;
    for (const WindowStatistic* statistic : call.statistics) {
      Shape shape = statistic->order == WindowStatistic::kQuantile ? call.q.shape() : Shape();
      for (const std::int64_t extent : x.shape()) shape.push_back(extent);
      DType dtype = statistic->row.sums.empty() ? own : attributes.round_to.value_or(own);
      if (statistic->row == statistics::kCount) dtype = DType::kInt64;
      specs.push_back(checked_spec(shape, dtype, x.device()));
    }
    return specs;
  }

 private:
  void run(Inputs inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const override {
    for (const Tensor& input : inputs) require_cpu(input);
    const WindowCall call(inputs, attributes);
    const cpu::WindowExtents extents = call.extents();
    std::vector<cpu::RollingResult> results;
    std::vector<cpu::RollingQuantile> quantiles;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const WindowStatistic& statistic = *call.statistics[i];
      if (statistic.order == WindowStatistic::kNoOrder) {
        results.push_back({statistic.row, outputs[i]});
      } else if (statistic.order == WindowStatistic::kMedian) {
        quantiles.push_back({0.5, DType::kFloat64, QuantileMethod::kLinear, outputs[i], 0});
      } else {
        const DType q_dtype = is_floating(call.q.dtype()) ? call.q.dtype() : DType::kFloat64;
        const Tensor given = astype(call.q, DType::kFloat64);
        for (std::int64_t plane = 0; plane < given.size(); ++plane) {
          const double q = reinterpret_cast<const double*>(given.data())[plane];
          if (!(q >= 0 && q <= 1))
            fail(ErrorKind::kValue, "q must be in the range [0, 1], got ", q);
          quantiles.push_back({q, q_dtype, attributes.method, outputs[i], plane});
        }
      }
    }
    if (inputs[0].size() == 0) return;
    const cpu::Windows windows{inputs[0], call.axis, extents, call.min_count};
    if (!results.empty()) cpu::roll_statistics(windows, results, attributes.ddof);
    if (!quantiles.empty()) cpu::roll_quantiles(windows, quantiles);
  }
};

constexpr RollingOp kRolling;

}  // namespace

void list_rolling(std::vector<const Op*>& ops) {
  ops.push_back(&kRolling);
  list_rolling_adjoints(ops);
}

std::vector<Tensor> rolling_each(const Tensor& x, const Scalar& window,
                                 const std::vector<std::string>& statistics,
                                 const RollingOptions& options) {
  std::vector<Tensor> inputs{x};
  if (options.times) inputs.push_back(*options.times);
  if (options.q) inputs.push_back(*options.q);
  const Outputs results = apply(kRolling, inputs,
                                {.axis = options.axis,
                                 .ddof = options.ddof,
                                 .statistics = statistics,
                                 .method = options.method,
                                 .min_count = options.min_count,
                                 .window = window,
                                 .center = options.center,
                                 .has_times = options.times.has_value()});
  return {results.begin(), results.end()};
}

Tensor rolling(const Tensor& x, const Scalar& window, std::string_view statistic,
               const RollingOptions& options) {
  return rolling_each(x, window, {std::string(statistic)}, options)[0];
}

}  // namespace ndfold
