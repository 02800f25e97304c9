// A covariance matrix is one triangle of a matrix product, less the products of the totals.

#include "cpu/matmul/covariance.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "cpu/kernels.h"
#include "cpu/matmul/covariance_entry.h"
#include "cpu/matmul/covariance_formula.h"
#include "cpu/matmul/tuning.h"
#include "cpu/runtime/tasks.h"

namespace ndfold::cpu::matmul {
namespace {

std::vector<double> padded(std::int64_t count) { return std::vector<double>(count + 2 * kWidest); }

const double* doubles_of(const Tensor& packed) {
  return reinterpret_cast<const double*>(packed.data());
}

class BallArray {
 public:
  explicit BallArray(std::int64_t count, const ScalarBall& each = {})
      : high_(padded(count)), low_(padded(count)), radius_(padded(count)) {
    for (std::int64_t i = 0; i < count; ++i) set(i, each);
  }

  ScalarBall at(std::int64_t i) const { return {high_[i], low_[i], radius_[i]}; }
  void set(std::int64_t i, const ScalarBall& ball) {
    high_[i] = ball.high;
    low_[i] = ball.low;
    radius_[i] = ball.radius;
  }
  Balls from(std::int64_t i) { return {&high_[i], &low_[i], &radius_[i]}; }

 private:
  std::vector<double> high_;
  std::vector<double> low_;
  std::vector<double> radius_;
};

// The results of a product of one row.
BallArray sum_in_balls(const Product& product) {
  BallArray balls(product.columns);
  const Schedule schedule(product, 2);
  share_tasks<TileSummer>(schedule, schedule.tiles(), schedule.tile_threads,
                          [&](TileSummer& summer, std::int64_t number) {
                            const ResultTile tile = schedule.tile(number);
                            summer.start(product, tile);
                            summer.sum(2);
                            kernels().matmul->store_balls(summer.sums(), tile.columns.count,
                                                          balls.from(tile.columns.first));
                          });
  return balls;
}

// The sample as operands of products.
class Variables {
 public:
  explicit Variables(const Sample& sample) : sample_(sample), marks_(padded(sample.variables())) {
    find_weights();
    for (int part = 0; part < sample.parts(); ++part) shift(part);
    for (std::int64_t i = 0; i < sample.variables(); ++i) marks_[i] = mark_of(i);
  }

  const Vectors& shifted(int part) const { return shifted_[part]; }
  const double* marks() const { return marks_.data(); }
  bool has_gaps(std::int64_t i) const {
    return sample_.has_gaps.defined() && sample_.has_gaps.data()[i] != std::byte{0};
  }

  // Σw x conj(y), for one part.
  Product products(int part) const {
    Product product = shaped(sample_.variables());
    for (const PartPair pair : conjugate_pairs(part, sample_.parts() == 2)) {
      Factors factors{shifted_[pair.first], shifted_[pair.second]};
      factors.rows.adjustment.negated = pair.negated;
      if (weights_.empty()) product.terms.push_back(factors);
      for (const std::vector<double>& weights : weights_) {
        factors.columns.adjustment.weights = weights.data();
        add_pair(product, factors);
      }
    }
    return product;
  }

  // Σw x, for one part.
  Product totals(int part) const {
    Product product = shaped(1);
    if (weights_.empty()) product.terms.push_back({ones(), shifted_[part]});
    for (const std::vector<double>& weights : weights_) {
      const Vectors row{reinterpret_cast<const std::byte*>(weights.data()), 0, sizeof(double)};
      product.terms.push_back({row, shifted_[part]});
    }
    return product;
  }

  // Σ|x|².
  Product squares() const {
    Product product = shaped(1);
    for (int part = 0; part < sample_.parts(); ++part) {
      Factors factors{ones(), shifted_[part]};
      factors.columns.adjustment.squared = true;
      if (is_narrow(shifted_[part].dtype)) {
        product.terms.push_back(factors);
      } else {
        add_pair(product, factors);
      }
    }
    return product;
  }

 private:
  static Vectors ones() {
    static constexpr double kOne = 1;
    return {reinterpret_cast<const std::byte*>(&kOne)};
  }

  // Scaled columns are exact as their rounded values and their errors together.
  static void add_pair(Product& product, Factors factors) {
    product.terms.push_back(factors);
    factors.columns.adjustment.takes_error = true;
    product.terms.push_back(factors);
  }

