#pragma once

// The names of the statistics, and what a caller may ask of each. The ops, `describe`, streams,
// Dask, masked arrays and the command line all read this table.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "ndfold/op.h"
#include "ops/derivatives/statistics.h"
#include "statistics/recipe.h"

namespace ndfold {

// How a statistic's dtype follows from its input's.
enum class ResultRule : std::uint8_t {
  kSum,      // Floats keep theirs; integers widen to 64 bits.
  kMean,     // Floats keep theirs; integers give float64, unless `dtype` says otherwise.
  kReal,     // Like kMean, but `dtype` must be inexact, and the result is real.
  kSquares,  // Like kSum, but real.
  kSame,
  kInt64,
  kBool,
};

// What a statistic's op accepts.
enum Accepts : unsigned {
  kDType = 1,
  kWhere = 2,
  kInitial = 4,
  kDdof = 8,
  kEmpty = 16,         // No elements, without `initial`.
  kAxisOfScalar = 32,  // Axis 0 or -1 of a 0-d tensor, as NumPy's ufunc reductions do.
  kGivenMean = 64,
  kBias = 128,  // And `fisher`.
};

// Where a name can be asked for.
enum Offered : unsigned { kAsOp = 1, kInDescribe = 2, kInStreams = 4, kInGroups = 8 };

struct StatisticDeclaration {
  std::string_view name;
  Statistic statistic;
  Skip skip;
  ResultRule result;
  unsigned accepts;
  unsigned offered;
  StatisticDerivative derivative = nullptr;  // Null if the result moves only in steps.
  std::optional<double> order = {};          // That for which `vector_norm` gives it.

