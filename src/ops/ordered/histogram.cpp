// Edges are computed step by step as NumPy does, in its dtypes, since their last bits decide
// counts. Where those steps would overflow, they are taken on halves, in float64.

#include "cpu/select/histogram.h"

#include <array>
#include <cmath>

#include "core/fail.h"
#include "core/float_format.h"
#include "ndfold/creation.h"
#include "ndfold/elementwise.h"
#include "ndfold/order_statistics.h"
#include "ndfold/reductions.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"
#include "ops/core/weak.h"
#include "ops/groups/grouping.h"

namespace ndfold {
namespace {

using Ends = std::array<Tensor, 2>;

DType floating(DType dtype) { return is_floating(dtype) ? dtype : DType::kFloat64; }
Tensor lower_edges(const Tensor& edges) { return index(edges, {Slice{.stop = -1}}); }
Tensor upper_edges(const Tensor& edges) { return index(edges, {Slice{.start = 1}}); }
bool holds(const Tensor& condition) { return all(condition).item<bool>(); }

// Given, or else found.
Ends outer_edges(Inputs inputs) {
  const Tensor& x = inputs[0];
  const bool given = inputs.size() == 3;
  if (!given && x.size() == 0) return {Tensor::weak(0), Tensor::weak(1)};
  Ends ends = given ? Ends{inputs[1], inputs[2]} : Ends{min(x), max(x)};
  const auto first = ends[0].item<double>();
  const auto last = ends[1].item<double>();
  if (first > last) fail(ErrorKind::kValue, "the range [", first, ", ", last, "] is reversed");
  if (!std::isfinite(first) || !std::isfinite(last)) {
    fail(ErrorKind::kValue, given ? "the supplied" : "the detected", " range [", first, ", ", last,
         "] is not finite");
  }
  if (first != last || holds(ends[0] != ends[1])) return ends;
  const auto moved = [](const Tensor& end, double by) {
    return end.weak_kind() ? Tensor::weak(end.item<double>() + by) : end + by;
  };
  return {moved(ends[0], -0.5), moved(ends[1], 0.5)};
}

Tensor halved(const Tensor& x) { return astype(x, DType::kFloat64) * 0.5; }

// The lower edges of equal bins.
Tensor equal_steps(const Tensor& first, const Tensor& last, std::int64_t bins) {
  const Tensor numbers = astype(arange(0, bins), first.dtype());
  const Tensor step = (last - first) / bins;
  return (holds(step == 0) ? numbers / bins * (last - first) : numbers * step) + first;
}

void fill_edges(const Ends& ends, const Tensor& edges) {
  const std::int64_t bins = edges.size() - 1;
  const DType dtype = floating(result_type(ends));
  const Tensor first = astype(ends[0], dtype);
  const Tensor last = astype(ends[1], dtype);
  const Tensor lower = equal_steps(first, last, bins);
  assign(lower_edges(edges),
         holds(isfinite(lower)) ? lower : equal_steps(halved(first), halved(last), bins) * 2);
  assign(index(edges, {bins}), last);
  if (!holds(lower_edges(edges) < upper_edges(edges))) {
    fail(ErrorKind::kValue, "too many bins for the range: ", edges.dtype(), " cannot cut [",
         first.item<double>(), ", ", last.item<double>(), "] into ", bins, " of finite size");
  }
}

Tensor density_of(const Tensor& counts, const Tensor& edges) {
  // uint64 holds the distance between any two integers.
  const Tensor ends = is_integer(edges.dtype()) ? astype(edges, DType::kUInt64) : edges;
  const Tensor widths = astype(upper_edges(ends) - lower_edges(ends), DType::kFloat64);
  const Tensor total = sum(counts);
  Tensor density = counts / widths / total;
  if (!holds(isfinite(widths) & isfinite(density))) {
    const Tensor shares = counts / total;
    const Tensor half_widths = halved(upper_edges(edges)) - halved(lower_edges(edges));
    density = where(isinf(widths), 0.5 * shares / half_widths,
                    where(isinf(density), shares / widths, density));
  }
  return where(isnan(density), kNan, density);
}

// NumPy's, unless an end of the range is a number that it cannot hold.
DType dtype_of_edges(Inputs inputs) {
  const DType usual = floating(result_type(inputs));
  for (const Tensor& end : inputs.subspan(1)) {
    if (end.weak_kind() && std::isinf(end.at().cast(usual).as<double>())) return DType::kFloat64;
  }
  return usual;
}

// Each bin is a group of the weights.
void weigh_bins(const Tensor& x, const Tensor& weights, const cpu::BinEdges& bins,
                const Tensor& out) {
  require_cpu(weights);
  const Tensor values = reshape(x, {x.size()});
  const Tensor flat = reshape(weights, {x.size()});
  const cpu::Labeller labeller = cpu::label_by_bins(x.dtype(), bins);
  cpu::Groups groups = plan_groups({{flat}, AxisSet{1}}, values, out.size());
  groups.labeller = &labeller;
  const Recipe recipe = make_recipe(find_statistic("sum"), flat.dtype(), out.dtype(), {});
  scatter_recipes(groups, {&recipe, 1}, {&out, 1}, Skip::kNothing);
}

Inputs without_weights(Inputs inputs, const Attributes& attributes) {
  const std::size_t others = inputs.size() - (attributes.has_weights ? 1 : 0);
  if (others < 1 || others > 3) fail(ErrorKind::kType, "takes 1 to 3 tensors, and any weights");
  return inputs.first(others);
}

// Of {x}, {x, edges} or {x, first, last}, and then the weights if it `has_weights`. It gives the
// counts and the edges.
class HistogramOp final : public KernelOp {
 public:
  constexpr HistogramOp() : KernelOp("histogram", {1, 4}) {}

