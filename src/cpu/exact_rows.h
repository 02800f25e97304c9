#pragma once

#include <cstdint>

#include "cpu/kernels.h"
#include "cpu/scratch.h"
#include "ndfold/runtime.h"
#include "reducers/exact_moments.h"

namespace ndfold::cpu {

// Adds rows of values to ExactMoments, with no error.
class ExactRows {
 public:
  explicit ExactRows(Scratch& scratch);
  ExactRows(const ExactRows&) = delete;
  ExactRows& operator=(const ExactRows&) = delete;
  ~ExactRows();

  // The dtype in which `add` takes a recipe's values: float64, unless that could round them.
  static DType reads(const Recipe& recipe) {
    return recipe.has_wide_integers() ? recipe.input : DType::kFloat64;
  }

  // A row has at most kLevelTile values. `mask` is a padded buffer, or null.
  void add(const Recipe& recipe, const Rows& row, const std::byte* mask, std::int64_t count,
           ExactMoments& moments);

  // Counts a redone result, for redo_counts().
  void count_output() { ++counts_.outputs; }

 private:
  void add_squares(const Recipe& recipe, const Survey& survey, std::int64_t count,
                   ExactMoments& moments);
  void add_sum(const Recipe& recipe, const Survey& survey, std::int64_t count,
               ExactMoments& moments);

  double* kept_;
  double* rounded_squares_;
  double* square_errors_;
  RedoCounts counts_;
};

}  // namespace ndfold::cpu
