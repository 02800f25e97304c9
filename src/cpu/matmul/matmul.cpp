#include "cpu/matmul/matmul.h"

#include <optional>
#include <utility>

#include "cpu/kernels.h"
#include "cpu/matmul/settler.h"
#include "cpu/matmul/tuning.h"
#include "cpu/runtime/tasks.h"
#include "exact/exact_number.h"
#include "statistics/exact_sums.h"

namespace ndfold::cpu::matmul {
namespace {

// One real matrix of results, and where its operands lie.
struct Problem {
  Product product;
  std::optional<Vectors> addend;
  Vectors out;
};

// The bytes from one problem of a batch to the next, along one dimension.
struct BatchStep {
  std::int64_t extent;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t addend;
  std::int64_t out;
};

struct Batch {
  Problem first;
  SmallVector<BatchStep, 4> steps;  // The fastest comes first.

  std::int64_t size() const {
    std::int64_t count = 1;
    for (const BatchStep& step : steps) count *= step.extent;
    return count;
  }

  Problem at(std::int64_t number) const {
    Problem problem = first;
    for (const BatchStep& step : steps) {
      const std::int64_t index = number % step.extent;
      number /= step.extent;
      for (Factors& factors : problem.product.terms) {
        factors.rows.data += index * step.rows;
        factors.columns.data += index * step.columns;
      }
      if (problem.addend) problem.addend->data += index * step.addend;
      problem.out.data += index * step.out;
    }
    return problem;
  }

  // Problems that share their columns become more rows of one, if the strides allow.
  bool take_as_rows(const BatchStep& step) {
    Product& product = first.product;
    if (!steps.empty() || step.columns != 0) return false;
    if (product.rows == 1) {
      for (Factors& factors : product.terms) factors.rows.stride = step.rows;
      if (first.addend) first.addend->stride = step.addend;
      first.out.stride = step.out;
    } else if (step.rows != product.rows * product.terms[0].rows.stride ||
               step.out != product.rows * first.out.stride ||
               (first.addend && step.addend != product.rows * first.addend->stride)) {
      return false;
    }
    product.rows *= step.extent;
    return true;
  }

  void transpose() {
    std::swap(first.product.rows, first.product.columns);
    for (Factors& factors : first.product.terms) std::swap(factors.rows, factors.columns);
    if (first.addend) std::swap(first.addend->stride, first.addend->step);
    std::swap(first.out.stride, first.out.step);
    for (BatchStep& step : steps) std::swap(step.rows, step.columns);
  }
};

// Of the results' real parts, or for part 1 their imaginary ones.
Batch batch_of(const Operands& operands, const Tensor& out, int part) {
  const auto& [rows, columns, addend, has_long_integers] = operands;
  Batch batch;
  batch.first.out = Vectors::rows_of(out, part);
  Product& product = batch.first.product;
  product.rows = out.shape()[out.ndim() - 2];
  product.columns = out.shape().back();
  product.depth = rows.shape().back();
  for (const PartPair pair :
       part_pairs(part, is_complex(rows.dtype()), is_complex(columns.dtype()))) {
    product.terms.push_back(
        {Vectors::rows_of(rows, pair.first), Vectors::rows_of(columns, pair.second)});
    product.terms.back().rows.adjustment.negated = pair.negated;
  }
  if (product.terms.empty()) {
    product.terms.push_back({Vectors::rows_of(rows), Vectors::rows_of(columns)});
    product.depth = 0;
  }
  if (addend.defined() && (part == 0 || is_complex(addend.dtype()))) {
    batch.first.addend = Vectors::rows_of(addend, part);
  }
  for (int axis = out.ndim() - 3; axis >= 0; --axis) {
    const BatchStep step{out.shape()[axis], rows.strides()[axis], columns.strides()[axis],
                         addend.defined() ? addend.strides()[axis] : 0, out.strides()[axis]};
    if (step.extent > 1 && !batch.take_as_rows(step)) batch.steps.push_back(step);
  }
  // Columns fill the lanes, so few of them would leave most empty.
  if (product.columns < product.rows && product.columns <= kernels().matmul->panel_columns / 2) {
    batch.transpose();
  }
  return batch;
}

int words_for(const Problem& problem) {
  const Factors& factors = problem.product.terms[0];
  const bool all_narrow = is_narrow(factors.rows.dtype) && is_narrow(factors.columns.dtype) &&
                          is_narrow(problem.out.dtype) &&
                          (!problem.addend || is_narrow(problem.addend->dtype));
  return all_narrow ? 1 : 2;
}

struct ProductJob {
  const Batch& batch;
  const Schedule& schedule;
  int words;
};

class ProductSettler final : public Settler {
 public:
  explicit ProductSettler(const ProductJob& job)
      : Settler(job.schedule),
        job_(job),
        addends_(scratch().take<double>(job.schedule.tile_columns)) {}

