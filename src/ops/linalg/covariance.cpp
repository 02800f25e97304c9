// `cov` and `corrcoef`: NumPy's arguments and checks, and the formula that gradients go through.

#include "cpu/matmul/covariance.h"

#include <cmath>
#include <numbers>

#include "core/fail.h"
#include "ndfold/creation.h"
#include "ndfold/elementwise.h"
#include "ndfold/joining.h"
#include "ndfold/matmul.h"
#include "ndfold/reductions.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"
#include "ops/derivatives/tools.h"
#include "ops/linalg/exact_operands.h"
#include "ops/reductions/declarations.h"

namespace ndfold {
namespace {

// The inputs are the values, perhaps more variables, the frequencies and the weights.
class Observations {
 public:
  Observations(Inputs inputs, const Attributes& attributes) {
    const auto take_last = [&](bool is_given) {
      if (!is_given) return Tensor();
      if (inputs.size() == 1) fail(ErrorKind::kType, "the weights are missing");
      Tensor last = inputs.back();
      inputs = inputs.first(inputs.size() - 1);
      return last;
    };
    weights = take_last(attributes.has_weights);
    frequencies = take_last(attributes.has_frequencies);
    if (inputs.size() > 2) fail(ErrorKind::kType, "takes at most two sets of variables");
    sets_ = inputs;
    in_columns_ = !attributes.axis.is_all() && resolve_axis(single_axis(attributes.axis), 2) == 0;
    for (std::size_t i = 0; i < sets_.size(); ++i) count_set(i);
    check_vector(frequencies, "fweights");
    check_vector(weights, "aweights");
  }

  DType dtype() const { return result_type(sets_); }

  // With a row for each variable.
  Tensor values() const {
    std::vector<Tensor> rows;
    for (const Tensor& set : sets_) {
      rows.push_back(set.ndim() < 2               ? reshape(set, {1, set.size()})
                     : is_transposed(rows.size()) ? transpose(set)
                                                  : set);
    }
    return rows.size() == 1 ? rows[0] : concatenate(rows);
  }

  std::int64_t variables = 0;
  std::int64_t count = 0;
  Tensor frequencies;
  Tensor weights;

 private:
  // NumPy takes a second set of one row for one variable, whichever way the first lies.
  bool is_transposed(std::size_t i) const {
    return in_columns_ && (i == 0 || sets_[i].shape()[0] != 1 || count == 1);
  }

  void count_set(std::size_t i) {
    const Tensor& set = sets_[i];
    if (set.ndim() > 2) fail(ErrorKind::kValue, i == 0 ? "m" : "y", " has more than 2 dimensions");
    const int axis = set.ndim() == 2 && is_transposed(i) ? 0 : 1;
    const Shape shape = set.ndim() == 2 ? set.shape() : Shape{1, set.size()};
    if (i > 0 && shape[axis] != count) {
      fail(ErrorKind::kValue, "shapes ", sets_[0].shape(), " and ", set.shape(),
           " have different numbers of observations");
    }
    count = shape[axis];
    variables += shape[1 - axis];
  }

  void check_vector(const Tensor& vector, const char* name) const {
    if (!vector.defined()) return;
    if (is_complex(vector.dtype())) fail(ErrorKind::kType, name, " must be real");
    if (vector.shape() != Shape{count}) {
      fail(ErrorKind::kValue, name, " must have one entry for each of the ", count,
           " observations, but has the shape ", vector.shape());
    }
  }

  Inputs sets_;
  bool in_columns_;
};

Tensor packed_float64(const Tensor& x) {
  Tensor packed = Tensor::empty(x.shape(), DType::kFloat64);
  assign(packed, x);
  return packed;
}

Tensor checked_weights(const Tensor& vector, const char* name, bool must_be_whole) {
  if (!vector.defined()) return {};
  Tensor packed = packed_float64(vector);
  if (must_be_whole && !all(packed == floor(packed)).item<bool>()) {
    fail(ErrorKind::kType, name, " must be integer");
  }
  if (any(packed < 0).item<bool>()) fail(ErrorKind::kValue, name, " cannot be negative");
  return packed;
}

// Whether they are finite, and do not sum to zero.
bool can_weigh(const cpu::matmul::Sample& sample, bool allows_zero_total) {
  Tensor counts = Tensor::weak(true);
  for (const Tensor& vector : {sample.frequencies, sample.weights}) {
    if (!vector.defined()) continue;
    if (!all(isfinite(vector)).item<bool>()) return false;
    counts = logical_and(counts, vector);
  }
  const bool has_total = any(counts).item<bool>();
  if (!has_total && !allows_zero_total) {
    fail(ErrorKind::kZeroDivision, "the weights sum to zero, and cannot be normalized");
  }
  return has_total;
}

// Each row times a power of two, with no gradient, that takes its largest magnitude near 1.
Tensor near_one(const Tensor& x) {
  if (x.size() == 0) return x;
  const Tensor peak = max(abs(x), {.axis = -1, .keepdims = true});
  return x * pow(2.0, floor(log(clip(peak, 0x1p-1000, 0x1p1000)) * -std::numbers::log2e));
}

void find_extremes(cpu::matmul::Sample& sample, bool skips_nan) {
  std::vector<Tensor> least;
  std::vector<Tensor> most;
  const Tensor& x = sample.values;
  for (int part = 0; part < sample.parts(); ++part) {
    const Outputs found = apply(
        find_op("describe"), Outputs{part == 0 ? real(x) : imag(x)},
        {.axis = 1, .skip = skips_nan ? Skip::kNan : Skip::kNothing, .statistics = {"min", "max"}});
    least.push_back(found[0]);
    most.push_back(found[1]);
  }
  sample.least = packed_float64(stack(least));
  sample.most = packed_float64(stack(most));
  if (skips_nan && is_floating(x.dtype())) sample.has_gaps = isnan(max(x, {.axis = 1}));
}

// With `skip`, each pair of variables leaves out the observations in which either is NaN.
class CovarianceOp final : public DefinedOp {
 public:
  constexpr CovarianceOp(std::string_view name, bool is_correlation)
      : DefinedOp(name, {1, is_correlation ? 2U : 4U}), is_correlation_(is_correlation) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    const Observations observed(inputs, attributes);
    const DType usual = attributes.dtype.value_or(result_type(observed.dtype(), DType::kFloat64));
    if (!is_inexact(usual) || (is_complex(observed.dtype()) && !is_complex(usual))) {
      fail(ErrorKind::kType, "dtype must be ",
           is_complex(observed.dtype()) ? "complex" : "floating", ", got ", usual);
    }
    if (!std::isfinite(attributes.ddof)) fail(ErrorKind::kValue, "ddof must be finite");
    const bool is_weighted = attributes.has_weights || attributes.has_frequencies;
    if (is_weighted && is_correlation_) fail(ErrorKind::kType, "takes no weights");
    if (attributes.skip != Skip::kNothing &&
        (attributes.skip != Skip::kNan || is_weighted || is_complex(usual))) {
      fail(ErrorKind::kType, "only NaN can be skipped, in real values without weights");
    }
    const std::int64_t count = observed.variables;
    return {checked_spec(count == 1 ? Shape() : Shape{count, count},
                         rounded_dtype(usual, attributes), inputs[0].device())};
  }

