// The reduction ops, and their C++ functions.

#include "ndfold/reductions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <utility>

#include "core/fail.h"
#include "ndfold/linalg.h"
#include "ops/core/registry.h"
#include "ops/reductions/reduction_op.h"

namespace ndfold {
namespace {

class SingleReduction final : public ReductionOp {
 public:
  constexpr explicit SingleReduction(const StatisticDeclaration& declaration)
      : ReductionOp(declaration.name), declaration_(declaration) {}

  std::optional<Scalar> evaluate_values(const void* values, DType dtype,
                                        std::int64_t count) const override {
    // These may be errors, which are left to `apply`.
    if (count <= 0 || !is_floating(dtype) || declaration_.statistic.finds_position()) return {};
    const Tensor x = Tensor::borrow(values, dtype, {count}, {itemsize(dtype)});
    return evaluate({&x, 1}, {})[0].at();
  }

 private:
  Request request(const Attributes& attributes) const override {
    const bool position = declaration_.statistic.finds_position();
    if (position && attributes.round_to) {
      fail(ErrorKind::kType, "a position cannot be stored as ", *attributes.round_to);
    }
    const bool skips = std::max(declaration_.skip, attributes.skip) != Skip::kNothing;
    return {{&declaration_}, declaration_.accepts, position && skips};
  }

  const StatisticDeclaration& declaration_;
};

class VectorNorm final : public ReductionOp {
 public:
  constexpr VectorNorm() : ReductionOp("vector_norm") {}

 private:
  Request request(const Attributes& attributes) const override {
    if (attributes.norm_name == NormName::kFrobenius ||
        attributes.norm_name == NormName::kNuclear) {
      fail(ErrorKind::kValue, "ord must be a number: 'fro' and 'nuc' are norms of matrices");
    }
    if (std::isnan(attributes.ord)) fail(ErrorKind::kValue, "ord must be a number, got nan");
    const auto* norm = std::ranges::find(kDeclarations, std::optional(attributes.ord),
                                         &StatisticDeclaration::order);
    if (norm == kDeclarations.end()) norm = declaration_named("norm_p");
    return {{norm}, norm->accepts};
  }
};

class MinMax final : public ReductionOp {
 public:
  constexpr MinMax() : ReductionOp("minmax") {}

 private:
  Request request(const Attributes& /*attributes*/) const override {
    return {{&find_statistic("min"), &find_statistic("max")}, kAxisOfScalar};
  }
};

class Describe final : public ReductionOp {
 public:
  constexpr Describe() : ReductionOp("describe") {}

 private:
  Request request(const Attributes& attributes) const override {
    return {find_statistics(attributes.statistics, kInDescribe), kLikeMean | kDdof | kBias};
  }
};

constexpr auto kSingleReductions = std::apply(
    [](const auto&... declarations) { return std::array{SingleReduction(declarations)...}; },
    kDeclarations);
constexpr VectorNorm kVectorNorm;
constexpr MinMax kMinMax;
constexpr Describe kDescribe;

consteval const Op& single(std::string_view name) {
  return kSingleReductions.at(declaration_named(name) - kDeclarations.data());
}

Tensor first(Outputs outputs) { return std::move(outputs[0]); }

Tensor shape_of(const Op& op, const Tensor& x, const ShapeOptions& options) {
  return first(reduce(op, x,
                      {.axis = options.axis, .keepdims = options.keepdims, .where = options.where},
                      {.bias = options.bias, .fisher = options.fisher}));
}

}  // namespace

void list_reductions(std::vector<const Op*>& ops) {
  for (std::size_t i = 0; i < kDeclarations.size(); ++i) {
    if ((kDeclarations[i].offered & kAsOp) != 0) ops.push_back(&kSingleReductions[i]);
  }
  ops.insert(ops.end(), {&kVectorNorm, &kMinMax, &kDescribe});
}

using Options = const ReduceOptions&;
Tensor sum(const Tensor& x, Options options) { return first(reduce(single("sum"), x, options)); }
Tensor nansum(const Tensor& x, Options options) {
  return first(reduce(single("nansum"), x, options));
}
Tensor mean(const Tensor& x, Options options) { return first(reduce(single("mean"), x, options)); }
Tensor nanmean(const Tensor& x, Options options) {
  return first(reduce(single("nanmean"), x, options));
}
Tensor var(const Tensor& x, Options options) { return first(reduce(single("var"), x, options)); }
Tensor nanvar(const Tensor& x, Options options) {
  return first(reduce(single("nanvar"), x, options));
}
Tensor stddev(const Tensor& x, Options options) { return first(reduce(single("std"), x, options)); }
Tensor nanstd(const Tensor& x, Options options) {
  return first(reduce(single("nanstd"), x, options));
}
Tensor min(const Tensor& x, Options options) { return first(reduce(single("min"), x, options)); }
Tensor nanmin(const Tensor& x, Options options) {
  return first(reduce(single("nanmin"), x, options));
}
Tensor max(const Tensor& x, Options options) { return first(reduce(single("max"), x, options)); }
Tensor nanmax(const Tensor& x, Options options) {
  return first(reduce(single("nanmax"), x, options));
}
Tensor argmin(const Tensor& x, Options options) {
  return first(reduce(single("argmin"), x, options));
}
Tensor argmax(const Tensor& x, Options options) {
  return first(reduce(single("argmax"), x, options));
}
Tensor any(const Tensor& x, Options options) { return first(reduce(single("any"), x, options)); }
Tensor all(const Tensor& x, Options options) { return first(reduce(single("all"), x, options)); }

Tensor nanargmin(const Tensor& x, Options options) {
  return first(reduce(single("nanargmin"), x, options));
}
Tensor nanargmax(const Tensor& x, Options options) {
  return first(reduce(single("nanargmax"), x, options));
}
Tensor count_nonzero(const Tensor& x, Options options) {
  return first(reduce(single("count_nonzero"), x, options));
}

Tensor sum_of_squares(const Tensor& x, Options options) {
  return first(reduce(single("sum_of_squares"), x, options));
}

Tensor skew(const Tensor& x, const ShapeOptions& options) {
  return shape_of(single("skew"), x, options);
}
Tensor nanskew(const Tensor& x, const ShapeOptions& options) {
  return shape_of(single("nanskew"), x, options);
}
Tensor kurtosis(const Tensor& x, const ShapeOptions& options) {
  return shape_of(single("kurtosis"), x, options);
}
Tensor nankurtosis(const Tensor& x, const ShapeOptions& options) {
  return shape_of(single("nankurtosis"), x, options);
}

std::pair<Tensor, Tensor> minmax(const Tensor& x, Options options) {
  Outputs ends = reduce(kMinMax, x, options);
  return {std::move(ends[0]), std::move(ends[1])};
}

Tensor linalg::vector_norm(const Tensor& x, double ord, Options options) {
  return first(reduce(kVectorNorm, x, options, {.ord = ord}));
}

std::vector<std::pair<std::string, Tensor>> describe(const Tensor& x,
                                                     const std::vector<std::string>& statistics,
                                                     const DescribeOptions& options) {
  Outputs outputs =
      reduce(kDescribe, x,
             {.axis = options.axis,
              .keepdims = options.keepdims,
              .dtype = options.dtype,
              .where = options.where,
              .ddof = options.ddof},
             {.round_to = options.round_to, .skip = options.skip, .statistics = statistics});
  std::vector<std::pair<std::string, Tensor>> named;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    named.emplace_back(statistics[i], std::move(outputs[i]));
  }
  return named;
}

}  // namespace ndfold