  void run(std::int64_t task) {
    problem_ = job_.batch.at(task / job_.schedule.tiles());
    format_ = format_of(problem_.out.dtype);
    const Factors& factors = problem_.product.terms[0];
    const bool is_adjacent = factors.rows.step == itemsize(factors.rows.dtype) &&
                             factors.columns.step == itemsize(factors.columns.dtype);
    settle(problem_.product, job_.schedule.tile(task % job_.schedule.tiles()),
           {.words = job_.words,
            .redo_cost = is_adjacent ? kRedoCost : kStridedRedoCost,
            .needs_specials = true});
  }

 private:
  std::int64_t round_row(const TileSums& sums, const ResultTile& tile,
                         RowResults results) override {
    const std::int64_t row = tile.rows.first + results.row;
    const std::optional<Vectors>& addend = problem_.addend;
    if (addend && (results.row == 0 || addend->stride != 0)) {
      addend->pack_as_rows({row, 1}, tile.columns, addends_, 0);
    }
    results.format = format_;
    if (const Vectors& out = problem_.out;
        results.row + kRowsFetchedAhead < tile.rows.count && out.step == itemsize(out.dtype)) {
      prefetch_run(out.region({row + kRowsFetchedAhead, 1}, tile.columns).data,
                   tile.columns.count * out.step);
    }
    const std::int64_t open =
        kernels().matmul->round_sums(sums, addend ? addends_ : nullptr, results);
    store(results.values, row, tile.columns);
    return open;
  }

  void store(const double* values, std::int64_t row, Interval columns) const {
    const Vectors& out = problem_.out;
    store_results(values, columns.count, out.dtype,
                  const_cast<std::byte*>(out.region({row, 1}, columns).data), out.step);
  }

  void redo(std::int64_t row, std::int64_t column) override {
    ExactElement addend{};
    if (problem_.addend) read_exactly(*problem_.addend, row, {column, 1}, &addend);
    Verdict<ScalarLanes> result{};
    if (job_.words > 0)
      result = (ScalarBall::exactly(addend.nearest + 0.0) + ball_of(row, column)).round(format_);
    if (!result.proven) result.value = exact_result(row, column, addend);
    store(&result.value, row, {column, 1});
  }

  // Calls run(factors, elements) for stretches of at most `length`.
  template <class Run>
  void for_stretches(std::int64_t length, const Run& run) const {
    const Interval depth{0, problem_.product.depth};
    for (const Factors& factors : problem_.product.terms) {
      for (std::int64_t start = 0; start < depth.count; start += length) {
        if (start > 0) poll_interrupt();
        run(factors, depth.piece(start, length));
      }
    }
  }

  ScalarBall ball_of(std::int64_t row, std::int64_t column) {
    constexpr std::int64_t kLength = 512;
    alignas(kVectorPadding) double a[kLength];
    alignas(kVectorPadding) double b[kLength];
    ProductBall ball;
    for_stretches(kLength, [&](const Factors& factors, Interval elements) {
      factors.rows.pack_as_rows({row, 1}, elements, a, 0);
      factors.columns.pack_as_rows({column, 1}, elements, b, 0);
      ball.add(a, b, elements.count);
      counts_.values_in_levels += elements.count;
    });
    return ball.total();
  }

  double exact_result(std::int64_t row, std::int64_t column, const ExactElement& addend) {
    WideSquareAccumulator sum;
    sum.add(addend.term);
    double special = special_bit(addend.nearest) != 0 ? addend.nearest : 0;
    ExactElement a[kExactStretch];
    ExactElement b[kExactStretch];
    for_stretches(kExactStretch, [&](const Factors& factors, Interval elements) {
      read_exactly(factors.rows, row, elements, a);
      read_exactly(factors.columns, column, elements, b);
      const bool negated = factors.rows.adjustment.negated || factors.columns.adjustment.negated;
      sum.add_many(2 * elements.count, [&](const auto& add) {
        for (std::int64_t i = 0; i < elements.count; ++i) {
          if ((special_bit(a[i].nearest) | special_bit(b[i].nearest)) != 0) {
            special += (negated ? -a[i].nearest : a[i].nearest) * b[i].nearest;
          }
          a[i].term.negative ^= negated;
          for_product(a[i].term, b[i].term, add);
        }
      });
      counts_.values_singly += elements.count;
    });
    if (special != 0) return is_nan(special) ? kNan : special;
    const ExactNumber total(sum);
    const double size = total.round_quotient(ExactNumber::exactly(1), false, format_);
    return total.is_negative() ? -size : size;
  }

  const ProductJob& job_;
  Problem problem_;
  FloatFormat format_;

  double* addends_;
};

}  // namespace

void multiply(const Operands& operands, const Tensor& out) {
  if (out.size() == 0) return;
  for (int part = 0; part < (is_complex(out.dtype()) ? 2 : 1); ++part) {
    const Batch batch = batch_of(operands, out, part);
    const int words = words_for(batch.first);
    const Schedule schedule(batch.first.product, words, batch.size());
    share_tasks<ProductSettler>(
        ProductJob{batch, schedule, operands.has_long_integers ? 0 : words},
        batch.size() * schedule.tiles(), schedule.tile_threads,
        [](ProductSettler& settler, std::int64_t task) { settler.run(task); });
  }
}

}  // namespace ndfold::cpu::matmul
