#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ndfold/device.h"
#include "ndfold/dtype.h"
#include "ndfold/index.h"
#include "ndfold/promotion.h"
#include "ndfold/scalar.h"
#include "ndfold/shape.h"
#include "ndfold/skip.h"

namespace ndfold {

/// The order in which elements are counted.
enum class Order : std::uint8_t { kRowMajor, kColumnMajor };

/// When `reshape` copies.
enum class Copy : std::uint8_t {
  kIfNeeded,
  kNever,  ///< It is an error if no view will do.
  kAlways,
  kUnlessPacked,  ///< If the elements do not lie side by side, in the order of counting.
};

/// The norms that no number names.
enum class NormName : std::uint8_t {
  kNone,
  kEuclidean,  ///< The root of the sum of squares, over any axes.
  kFrobenius,  ///< The same, of matrices only.
  kNuclear,
};

/// What a quantile is when it falls between two elements.
enum class QuantileMethod : std::uint8_t {
  kLinear,
  kLower,
  kHigher,
  kNearest,
  kMidpoint,
  kInvertedCdf,  ///< The least element at which the share of those so far reaches q.
};

/// What becomes of the losses of single rows.
enum class LossReduction : std::uint8_t { kNone, kSum, kMean };

/// Which of several equal extremes get the gradient.
enum class Ties : std::uint8_t {
  kShared,  ///< Each an even share.
  kFirst,
  kEach,         ///< Each all of it.
  kSharedOrNan,  ///< As kShared, but if the extreme is NaN, so is every element's gradient.
};

/// The gradient of a norm or a standard deviation where that is zero.
enum class AtZero : std::uint8_t {
  kZero,
  kNan,
  kNanOrOne,  ///< NaN, and in the norms that have a kink at each zero element, a slope of one
              ///< there.
};

/// How a caller wrote the axes, which some frameworks mind.
enum class AxisForm : std::uint8_t { kAny, kInteger, kTuple, kList };

/// The arguments of `arange`.
struct Range {
  Scalar start;
  Scalar stop;
  Scalar step;

  bool operator==(const Range&) const = default;
};

/// Every argument of an op that is not a tensor. An op reads those that it takes.
struct Attributes {
  Axes axis = {};
  bool keepdims = false;
  /// Each element is cast to this first.
  std::optional<DType> dtype = {};
  /// The floating dtype that correctly rounded results are rounded to, if not their usual one.
  std::optional<DType> round_to = {};
  std::optional<Scalar> initial = {};
  double ddof = 0;
  double ord = 2;
  NormName norm_name = NormName::kNone;  ///< In place of `ord`.
  Skip skip = Skip::kNothing;
  /// The mask marks the elements to leave out, as that of a masked array does.
  bool where_inverted = false;
  bool has_mean = false;           ///< A variance's second input is the mean to measure from.
  bool with_total = false;         ///< The sum of the weights is a second result.
  bool allows_zero_total = false;  ///< Weights that sum to zero give NaN, and no error.
  std::vector<std::string> statistics = {};

  // Scans and order statistics.
  bool include_initial = false;  ///< A scan starts with the result for no elements.
  QuantileMethod method = QuantileMethod::kLinear;
  std::int64_t bins = 10;
  bool density = false;

  // Losses and normalisations.
  LossReduction reduction = LossReduction::kMean;
  std::int64_t ignore_index = -100;
  std::optional<double> eps = {};
  std::int64_t groups = 1;
  bool bias_only = false;  ///< The second input is a bias, and there is no weight.

  // Views and copies.
  std::optional<Shape> shape = {};  ///< Of the result.
  Axes destination = {};            ///< Where the axes in `axis` go.
  std::vector<Index> index = {};
  std::int64_t offset = 0;  ///< How far a diagonal lies above the main one.
  Dims repeats = {};
  Order order = Order::kRowMajor;
  Copy copy = Copy::kIfNeeded;
  Casting casting = Casting::kSameKind;
  OutOfBounds out_of_bounds = OutOfBounds::kRaise;

  // Creation.
  std::optional<Device> device = {};
  std::optional<Range> range = {};
  std::int64_t samples = 50;
  bool endpoint = true;
  bool with_step = false;  ///< The distance between samples is a second result.

  // Dialects.
  AxisForm axis_form = AxisForm::kAny;
  std::optional<double> correction = {};  ///< In place of `ddof`, whose default is the framework's.
  bool exclusive = false;                 ///< A scan leaves out each position's own element.
  bool reverse = false;                   ///< A scan starts from the end.

  // Derivatives. What is not set follows the rules that the gradient was asked with.
  std::optional<Ties> ties = {};
  std::optional<AtZero> at_zero = {};

  /// The share of a loss's target that is spread evenly over the classes.
  double label_smoothing = 0;

  // Weights and higher moments.
  bool has_weights = false;  ///< Among inputs that may be left out, there are weights.
  bool bias = true;          ///< A skewness or kurtosis is not corrected for a small sample.
  bool fisher = true;        ///< A kurtosis has 3 taken off.

  // Groups and windows.
  std::optional<std::int64_t> size = {};       ///< The number of groups.
  std::optional<std::int64_t> min_count = {};  ///< Fewer values give NaN.
  std::optional<Scalar> window = {};           ///< A number of elements, or a span of time.
  bool center = false;                         ///< A window lies around its element.
  bool has_times = false;                      ///< The second input is a sorted coordinate.

  /// Among a covariance's inputs, there are counts of the observations. Other weights come last.
  bool has_frequencies = false;

  bool operator==(const Attributes&) const = default;
};

}  // namespace ndfold
