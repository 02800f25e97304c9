#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ndfold/skip.h"
#include "ndfold/tensor.h"

namespace ndfold {

struct AccumulatorOptions {
  /// The axes of each chunk to reduce. The others must be the same in every chunk.
  Axes axis = {};
  bool keepdims = false;
  /// Each element is cast to this first. Chunks may then differ in dtype.
  std::optional<DType> dtype = {};
  /// The floating dtype that sums, means, variances and norms are rounded to, if not their own.
  std::optional<DType> round_to = {};
  /// One more term of a sum, minimum or maximum.
  std::optional<Scalar> initial = {};
  double ddof = 0;
  /// Values that every statistic but "nan_count" and "inf_count" leaves out.
  Skip skip = Skip::kNothing;
  /// The number of groups. Each chunk then comes with labels, and results are as `grouped`'s.
  std::optional<std::int64_t> size = {};
  /// These two are as in `skew` and `kurtosis`.
  bool bias = true;
  bool fisher = true;
};

struct UpdateOptions {
  /// For the weighted statistics, placed as `average` places them.
  std::optional<Tensor> weights = {};
  std::optional<Tensor> where = {};
  /// For positions, such as "argmax": where the chunk starts in the whole array, along each reduced
  /// axis in rising order.
  std::optional<Dims> offset = {};
  /// The whole array's extents along those axes. Positions need them if there are several.
  std::optional<Shape> extents = {};
  /// The group of each position along the reduced axes, as in `grouped`.
  std::optional<Tensor> labels = {};
};

struct AccumulatorState;

/// Statistics of data that comes in chunks. Its state is exact, so any split and any order of
/// merging give the bits of one call on all the data.
///
/// A copy is cheap and independent. A call that throws changes nothing.
class Accumulator {
 public:
  /// The statistics are those of `describe`, and "average", "weighted_sum", "weighted_var" and
  /// "weighted_std" with their `nan` forms. Groups also have "first" and "last", and theirs.
  explicit Accumulator(std::vector<std::string> statistics, AccumulatorOptions options = {});

  /// The first chunk, which may be empty, sets the results' shape and dtypes.
  Accumulator& update(const Tensor& chunk, const UpdateOptions& given = {});

  /// Takes in what `other` has seen. It must have the same statistics and options.
  Accumulator& merge(const Accumulator& other);

  /// As `describe` gives them. Throws if there has been no chunk.
  std::vector<std::pair<std::string, Tensor>> result() const;

  /// How many values each result has, as "count" gives it. They are kept for every statistic but
  /// the positions, `any`, `all` and `count_nonzero`, and it throws if there is no other.
  Tensor counts() const;

  /// A saved state, the same on every machine. docs/large-data.md gives its format.
  std::vector<std::byte> to_bytes() const;
  static Accumulator from_bytes(std::span<const std::byte> bytes);

  const std::vector<std::string>& statistics() const { return statistics_; }
  const AccumulatorOptions& options() const { return options_; }
  /// The memory that its state takes.
  std::int64_t nbytes() const;

 private:
  std::vector<std::string> statistics_;
  AccumulatorOptions options_;
  std::shared_ptr<const AccumulatorState> state_;  ///< Null until the first chunk.
};

}  // namespace ndfold
