#pragma once

/// Statistics of windows that slide along an axis. docs/windows.md has the details.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ndfold/attributes.h"
#include "ndfold/tensor.h"

namespace ndfold {

struct RollingOptions {
  std::int64_t axis = -1;
  /// Fewer values give NaN. By default it is the window, or 1 with `times`.
  std::optional<std::int64_t> min_count = {};
  /// A window lies around its element: one of 4 covers i - 2 to i + 1.
  bool center = false;
  double ddof = 0;
  /// A sorted vector with a number for each position. A window is then the span (t - window, t], up
  /// to its element.
  std::optional<Tensor> times = {};
  /// For "quantile": numbers in [0, 1], whose axes come first in that result.
  std::optional<Operand> q = {};
  QuantileMethod method = QuantileMethod::kLinear;
};

/// A statistic of the `window` elements that end at each one: "sum", "mean", "var", "std", "min",
/// "max", "count", "median" or "quantile". The first four are correctly rounded. NaN is skipped,
/// and infinities are values. Floating input keeps its dtype, other input gives float64, and a
/// count is int64.
Tensor rolling(const Tensor& x, const Scalar& window, std::string_view statistic,
               const RollingOptions& options = {});

/// Several statistics of the same windows, in the order asked for.
std::vector<Tensor> rolling_each(const Tensor& x, const Scalar& window,
                                 const std::vector<std::string>& statistics,
                                 const RollingOptions& options = {});

}  // namespace ndfold
