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

// exp(x - top) as far as float64 has normal numbers, and exactly 1 at the top. With x - top = k ln
// 2
// + 4 r, the series of exp(r) leaves out under u / 16 and rounds by under 2u, so that its fourth
// power is within 11u.
NDFOLD_INLINE F64 precise_term_of(F64 x, double top) {
  const F64 least = splat<F64>(-707.0);
  const F64 difference = x - top;
  const auto reduced = ReducedArgument<F64>::of(VectorLanes::max(difference, least), F64{});
  F64 power = exp_series<0, 9>((reduced.high - reduced.low) * 0.25);
  power *= power;
  const auto term = reinterpret<F64>(bits(power * power) + (bits(reduced.k_in_bits) << 52));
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

// The means over a row of d = x - shift and h = g weight - pivot, and their spreads.
struct RowMoments {
  double mean_d;
  double mean_h;
  double variance;
  double covariance;
};

// It leaves d and h in the scratch rows.
template <bool kCentred>
NDFOLD_INLINE RowMoments moments_of(const GradientRow& row, const NormalizationPass& pass,
                                    double shift, double pivot) {
  StrandSum distances;
  StrandSum slopes;
  StrandSum squares;
  StrandSum products;
  for_each_vector(
      row.length,
      [&](auto at) {
        const F64 d = kCentred ? at.read(row.x) - shift : at.read(row.x);
        // The product is exact, so fusing changes nothing.
        const F64 h = VectorLanes::multiply_add(at.read(row.cotangent), at.read(pass.weights),
                                                splat<F64>(-pivot));
        at.write(pass.scratch[0], d);
        at.write(pass.scratch[1], h);
        at.add(squares, d * d);
        at.add(products, h * d);
        if constexpr (kCentred) {
          at.add_aside(distances, d);
          at.add_aside(slopes, h);
        }
      },
      [&](std::int64_t column) {
        row.fetch_later_x(column);
        row.fetch_result(column);
      });
  const auto length = static_cast<double>(row.length);
  const double mean_d = distances.total() / length;
  const double mean_h = slopes.total() / length;
  return {mean_d, mean_h, squares.total() / length - mean_d * mean_d,
          products.total() / length - mean_h * mean_d};
}

// With h = g weight, the gradient is (h - mean(h) - z mean(h z)) / sqrt(var + eps), and without
// mean(h) if the row is not centred.
//
// x and h are measured from their first values, so that a constant one gives exact zeros. If x's
// lies over four deviations out, the variance would cancel, and is taken again about the mean.
template <bool kCentred>
NDFOLD_INLINE RowScale normalization_row(const GradientRow& row, const NormalizationPass& pass) {
  double shift = kCentred ? load_bytes<float>(row.x) : 0;
  const double pivot = kCentred ? load_bytes<float>(row.cotangent) * pass.weights[0] : 0;
  RowMoments found{};
  for (bool is_first = true;; is_first = false) {
    found = moments_of<kCentred>(row, pass, shift, pivot);
    if (!is_first || !(found.mean_d * found.mean_d > 16 * found.variance)) break;
    shift += found.mean_d;
  }
  const double offset = found.mean_d;
  const double factor =
      found.variance < kInfinity ? 1 / __builtin_sqrt(found.variance + pass.eps) : kNan;
  const double along_z = magnitude(found.mean_h) < kInfinity ? found.covariance * factor : kNan;
  write_row(
      row.result, row.dtype, row.length,
      [&](auto at) {
        const F64 z =
            (kCentred ? at.read(pass.scratch[0]) - offset : at.read(pass.scratch[0])) * factor;
        if (pass.sums != nullptr) {
          const F64 term = at.existing(at.read(row.cotangent) * z);
          at.write(pass.sums, at.read(pass.sums) + term);
          at.write(pass.magnitudes, at.read(pass.magnitudes) + magnitude(term));
        }
        const F64 h = at.read(pass.scratch[1]);
        return ((kCentred ? h - found.mean_h : h) - z * along_z) * factor;
      },
      [&](std::int64_t column) { row.fetch_later_cotangent(column); });
  return {shift, offset, factor};
}

[[gnu::flatten]] void normalization_gradient(const Tile& tile, const WrittenRows& written,
                                             const NormalizationPass& shared_pass) {
  const NormalizationPass pass = shared_pass;  // A copy that the stores cannot alias.
  for (std::int64_t number = 0; number < tile.rows; ++number) {
    const GradientRow row(tile, written, number);
    const RowScale scale =
        pass.is_centred ? normalization_row<true>(row, pass) : normalization_row<false>(row, pass);
    if (pass.scales != nullptr) pass.scales[number] = scale;
  }
}

}  // namespace

const GradientKernels kGradientKernels{softmax_gradient, class_loss_gradient,
                                       normalization_gradient};

}  // namespace ndfold::cpu::NDFOLD_ISA