  Product shaped(std::int64_t rows) const {
    return {{}, rows, sample_.variables(), sample_.observations()};
  }

  // A frequency is whole, so its product with a weight is an exact pair even if it is tiny.
  void find_weights() {
    const std::int64_t count = sample_.observations();
    for (const Tensor& vector : {sample_.frequencies, sample_.weights}) {
      if (!vector.defined()) continue;
      std::copy_n(doubles_of(vector), count, weights_.emplace_back(padded(count)).begin());
    }
    for (std::int64_t i = 0; weights_.size() == 2 && i < count; ++i) {
      const auto product = two_product<ScalarLanes>(weights_[0][i], weights_[1][i]);
      weights_[0][i] = product.rounded;
      weights_[1][i] = product.error;
    }
  }

  // Values within a factor of two subtract exactly (Sterbenz's lemma). Those that spread further
  // have a mean under √(8n) times their deviation, and so little to cancel.
  void shift(int part) {
    shifted_[part] = Vectors::rows_of(sample_.values, part);
    shifts_[part] = padded(sample_.variables());
    for (std::int64_t i = 0; i < sample_.variables(); ++i) {
      const auto [least, most] = extremes(part, i);
      const double near = least > 0 ? least : most;
      const double far = least > 0 ? most : least;
      if ((least > 0 || most < 0) && std::isfinite(far) && magnitude(far) <= 2 * magnitude(near)) {
        shifts_[part][i] = near;
        shifted_[part].adjustment.shifts = shifts_[part].data();
      }
    }
  }

  std::pair<double, double> extremes(int part, std::int64_t i) const {
    const std::int64_t place = part * sample_.variables() + i;
    return {doubles_of(sample_.least)[place], doubles_of(sample_.most)[place]};
  }

  // As Centring has it. A variable with gaps gets its results later.
  double mark_of(std::int64_t i) const {
    bool is_constant = !sample_.has_long_integers;
    for (int part = 0; part < sample_.parts(); ++part) {
      const auto [least, most] = extremes(part, i);
      if (!std::isfinite(least) || !std::isfinite(most)) return kNan;
      is_constant = is_constant && least == most;
    }
    if (has_gaps(i) || (is_constant && sample_.is_correlation)) return kNan;
    return is_constant ? 1 : 0;
  }

  const Sample& sample_;
  Vectors shifted_[2];
  std::vector<double> shifts_[2];
  std::vector<std::vector<double>> weights_;  // They sum to the observations' weights.
  std::vector<double> marks_;
};

// The balls that Centring refers to.
struct Moments {
  Moments(const Sample& sample, const Variables& variables, const Weighing& weighing)
      : has_freedom(weighing.has_freedom),
        count(1, weighing.count),
        row_divisors(sample.variables(), weighing.divisor),
        column_divisors(sample.variables(), ScalarBall::exactly(1)) {
    for (int part = 0; part < sample.parts(); ++part) {
      totals.push_back(sum_in_balls(variables.totals(part)));
    }
    if (!sample.is_correlation) return;
    const BallArray squares = sum_in_balls(variables.squares());
    for (std::int64_t i = 0; i < sample.variables(); ++i) {
      ScalarBall squared_total;
      for (const BallArray& total : totals)
        squared_total = squared_total + total.at(i) * total.at(i);
      row_divisors.set(i, comoment(weighing.count, squares.at(i), squared_total).sqrt());
    }
    column_divisors = row_divisors;
  }

  bool has_freedom;
  BallArray count;
  BallArray row_divisors;
  BallArray column_divisors;
  std::vector<BallArray> totals;
};

// One part of the results.
struct Triangle {
  const Sample& sample;
  const Variables& variables;
  const Tensor& out;
  int part;

  // Stores the entries of a row from the diagonal on, and their mirror images.
  void store(double* values, std::int64_t row, Interval columns) const {
    const Vectors to = Vectors::rows_of(out, part);
    auto* const origin = const_cast<std::byte*>(to.data);
    store_results(values, columns.count, to.dtype,
                  origin + row * to.stride + columns.first * to.step, to.step);
    for (std::int64_t i = 0; part == 1 && i < columns.count; ++i) {
      if (!is_nan(values[i])) values[i] = 0 - values[i];
    }
    store_results(values, columns.count, to.dtype,
                  origin + columns.first * to.stride + row * to.step, to.stride);
  }