  Outputs define(Inputs inputs, const Attributes& attributes) const override {
    if (attributes.skip != Skip::kNothing)
      fail(ErrorKind::kType, "has no derivative if NaN is skipped");
    const Observations observed(inputs, attributes);
    const Tensor values = observed.values();
    const Tensor x = widened(attributes.dtype ? astype(values, *attributes.dtype) : values);
    const Tensor equal = ones({observed.count});
    // The scale of these weights changes nothing, and nor does a variable's in a correlation.
    const Tensor shares = observed.weights.defined() ? near_one(widened(observed.weights)) : equal;
    const Tensor weights =
        observed.frequencies.defined() ? widened(observed.frequencies) * shares : shares;
    const Tensor total = sum(weights);
    const auto less_mean = [&](const Tensor& v) {
      return v - expand_dims(matmul(v, weights) / total, 1);
    };
    // The second step takes off what the first mean lost in rounding.
    const Tensor centred = less_mean(less_mean(is_correlation_ ? near_one(x) : x));
    Tensor result = matmul(centred * weights, conjugated(transpose(centred)));
    if (is_correlation_) {
      // A constant gets no gradient, and spoils none of the others'.
      const Tensor squares = real(diagonal(result));
      const Tensor deviations = sqrt(where(squares == 0, kInfinity, squares));
      result = result / deviations / expand_dims(deviations, 1);
    } else {
      result = result / maximum(total - attributes.ddof * matmul(weights, shares) / total, 0);
    }
    return {observed.variables == 1 ? reshape(result, {}) : result};
  }

 private:
  void run(Inputs inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const override {
    require_cpu(outputs[0]);
    const Observations observed(inputs, attributes);
    Tensor values = observed.values();
    const DType dtype = attributes.dtype.value_or(values.dtype());
    if (!keeps_values(values.dtype(), dtype) || kind(dtype) != kind(values.dtype()))
      values = astype(values, dtype);
    cpu::matmul::Sample sample{
        .values = values,
        .frequencies = checked_weights(observed.frequencies, "fweights", true),
        .weights = checked_weights(observed.weights, "aweights", false),
        .has_long_integers = has_long_integers(values),
        .ddof = attributes.ddof,
        .min_count = attributes.min_count.value_or(0),
        .is_correlation = is_correlation_};
    if (observed.variables == 0) return;
    if (!can_weigh(sample, attributes.allows_zero_total) ||
        observed.count < std::max<std::int64_t>(sample.min_count, 1)) {
      for (int part = 0; part < sample.parts(); ++part) {
        assign(part == 0 ? real(outputs[0]) : imag(outputs[0]), kNan);
      }
      return;
    }
    find_extremes(sample, attributes.skip == Skip::kNan);
    cpu::matmul::covariances(sample, reshape(outputs[0], {observed.variables, observed.variables}));
  }

  bool is_correlation_;
};

constexpr CovarianceOp kCov{"cov", false};
constexpr CovarianceOp kCorrcoef{"corrcoef", true};

}  // namespace

void list_covariance(std::vector<const Op*>& ops) { ops.insert(ops.end(), {&kCov, &kCorrcoef}); }

Tensor cov(const Tensor& x, const CovarianceOptions& options) {
  Outputs inputs{x};
  if (options.frequencies) inputs.push_back(*options.frequencies);
  if (options.weights) inputs.push_back(*options.weights);
  return apply(kCov, inputs,
               {.axis = options.axis,
                .dtype = options.dtype,
                .ddof = options.ddof,
                .has_weights = options.weights.has_value(),
                .has_frequencies = options.frequencies.has_value()})[0];
}

Tensor corrcoef(const Tensor& x, std::int64_t axis, std::optional<DType> dtype) {
  return call(kCorrcoef, {x}, {.axis = axis, .dtype = dtype});
}

}  // namespace ndfold
