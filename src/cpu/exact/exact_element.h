#pragma once

// What one element, or one pair, gives to a cell.

#include <cmath>
#include <cstdint>

#include "statistics/cells/layout.h"
#include "statistics/exact_sums.h"

namespace ndfold::cpu {

// From a word that is a float64, unless the dtype is a 64-bit integer.
struct ExactElement {
  double rounded;
  Term exact;  // Only if it is finite.

  static ExactElement of(std::uint64_t word, DType dtype) {
    const auto both = [](auto value) {
      return ExactElement{static_cast<double>(value), Term::of(value)};
    };
    if (dtype == DType::kUInt64) return both(word);
    return dtype == DType::kInt64 ? both(reinterpret<std::int64_t>(word))
                                  : both(reinterpret<double>(word));
  }

  bool is_finite() const { return std::isfinite(rounded); }
};

// Calls `add` with terms that sum to what finite x and y give to `sum`.
template <class Add>
void for_terms(Summed sum, Term x, const Term& y, const Add& add) {
  const Powers powers = powers_of(sum);
  x.negative &= sum != kSumAbsX;
  const Term& first = powers.y > 0 ? y : x;
  if (powers.degree() == 1) return add(first);
  if (powers.degree() == 2) return for_product(first, powers.x > 0 ? x : y, add);
  powers.degree() == 3 ? for_powers<2>(first, x, add) : for_powers<3>(first, x, add);
}

inline cells::Counted special_pair(const Recipe& recipe, double x, double y) {
  const double term = special_term(recipe.statistic.second, x, y);
  return is_nan(term) ? cells::kNanPairs
         : term > 0   ? cells::kPositiveInfinitePairs
                      : cells::kNegativeInfinitePairs;
}

}  // namespace ndfold::cpu