  void store_entry(std::int64_t row, std::int64_t column, RedoCounts& counts) const {
    double value = covariance_entry(
        {sample, variables.shifted(0), row, column, part, format_of(real_dtype(out.dtype()))},
        counts);
    // The mirror image of +0 is -0 if that is a value which underflowed.
    const bool needs_own_image = part == 1 && row < column && bits(value) == 0;
    store(&value, row, {column, 1});
    if (needs_own_image) store_entry(column, row, counts);
  }
};

struct TriangleJob {
  const Triangle& triangle;
  const Product& product;
  const Schedule& schedule;
  Moments& moments;
};

class CovarianceSettler final : public Settler {
 public:
  explicit CovarianceSettler(const TriangleJob& job) : Settler(job.schedule), job_(job) {}

  void run(std::int64_t number) {
    const Sample& sample = job_.triangle.sample;
    const ResultTile tile = job_.schedule.tile(number);
    if (tile.columns.end() <= tile.rows.first) return;
    const bool has_balls = sample.parts() == 1 && !sample.is_weighted();
    settle(job_.product, tile,
           {.words = sample.has_long_integers ? 0 : 2,
            .redo_cost = has_balls ? kCovarianceRedoCost : kExactCovarianceCost,
            .is_upper = true});
  }

 private:
  std::int64_t round_row(const TileSums& sums, const ResultTile& tile,
                         RowResults results) override {
    const Triangle& triangle = job_.triangle;
    const std::int64_t row = tile.rows.first + results.row;
    if (tile.columns.end() <= row) return 0;
    Moments& moments = job_.moments;
    const auto pair_of = [&](BallArray& rows, BallArray& columns, bool negated) {
      return Centring::Pair{rows.from(tile.rows.first), columns.from(tile.columns.first), negated};
    };
    Centring centring{.count = moments.count.from(0),
                      .totals = {},
                      .pairs = 0,
                      .divisors = pair_of(moments.row_divisors, moments.column_divisors, false),
                      .row_marks = triangle.variables.marks() + tile.rows.first,
                      .column_marks = triangle.variables.marks() + tile.columns.first,
                      .of_zero = moments.has_freedom ? 0 : kNan,
                      .zero_column = triangle.part == 1 ? row - tile.columns.first : -1};
    for (const PartPair pair : conjugate_pairs(triangle.part, triangle.sample.parts() == 2)) {
      centring.totals[centring.pairs++] =
          pair_of(moments.totals[pair.first], moments.totals[pair.second], pair.negated);
    }
    results.format = format_of(real_dtype(triangle.out.dtype()));
    results.first_column = larger<std::int64_t>(row - tile.columns.first, 0);
    const std::int64_t open = kernels().matmul->round_covariances(sums, centring, results);
    triangle.store(results.values + results.first_column, row,
                   tile.columns.piece(results.first_column, tile.columns.count));
    return open;
  }

  void redo(std::int64_t row, std::int64_t column) override {
    job_.triangle.store_entry(row, column, counts_);
  }

  const TriangleJob& job_;
};

// Each pair of variables has observations of its own, and so its own totals.
void store_pairs_with_gaps(const Triangle& triangle) {
  const std::int64_t count = triangle.sample.variables();
  for_each_task(count * count, count * triangle.sample.values.size(), [&](std::int64_t task) {
    const std::int64_t row = task / count;
    const std::int64_t column = task % count;
    RedoCounts unreported;
    if (row <= column &&
        (triangle.variables.has_gaps(row) || triangle.variables.has_gaps(column))) {
      triangle.store_entry(row, column, unreported);
    }
  });
}

}  // namespace

void covariances(const Sample& sample, const Tensor& out) {
  const Variables variables(sample);
  Moments moments(sample, variables, weigh(sample));
  for (int part = 0; part < sample.parts(); ++part) {
    const Triangle triangle{sample, variables, out, part};
    const Product product = variables.products(part);
    const Schedule schedule(product, 2);
    share_tasks<CovarianceSettler>(
        TriangleJob{triangle, product, schedule, moments}, schedule.tiles(), schedule.tile_threads,
        [](CovarianceSettler& settler, std::int64_t number) { settler.run(number); });
    if (sample.has_gaps.defined()) store_pairs_with_gaps(triangle);
  }
}

}  // namespace ndfold::cpu::matmul
