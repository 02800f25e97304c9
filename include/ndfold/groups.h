#pragma once

/// Statistics of groups, with the bits that a reduction of each group alone would give.
/// docs/groups.md has the details.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ndfold/attributes.h"
#include "ndfold/tensor.h"

namespace ndfold {

struct GroupOptions {
  /// The axes to reduce. The result has one axis of groups, where the first of these stood.
  Axes axis = -1;
  /// The number of groups, if not one more than the greatest label.
  std::optional<std::int64_t> size = {};
  double ddof = 0;
  /// For the weighted statistics, placed as `average` places them.
  std::optional<Tensor> weights = {};
  std::optional<Tensor> where = {};
  /// A group with fewer values gives NaN, so results that are not floating become float64. Counts
  /// stay as they are.
  std::int64_t min_count = 0;
  /// For "quantile" and "nanquantile". Its axes come first in their results.
  std::optional<Operand> q = {};
  /// These three are as in `describe`.
  std::optional<DType> dtype = {};
  Skip skip = Skip::kNothing;
  std::optional<DType> round_to = {};
  QuantileMethod method = QuantileMethod::kLinear;
  /// These two are as in `skew` and `kurtosis`.
  bool bias = true;
  bool fisher = true;
};

/// `labels` are integers with the extents of the reduced axes. A negative one is left out.
///
/// The statistic is one of `describe`, or "average", "weighted_sum", "weighted_var",
/// "weighted_std", "first", "last", "median", "quantile" or the `nan` form of one of these.
Tensor grouped(const Tensor& x, const Tensor& labels, const std::string& statistic,
               const GroupOptions& options = {});

/// Several statistics, in the order asked for.
std::vector<std::pair<std::string, Tensor>> describe_groups(
    const Tensor& x, const Tensor& labels, const std::vector<std::string>& statistics,
    const GroupOptions& options = {});

}  // namespace ndfold
