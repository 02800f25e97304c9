// See Note [Gradients of rows].

#include "cpu/kernels/entries.h"
#include "cpu/kernels/softmax/strands.h"
#include "cpu/kernels/softmax/sweeps.h"
#include "exact/exp_log.h"

namespace ndfold::cpu::NDFOLD_ISA {
namespace {

struct GradientRow {
  const std::byte* x;
  const std::byte* cotangent;
  std::byte* result;
  std::int64_t length;
  DType dtype;
  std::int64_t x_ahead;
  std::int64_t cotangent_ahead;

  NDFOLD_INLINE GradientRow(const Tile& tile, const WrittenRows& written, std::int64_t row)
      : x(tile.values.data + row * tile.values.stride),
        cotangent(tile.second.data + row * tile.second.stride),
        result(written.data + row * written.stride),
        length(tile.columns),
        dtype(written.rounded_to),
        x_ahead(tile.values.lookahead.distance),
        cotangent_ahead(tile.second.lookahead.distance) {}

  static NDFOLD_INLINE void fetch(const std::byte* row, std::int64_t offset) {
    Lookahead::prefetch_line(reinterpret_cast<std::uintptr_t>(row) + offset);
  }

  NDFOLD_INLINE void fetch_later_x(std::int64_t column) const { fetch(x, 4 * column + x_ahead); }
  NDFOLD_INLINE void fetch_later_cotangent(std::int64_t column) const {
    fetch(cotangent, 4 * column + cotangent_ahead);
  }
  NDFOLD_INLINE void fetch_result(std::int64_t column) const {
    fetch(result, column * (dtype == DType::kFloat32 ? 4 : 2));
  }
};

constexpr auto kFetchNothing = [](std::int64_t /*column*/) {};

// The largest element, or NaN if the row has no softmax.
NDFOLD_INLINE double top_of(const GradientRow& row) {
  auto survey = survey_row<TallyKind::kTop, float>(row.x, row.length, nullptr);
  survey.merge_lanes();
  const double top = survey.extremes.top[0];
  return magnitude(top) + survey.extremes.nan[0] < kInfinity ? top : kNan;
}

// A multiple of exp(x - top), within 2^-30 of itself. Below e^-346 it is zero, as for -inf.
NDFOLD_INLINE F64 term_of(F64 x, double top) {
  const F64 term = ShortArgument<VectorLanes>::of(x, splat<F64>(top)).normal_exponential();
  return term > 0x1p-499 ? term : F64{};
}

// exp(x - top) to the precision of float64, as far as that has normal numbers.
NDFOLD_INLINE F64 precise_term_of(F64 x, double top) {
  const F64 least = splat<F64>(-707.0);
  const F64 difference = x - top;
  const F64 term =
      ReducedArgument<F64>::of(VectorLanes::max(difference, least), F64{}).normal_exponential();
  return difference > least ? term : F64{};
}

// With p the softmax, the gradient is p (g - sum(p g)). That cancels, so the terms must be precise.
[[gnu::flatten]] void softmax_gradient(const Tile& tile, const WrittenRows& written,
                                       double* terms) {
  for (std::int64_t number = 0; number < tile.rows; ++number) {
    const GradientRow row(tile, written, number);
    const double top = top_of(row);
    StrandSum sum;
    StrandSum weighted;
    for_each_value(
        row.length, [&](auto at) { return precise_term_of(at.read(row.x), top); },
        [&](auto at, F64 term) {
          at.write(terms, term);
          at.add(sum, term);
          at.add(weighted, term * at.read(row.cotangent));
        },
        [&](std::int64_t column) {
          row.fetch_later_x(column);
          row.fetch_later_cotangent(column);
          row.fetch_result(column);
        });
    const double total = is_nan(top) ? kNan : sum.total();
    const double mean = weighted.total() / total;
    const double factor = 1 / total;
    write_row(
        row.result, row.dtype, row.length,
        [&](auto at) { return at.read(terms) * factor * (at.read(row.cotangent) - mean); },
        kFetchNothing);
  }
}

// The gradient is the factor times p, less 1 at the row's class. That would cancel, so the class
// gets what the others have.
[[gnu::flatten]] void class_loss_gradient(const Tile& tile, const WrittenRows& written,
                                          double* terms, const std::int64_t* classes,
                                          const double* factors) {
  for (std::int64_t number = 0; number < tile.rows; ++number) {
    const GradientRow row(tile, written, number);
    const std::int64_t own = classes[number];
    if (own < 0) {
      __builtin_memset(row.result, 0, row.length * (row.dtype == DType::kFloat32 ? 4 : 2));
      continue;
    }
    const double top = top_of(row);
    StrandSum sum;
    for_each_value(
        row.length, [&](auto at) { return term_of(at.read(row.x), top); },
        [&](auto at, F64 term) {
          at.write(terms, term);
          at.add(sum, lane_numbers<std::int64_t>() == own - at.column ? F64{} : term);
        },
        [&](std::int64_t column) {
          row.fetch_later_x(column);
          row.fetch_result(column);
        });
    const double others = sum.total();
    const double factor = is_nan(top) ? kNan : factors[number] / (others + terms[own]);
    terms[own] = -others;
    write_row(
        row.result, row.dtype, row.length, [&](auto at) { return at.read(terms) * factor; },
        kFetchNothing);
  }
}

// With h = g weight, the gradient is (h - mean(h) - z mean(h z)) / sqrt(var + eps), and without
// mean(h) if the row is not centred.
//
// The rounded mean of x is corrected by that of the distances d from it. h is measured from its
// first value, so that a constant one gives exact zeros.
template <bool kCentred>
NDFOLD_INLINE F64 normalization_row(const GradientRow& row, const double* weights, double eps,
                                    ColumnSums by_weight) {
  const auto length = static_cast<double>(row.length);
  double shift = 0;
  double pivot = 0;
  if constexpr (kCentred) {
    StrandSum sum;
    for_each_vector(
        row.length, [&](auto at) { at.add(sum, at.read(row.x)); }, kFetchNothing);
    shift = sum.total() / length;
    pivot = load_bytes<float>(row.cotangent) * weights[0];
  }
  StrandSum distances;
  StrandSum squares;
  StrandSum slopes;
  StrandSum products;
  for_each_vector(
      row.length,
      [&](auto at) {
        const F64 d = at.read(row.x) - shift;
        const F64 h = at.read(row.cotangent) * at.read(weights) - pivot;
        at.add(squares, d * d);
        at.add(products, h * d);
        if constexpr (kCentred) {
          at.add_aside(distances, d);
          at.add_aside(slopes, h);
        }
      },
      [&](std::int64_t column) { row.fetch_result(column); });
  const double offset = distances.total() / length;
  const double mean_slope = slopes.total() / length;
  const double variance = squares.total() / length - offset * offset;
  const double factor = variance < kInfinity ? 1 / __builtin_sqrt(variance + eps) : kNan;
  const double covariance = products.total() / length - mean_slope * offset;
  const double along_z = magnitude(mean_slope) < kInfinity ? covariance * factor : kNan;

  const double mean_h = pivot + mean_slope;

  F64 lost{};
  write_row(
      row.result, row.dtype, row.length,
      [&](auto at) {
        const F64 z = ((at.read(row.x) - shift) - offset) * factor;
        const F64 g = at.read(row.cotangent);
        if (by_weight.high != nullptr) {
          const Split<F64> high =
              two_sum_aside<VectorLanes>(at.read(by_weight.high), at.existing(g * z));
          const Split<F64> low = two_sum_aside<VectorLanes>(at.read(by_weight.low), high.error);
          at.write(by_weight.high, high.rounded);
          at.write(by_weight.low, low.rounded);
          lost = VectorLanes::max(magnitude(low.error), lost);  // This passes over NaN.
        }
        return VectorLanes::add_aside(g * at.read(weights) - mean_h, z * -along_z) * factor;
      },
      [&](std::int64_t column) {
        row.fetch_later_x(column);
        row.fetch_later_cotangent(column);
      });
  return lost;
}

[[gnu::flatten]] bool normalization_gradient(const Tile& tile, const WrittenRows& written,
                                             bool is_centred, double eps, ColumnSums by_weight) {
  const auto* weights = reinterpret_cast<const double*>(tile.third.data);
  bool is_exact = true;
  for (std::int64_t number = 0; number < tile.rows; ++number) {
    const GradientRow row(tile, written, number);
    const F64 lost = is_centred ? normalization_row<true>(row, weights, eps, by_weight)
                                : normalization_row<false>(row, weights, eps, by_weight);
    is_exact &= VectorLanes::all(lost == 0);
  }
  return is_exact;
}

}  // namespace

const GradientKernels kGradientKernels{softmax_gradient, class_loss_gradient,
                                       normalization_gradient};

}  // namespace ndfold::cpu::NDFOLD_ISA