  OutputSpecs infer(Inputs all_inputs, const Attributes& attributes) const override {
    const Inputs inputs = without_weights(all_inputs, attributes);
    for (const Tensor& input : inputs) {
      if (is_complex(input.dtype())) fail(ErrorKind::kType, "complex numbers have no order");
    }
    const TensorSpec edges = edges_spec(inputs, attributes.bins);
    DType dtype = DType::kInt64;
    if (attributes.has_weights) {
      const Tensor& weights = all_inputs.back();
      if (weights.shape() != inputs[0].shape()) {
        fail(ErrorKind::kValue, "weights have shape ", weights.shape(), ", but the values have ",
             inputs[0].shape());
      }
      if (is_complex(weights.dtype()))
        fail(ErrorKind::kType, "weights must be real, got ", weights.dtype());
      if (weights.dtype() != DType::kBool) dtype = weights.dtype();
    }
    if (attributes.density) dtype = DType::kFloat64;
    return {checked_spec({edges.shape[0] - 1}, dtype, edges.device), edges};
  }

 private:
  static TensorSpec edges_spec(Inputs inputs, std::int64_t bins) {
    if (inputs.size() == 2) {
      if (inputs[1].ndim() != 1 || inputs[1].size() == 0) {
        fail(ErrorKind::kValue, "edges must be a vector of one or more, got shape ",
             inputs[1].shape());
      }
      return inputs[1].spec();
    }
    for (const Tensor& end : inputs.subspan(1)) {
      if (end.ndim() != 0) fail(ErrorKind::kValue, "range must be two numbers");
    }
    if (bins < 1) fail(ErrorKind::kValue, "bins must be positive, got ", bins);
    checked_spec({bins}, DType::kInt64, {});  // So that one more does not overflow.
    return checked_spec({bins + 1}, dtype_of_edges(inputs), inputs[0].device());
  }

  void run(Inputs all_inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const override {
    const Inputs inputs = without_weights(all_inputs, attributes);
    const Tensor& x = inputs[0];
    const Tensor& edges = outputs[1];
    require_cpu(x);
    std::array<Scalar, 2> limits{-kInfinity, kInfinity};
    if (inputs.size() == 2) {
      assign(edges, inputs[1]);
      if (!holds(lower_edges(edges) <= upper_edges(edges))) {
        fail(ErrorKind::kValue, "edges must increase monotonically");
      }
    } else {
      const Ends ends = outer_edges(inputs);
      fill_edges(ends, edges);
      for (std::size_t i = 0; i < ends.size(); ++i) {
        const Scalar end = ends[i].at();
        if (is_integer(end.dtype()) && fits(Tensor::weak(end), x.dtype())) limits[i] = end;
      }
    }

    const bool compares_integers =
        is_integer(x.dtype()) && itemsize(x.dtype()) == 8 && can_cast(edges.dtype(), x.dtype());
    if (outputs[0].size() == 0) return;
    const cpu::BinEdges bins{astype(edges, compares_integers ? x.dtype() : DType::kFloat64),
                             limits[0], limits[1]};
    const DType counted = attributes.has_weights ? DType::kFloat64 : DType::kInt64;
    const Tensor counts = attributes.density ? empty(outputs[0].shape(), {counted}) : outputs[0];
    if (attributes.has_weights) {
      weigh_bins(x, all_inputs.back(), bins, counts);
    } else {
      cpu::count_in_bins(x, bins, counts);
    }
    if (attributes.density) assign(outputs[0], density_of(counts, edges));
  }
};

constexpr HistogramOp kHistogram;

}  // namespace

void list_histogram(std::vector<const Op*>& ops) { ops.push_back(&kHistogram); }

Histogram histogram(const Tensor& x, const HistogramOptions& options) {
  SmallVector<Tensor, 3> inputs{x};
  if (options.edges) {
    inputs.push_back(*options.edges);
  } else if (options.range) {
    inputs.push_back(options.range->first);
    inputs.push_back(options.range->second);
  }
  if (options.weights) inputs.push_back(*options.weights);
  const Outputs outputs = apply(kHistogram, inputs,
                                {.bins = options.bins,
                                 .density = options.density,
                                 .has_weights = options.weights.has_value()});
  return {outputs[0], outputs[1]};
}

}  // namespace ndfold