  bool is_count() const { return result == ResultRule::kInt64 && !statistic.finds_position(); }
  bool is_quantile() const { return statistic == statistics::kQuantile; }
  bool takes_q() const { return is_quantile() && name.ends_with("quantile"); }
  bool needs_labels() const { return is_quantile() || statistic.finds_end(); }
  // Whether `round_to` applies.
  bool rounds() const {
    return result != ResultRule::kSame && result != ResultRule::kInt64 &&
           result != ResultRule::kBool;
  }
};

inline constexpr unsigned kByName = kInDescribe | kInStreams | kInGroups;
inline constexpr unsigned kBeyondDescribe = kInStreams | kInGroups;
inline constexpr unsigned kEverywhere = kAsOp | kByName;

inline constexpr unsigned kLikeSum = kDType | kWhere | kInitial | kEmpty | kAxisOfScalar;
inline constexpr unsigned kLikeMean = kDType | kWhere | kEmpty;
inline constexpr unsigned kLikeVar = kLikeMean | kDdof | kGivenMean;
inline constexpr unsigned kLikeMax = kWhere | kInitial | kAxisOfScalar;
inline constexpr unsigned kLikeAny = kWhere | kEmpty | kAxisOfScalar;

// clang-format off
inline constexpr auto kDeclarations = std::to_array<StatisticDeclaration>({
    {"sum",             statistics::kSum,               Skip::kNothing, ResultRule::kSum,     kLikeSum,                  kEverywhere,     sum_gradient},
    {"nansum",          statistics::kSum,               Skip::kNan,     ResultRule::kSum,     kLikeSum,                  kEverywhere,     sum_gradient},
    {"mean",            statistics::kMean,              Skip::kNothing, ResultRule::kMean,    kLikeMean,                 kEverywhere,     mean_gradient},
    {"nanmean",         statistics::kMean,              Skip::kNan,     ResultRule::kMean,    kLikeMean | kAxisOfScalar, kEverywhere,     mean_gradient},
    {"var",             statistics::kVariance,          Skip::kNothing, ResultRule::kReal,    kLikeVar,                  kEverywhere,     var_gradient},
    {"nanvar",          statistics::kVariance,          Skip::kNan,     ResultRule::kReal,    kLikeVar | kAxisOfScalar,  kEverywhere,     var_gradient},
    {"std",             statistics::kDeviation,         Skip::kNothing, ResultRule::kReal,    kLikeVar,                  kEverywhere,     std_gradient},
    {"nanstd",          statistics::kDeviation,         Skip::kNan,     ResultRule::kReal,    kLikeVar | kAxisOfScalar,  kEverywhere,     std_gradient},
    {"sum_of_squares",  statistics::kSumOfSquares,      Skip::kNothing, ResultRule::kSquares, kLikeMean,                 kEverywhere,     sum_of_squares_gradient},
    {"min",             statistics::kMin,               Skip::kNothing, ResultRule::kSame,    kLikeMax,                  kEverywhere,     extreme_gradient},
    {"nanmin",          statistics::kMin,               Skip::kNan,     ResultRule::kSame,    kLikeMax,                  kEverywhere,     extreme_gradient},
    {"max",             statistics::kMax,               Skip::kNothing, ResultRule::kSame,    kLikeMax,                  kEverywhere,     extreme_gradient},
    {"nanmax",          statistics::kMax,               Skip::kNan,     ResultRule::kSame,    kLikeMax,                  kEverywhere,     extreme_gradient},
    {"argmin",          statistics::kArgMin,            Skip::kNothing, ResultRule::kInt64,   kAxisOfScalar,             kEverywhere},
    {"nanargmin",       statistics::kArgMin,            Skip::kNan,     ResultRule::kInt64,   kAxisOfScalar,             kEverywhere},
    {"argmax",          statistics::kArgMax,            Skip::kNothing, ResultRule::kInt64,   kAxisOfScalar,             kEverywhere},
    {"nanargmax",       statistics::kArgMax,            Skip::kNan,     ResultRule::kInt64,   kAxisOfScalar,             kEverywhere},
    {"any",             statistics::kAny,               Skip::kNothing, ResultRule::kBool,    kLikeAny,                  kEverywhere},
    {"all",             statistics::kAll,               Skip::kNothing, ResultRule::kBool,    kLikeAny,                  kEverywhere},
    {"count_nonzero",   statistics::kCountNonzero,      Skip::kNothing, ResultRule::kInt64,   kLikeAny,                  kEverywhere},
    {"norm1",           statistics::kNorm1,             Skip::kNothing, ResultRule::kReal,    kLikeMean,                 kByName,         norm1_gradient, 1},
    {"norm2",           statistics::kNorm2,             Skip::kNothing, ResultRule::kReal,    kLikeMean,                 kByName,         norm2_gradient, 2},
    {"norm_inf",        statistics::kLargestMagnitude,  Skip::kNothing, ResultRule::kReal,    kLikeMean,                 kByName,         norm_inf_gradient, kInfinity},
    {"norm_neg_inf",    statistics::kLeastMagnitude,    Skip::kNothing, ResultRule::kReal,    kDType,                    kByName,         norm_neg_inf_gradient, -kInfinity},
    {"norm0",           statistics::kNorm0,             Skip::kNothing, ResultRule::kReal,    kLikeMean,                 0,               nullptr, 0},
    {"norm_p",          statistics::kPowerNorm,         Skip::kNothing, ResultRule::kReal,    kLikeMean,                 0,               norm_p_gradient},
    {"count",           statistics::kCount,             Skip::kNothing, ResultRule::kInt64,   kLikeAny,                  kByName},
    {"nan_count",       statistics::kCountNan,          Skip::kNothing, ResultRule::kInt64,   kLikeAny,                  kByName},
    {"inf_count",       statistics::kCountInf,          Skip::kNothing, ResultRule::kInt64,   kLikeAny,                  kByName},
    {"average",         statistics::kWeightedMean,      Skip::kNothing, ResultRule::kMean,    kLikeMean,                 kBeyondDescribe, average_gradient},
    {"nanaverage",      statistics::kWeightedMean,      Skip::kNan,     ResultRule::kMean,    kLikeMean,                 kBeyondDescribe, average_gradient},
    {"weighted_sum",    statistics::kWeightedSum,       Skip::kNothing, ResultRule::kMean,    kLikeMean,                 kBeyondDescribe, weighted_sum_gradient},
    {"nanweighted_sum", statistics::kWeightedSum,       Skip::kNan,     ResultRule::kMean,    kLikeMean,                 kBeyondDescribe, weighted_sum_gradient},
    {"weighted_var",    statistics::kWeightedVariance,  Skip::kNothing, ResultRule::kReal,    kLikeMean | kDdof,         kBeyondDescribe, weighted_var_gradient},
    {"nanweighted_var", statistics::kWeightedVariance,  Skip::kNan,     ResultRule::kReal,    kLikeMean | kDdof,         kBeyondDescribe, weighted_var_gradient},
    {"weighted_std",    statistics::kWeightedDeviation, Skip::kNothing, ResultRule::kReal,    kLikeMean | kDdof,         kBeyondDescribe, weighted_std_gradient},
    {"nanweighted_std", statistics::kWeightedDeviation, Skip::kNan,     ResultRule::kReal,    kLikeMean | kDdof,         kBeyondDescribe, weighted_std_gradient},
    {"skew",            statistics::kSkewness,          Skip::kNothing, ResultRule::kReal,    kLikeMean | kBias,         kEverywhere,     skew_gradient},
    {"nanskew",         statistics::kSkewness,          Skip::kNan,     ResultRule::kReal,    kLikeMean | kBias,         kEverywhere,     skew_gradient},
    {"kurtosis",        statistics::kKurtosis,          Skip::kNothing, ResultRule::kReal,    kLikeMean | kBias,         kEverywhere,     kurtosis_gradient},
    {"nankurtosis",     statistics::kKurtosis,          Skip::kNan,     ResultRule::kReal,    kLikeMean | kBias,         kEverywhere,     kurtosis_gradient},
    {"first",           statistics::kFirst,             Skip::kNothing, ResultRule::kSame,    kLikeMean,                 kBeyondDescribe, first_gradient},
    {"nanfirst",        statistics::kFirst,             Skip::kNan,     ResultRule::kSame,    kLikeMean,                 kBeyondDescribe, first_gradient},
    {"last",            statistics::kLast,              Skip::kNothing, ResultRule::kSame,    kLikeMean,                 kBeyondDescribe, last_gradient},
    {"nanlast",         statistics::kLast,              Skip::kNan,     ResultRule::kSame,    kLikeMean,                 kBeyondDescribe, last_gradient},
    {"median",          statistics::kQuantile,          Skip::kNothing, ResultRule::kMean,    kLikeMean,                 kInGroups},
    {"nanmedian",       statistics::kQuantile,          Skip::kNan,     ResultRule::kMean,    kLikeMean,                 kInGroups},
    {"quantile",        statistics::kQuantile,          Skip::kNothing, ResultRule::kMean,    kLikeMean,                 kInGroups},
    {"nanquantile",     statistics::kQuantile,          Skip::kNan,     ResultRule::kMean,    kLikeMean,                 kInGroups},
});
// clang-format on

// The row called `name`, or null.
constexpr const StatisticDeclaration* declaration_named(std::string_view name) {
  const auto* found = std::ranges::find(kDeclarations, name, &StatisticDeclaration::name);
  return found != kDeclarations.end() ? found : nullptr;
}

// The same, but it refuses a name that is not offered there.
const StatisticDeclaration& find_statistic(std::string_view name, Offered where = kInDescribe);

// `usual`, or its counterpart in `attributes.round_to`.
DType rounded_dtype(DType usual, const Attributes& attributes);

DType result_dtype(const StatisticDeclaration& declaration, DType input,
                   const Attributes& attributes);

// `result` is what result_dtype gave.
Recipe make_recipe(const StatisticDeclaration& declaration, DType input, DType result,
                   const Attributes& attributes);

// The same for a statistic that takes `weights`, with its result's dtype.
Recipe make_weighted_recipe(const StatisticDeclaration& declaration, DType input, DType weights,
                            const Attributes& attributes);

// Refuses a `ddof` or a `round_to` that no statistic can take.
void check_rounding_options(const Attributes& attributes);

// The rows with these names, of which there must be some, and none twice.
using Declarations = SmallVector<const StatisticDeclaration*, 1>;
Declarations find_statistics(const std::vector<std::string>& names, Offered where);

// A variance's or deviation's recipe, changed to a variance of pairs, or to the root of that.
Recipe spread_of_pairs(Recipe recipe, const Statistic& variance, DType second);

}  // namespace ndfold
