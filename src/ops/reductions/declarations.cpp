#include "ops/reductions/declarations.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "ndfold/promotion.h"

namespace ndfold {
namespace {

// An integer that a dtype cannot hold is a mistake, which NumPy refuses too.
Scalar cast_initial(const Scalar& initial, DType dtype) {
  const Scalar cast = initial.cast(dtype);
  const bool integers =
      !is_floating(initial.dtype()) && !is_floating(dtype) && dtype != DType::kBool;
  if (integers && cast.as<double>() != initial.as<double>()) {
    const Phrase value = initial.dtype() == DType::kUInt64 ? Phrase(initial.as<std::uint64_t>())
                                                           : Phrase(initial.as<std::int64_t>());
    fail(ErrorKind::kOverflow, "initial ", value, " is out of bounds for ", dtype);
  }
  return cast;
}

// The result's dtype, widened if need be to hold a floating input's too.
DType dtype_of_initial(const Recipe& recipe) {
  if (!is_floating(recipe.input) || recipe.input == recipe.result) return recipe.result;
  const bool needs_float64 = recipe.input == DType::kFloat64 || recipe.result == DType::kFloat64;
  return needs_float64 ? DType::kFloat64 : DType::kFloat32;
}

void set_initial(Recipe& recipe, const Scalar& value) {
  recipe.has_initial = true;
  if (is_floating(recipe.result)) {
    recipe.initial_real = value.as<double>();
  } else {
    recipe.initial_integer = value.as<std::int64_t>();
  }
}

// The caller's initial value if there is one, else what a search through nothing gives.
void choose_initial(Recipe& recipe, const std::optional<Scalar>& given) {
  if (given) {
    const Scalar value = cast_initial(*given, dtype_of_initial(recipe));
    const bool skipped = recipe.statistic.reducer == Reducer::kExtreme &&
                         recipe.skip != Skip::kNothing && std::isnan(value.as<double>());
    if (!skipped) set_initial(recipe, value);
  } else if (recipe.statistic == statistics::kLargestMagnitude) {
    set_initial(recipe, 0.0);
  } else if (recipe.statistic.reducer == Reducer::kExtreme && !is_floating(recipe.result)) {
    const bool lowest = recipe.statistic.merge == Merge::kGreatest;
    const double beyond = !lowest ? kInfinity : recipe.result == DType::kBool ? 0 : -kInfinity;
    set_initial(recipe, Scalar(beyond).cast(recipe.result));
  }
}

// What a sum or a mean becomes when its result is an integer. Other statistics stay as they are.
Statistic of_integers(const Statistic& statistic, DType result) {
  if (statistic == statistics::kSum) return statistics::kWrappingSum;
  if (statistic == statistics::kSumOfSquares) return statistics::kWrappingSquares;
  if (statistic != statistics::kMean) return statistic;
  // A quotient cast to bool is true unless it is zero.
  return result == DType::kBool ? statistics::kSumOfTruths : statistics::kTruncatedMean;
}

}  // namespace

const StatisticDeclaration& find_statistic(std::string_view name, Offered where) {
  const StatisticDeclaration* found = declaration_named(name);
  if (found != nullptr && (found->offered & where) != 0) return *found;
  std::string known;
  for (const StatisticDeclaration& row : kDeclarations) {
    if ((row.offered & where) != 0) (known += known.empty() ? "" : ", ") += row.name;
  }
  fail(ErrorKind::kValue, "unknown statistic '", name, "': expected one of ", known);
}

Declarations find_statistics(const std::vector<std::string>& names, Offered where) {
  if (names.empty()) fail(ErrorKind::kValue, "no statistic was asked for");
  Declarations rows;
  for (const std::string& name : names) {
    const StatisticDeclaration* found = &find_statistic(name, where);
    if (std::ranges::count(rows, found) != 0) {
      fail(ErrorKind::kValue, "statistic '", name, "' is repeated");
    }
    rows.push_back(found);
  }
  return rows;
}

void check_rounding_options(const Attributes& attributes) {
  if (!std::isfinite(attributes.ddof)) {
    fail(ErrorKind::kValue, "ddof must be finite, got ", attributes.ddof);
  }
  if (attributes.round_to && !is_floating(*attributes.round_to)) {
    fail(ErrorKind::kType, "round_to must be floating, got ", *attributes.round_to);
  }
}

DType rounded_dtype(DType usual, const Attributes& attributes) {
  if (!attributes.round_to) return usual;
  return is_complex(usual) ? result_type(*attributes.round_to, DType::kComplex64)
                           : *attributes.round_to;
}

DType result_dtype(const StatisticDeclaration& declaration, DType input,
                   const Attributes& attributes) {
  const DType cast = attributes.dtype.value_or(input);
  const bool integer_asked = attributes.dtype && !is_inexact(cast);
  const DType inexact = is_inexact(cast) ? cast : DType::kFloat64;
  const DType widest = kind(cast) == DTypeKind::kUnsigned ? DType::kUInt64 : DType::kInt64;
  if (is_complex(cast) &&
      (declaration.result == ResultRule::kSame || declaration.statistic.finds_position())) {
    fail(ErrorKind::kType, "unsupported dtype ", cast, ": complex values have no order");
  }
  switch (declaration.result) {
    case ResultRule::kSum:
      return integer_asked ? cast : rounded_dtype(is_inexact(cast) ? cast : widest, attributes);
    case ResultRule::kSquares:
      return integer_asked
                 ? cast
                 : rounded_dtype(is_inexact(cast) ? real_dtype(cast) : widest, attributes);
    case ResultRule::kReal:
      if (integer_asked) fail(ErrorKind::kType, "dtype must be floating, got ", cast);
      return rounded_dtype(real_dtype(inexact), attributes);
    case ResultRule::kMean:
      return integer_asked ? cast : rounded_dtype(inexact, attributes);
    case ResultRule::kSame:
      return cast;
    case ResultRule::kInt64:
      return DType::kInt64;
    case ResultRule::kBool:
      break;
  }
  return DType::kBool;
}

Recipe spread_of_pairs(Recipe recipe, const Statistic& variance, DType second) {
  const bool takes_root = recipe.statistic.takes_root;
  recipe.statistic = variance;
  recipe.statistic.takes_root = takes_root;
  recipe.second = second;
  return recipe;
}

Recipe make_recipe(const StatisticDeclaration& declaration, DType input, DType result,
                   const Attributes& attributes) {
  Recipe recipe{.statistic = declaration.statistic,
                .skip = std::max(declaration.skip, attributes.skip),
                .input = attributes.dtype.value_or(input),
                .result = result,
                .bias = attributes.bias,
                .fisher = attributes.fisher,
                .ddof = attributes.ddof};
  if (!is_floating(result)) recipe.statistic = of_integers(recipe.statistic, result);
  if (recipe.statistic.reducer == Reducer::kExtremeMagnitude && !is_floating(recipe.input)) {
    recipe.input = result;  // Rounding keeps the order, so integers may round before they compare.
  }
  if (recipe.statistic.counts_specials()) recipe.skip = Skip::kNothing;
  if (!is_floating(attributes.dtype.value_or(input))) recipe.skip = Skip::kNothing;
  choose_initial(recipe, attributes.initial);
  return recipe;
}

// An average has NumPy's dtype, which the weights widen even where there is a `dtype`.
Recipe make_weighted_recipe(const StatisticDeclaration& declaration, DType input, DType weights,
                            const Attributes& attributes) {
  const DType cast = attributes.dtype.value_or(input);
  if (is_complex(weights)) fail(ErrorKind::kType, "weights must be real, got ", weights);
  if (is_complex(cast)) fail(ErrorKind::kType, "'", declaration.name, "' takes no complex values");
  const bool is_asked = attributes.dtype && declaration.statistic != statistics::kWeightedMean;
  if (is_asked && !is_floating(cast)) fail(ErrorKind::kType, "dtype must be floating, got ", cast);
  const DType common = result_type(is_floating(cast) ? cast : DType::kFloat64, weights);
  return {.statistic = declaration.statistic,
          .skip = std::max(declaration.skip, attributes.skip),
          .input = cast,
          .result = rounded_dtype(is_asked ? cast : common, attributes),
          .second = weights,
          .ddof = attributes.ddof};
}

}  // namespace ndfold
