// The reduction ops, and their C++ functions.

#include "ndfold/reductions.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "core/fail.h"
#include "ops/reduction_op.h"
#include "ops/registry.h"

namespace ndfold {
namespace {

class SingleReduction final : public ReductionOp {
 public:
  constexpr explicit SingleReduction(const StatisticDeclaration& declaration)
      : ReductionOp(declaration.name), declaration_(declaration) {}

 private:
  Request request(const Attributes& attributes) const override {
    const bool position = finds_position(declaration_.statistic);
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
    constexpr std::array kOrders{1.0, 2.0, kInfinity, -kInfinity};
    const auto* order = std::ranges::find(kOrders, attributes.ord);
    if (order == kOrders.end()) {
      fail(ErrorKind::kValue, "ord must be 1, 2, inf or -inf, got ", attributes.ord);
    }
    const StatisticDeclaration& norm = kNorms[order - kOrders.begin()];
    return {{&norm}, norm.accepts};
  }
};

class Describe final : public ReductionOp {
 public:
  constexpr Describe() : ReductionOp("describe") {}

 private:
  Request request(const Attributes& attributes) const override {
    if (attributes.statistics.empty()) fail(ErrorKind::kValue, "no statistic was asked for");
    Request asked{.statistics = {}, .accepts = kLikeVar};
    for (const std::string& statistic : attributes.statistics) {
      const StatisticDeclaration* found = &find_statistic(statistic);
      if (std::ranges::count(asked.statistics, found) != 0) {
        fail(ErrorKind::kValue, "statistic '", statistic, "' is repeated");
      }
      asked.statistics.push_back(found);
    }
    return asked;
  }
};

constexpr auto kSingleReductions = std::apply(
    [](const auto&... declarations) { return std::array{SingleReduction(declarations)...}; },
    kReductions);
constexpr VectorNorm kVectorNorm;
constexpr Describe kDescribe;

consteval const Op& single(std::string_view name) {
  return kSingleReductions.at(std::ranges::find(kReductions, name, &StatisticDeclaration::name) -
                              kReductions.begin());
}

Outputs apply_masked(const Op& op, const Tensor& x, const std::optional<Tensor>& where,
                     const Attributes& attributes, const Tensor* out) {
  if (!where) return apply(op, {&x, 1}, attributes, out);
  return apply(op, std::array{x, *where}, attributes, out);
}

Tensor reduce(const Op& op, const Tensor& x, const ReduceOptions& options, double ord = 2) {
  const Attributes attributes{.axis = options.axis,
                              .keepdims = options.keepdims,
                              .dtype = options.dtype,
                              .initial = options.initial,
                              .ddof = options.ddof,
                              .ord = ord};
  return std::move(
      apply_masked(op, x, options.where, attributes, options.out ? &*options.out : nullptr)[0]);
}

}  // namespace

void list_reductions(std::vector<const Op*>& ops) {
  for (const Op& op : kSingleReductions) ops.push_back(&op);
  ops.push_back(&kVectorNorm);
  ops.push_back(&kDescribe);
}

using Options = const ReduceOptions&;
Tensor sum(const Tensor& x, Options options) { return reduce(single("sum"), x, options); }
Tensor nansum(const Tensor& x, Options options) { return reduce(single("nansum"), x, options); }
Tensor mean(const Tensor& x, Options options) { return reduce(single("mean"), x, options); }
Tensor nanmean(const Tensor& x, Options options) { return reduce(single("nanmean"), x, options); }
Tensor var(const Tensor& x, Options options) { return reduce(single("var"), x, options); }
Tensor nanvar(const Tensor& x, Options options) { return reduce(single("nanvar"), x, options); }
Tensor stddev(const Tensor& x, Options options) { return reduce(single("std"), x, options); }
Tensor nanstd(const Tensor& x, Options options) { return reduce(single("nanstd"), x, options); }
Tensor min(const Tensor& x, Options options) { return reduce(single("min"), x, options); }
Tensor nanmin(const Tensor& x, Options options) { return reduce(single("nanmin"), x, options); }
Tensor max(const Tensor& x, Options options) { return reduce(single("max"), x, options); }
Tensor nanmax(const Tensor& x, Options options) { return reduce(single("nanmax"), x, options); }
Tensor argmin(const Tensor& x, Options options) { return reduce(single("argmin"), x, options); }
Tensor argmax(const Tensor& x, Options options) { return reduce(single("argmax"), x, options); }
Tensor any(const Tensor& x, Options options) { return reduce(single("any"), x, options); }
Tensor all(const Tensor& x, Options options) { return reduce(single("all"), x, options); }

Tensor nanargmin(const Tensor& x, Options options) {
  return reduce(single("nanargmin"), x, options);
}
Tensor nanargmax(const Tensor& x, Options options) {
  return reduce(single("nanargmax"), x, options);
}
Tensor count_nonzero(const Tensor& x, Options options) {
  return reduce(single("count_nonzero"), x, options);
}

Tensor linalg::vector_norm(const Tensor& x, double ord, Options options) {
  return reduce(kVectorNorm, x, options, ord);
}

std::vector<std::pair<std::string, Tensor>> describe(const Tensor& x,
                                                     const std::vector<std::string>& statistics,
                                                     const DescribeOptions& options) {
  const Attributes attributes{.axis = options.axis,
                              .keepdims = options.keepdims,
                              .dtype = options.dtype,
                              .round_to = options.round_to,
                              .ddof = options.ddof,
                              .skip = options.skip,
                              .statistics = statistics};
  Outputs outputs = apply_masked(kDescribe, x, options.where, attributes, nullptr);
  std::vector<std::pair<std::string, Tensor>> named;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    named.emplace_back(statistics[i], std::move(outputs[i]));
  }
  return named;
}

}  // namespace ndfold
