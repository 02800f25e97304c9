// Turns the sums of a tile into balls, and those into results.

#include "cpu/kernels/matmul/words.h"
#include "cpu/matmul/covariance_formula.h"
#include "exact/wide_ball.h"

namespace ndfold::cpu::NDFOLD_ISA::products {
namespace {

using Wide = WideBall<L>;

// The arithmetic of balls, kept out of line, to keep the build quick.
struct Number {
  Wide ball;

  [[gnu::noinline]] Number operator*(const Number& other) const { return {ball * other.ball}; }
  [[gnu::noinline]] Number operator+(const Number& other) const { return {ball + other.ball}; }
  Number operator-(const Number& other) const { return *this + Number{-other.ball}; }
};

NDFOLD_INLINE Wide load_balls(const Balls& balls, std::int64_t i) {
  return {load_vector(balls.high + i), load_vector(balls.low + i), load_vector(balls.radius + i)};
}

NDFOLD_INLINE Wide repeat_ball(const Balls& balls, std::int64_t i) {
  return {splat<V>(balls.high[i]), splat<V>(balls.low[i]), splat<V>(balls.radius[i])};
}

NDFOLD_INLINE void store(const Wide& ball, const Balls& balls, std::int64_t i) {
  store_bytes(balls.high + i, ball.high);
  store_bytes(balls.low + i, ball.low);
  store_bytes(balls.radius + i, ball.radius);
}

// The radius is zero if every term is. It also is if it is less than the product q of the quanta:
// each word is then a multiple of q, and the last is below 2^53 q, so nothing has rounded.
NDFOLD_INLINE V refined(V radius, const TileSums& sums, std::int64_t row, std::int64_t column) {
  if (sums.overlaps == nullptr) return radius;
  const V quantum = sums.row_quanta[row] * load_vector(sums.column_quanta + column);
  const auto overlap = load_bytes<I>(sums.overlaps + row * sums.planes.pitch + column);
  return ((overlap == 0) | (radius < quantum)) ? V{} : radius;
}

NDFOLD_INLINE Wide wide_sum(const TileSums& sums, std::int64_t row, std::int64_t column,
                            const double* addends = nullptr) {
  const V row_scale = splat<V>(sums.row_scales[row]);
  const V column_scale = load_vector(sums.column_scales + column);
  const V radius = ((row_scale == 0) | (column_scale == 0))
                       ? V{}
                       : row_scale * column_scale * sums.error + sums.loss;
  const auto word = [&](int i) {
    return load_vector(sums.planes.words[i] + row * sums.planes.pitch + column);
  };
  Number sum{{word(0), word(1), refined(radius, sums, row, column)}};
  // The addend comes before the last word, since it may cancel the others.
  if (addends != nullptr) sum = sum + Number{Wide::exactly(load_vector(addends + column))};
  if (sums.words == 3)
    sum = Number{Wide::exactly(sum.ball.high)} + Number{{sum.ball.low, V{}, sum.ball.radius}} +
          Number{Wide::exactly(word(2))};
  return sum.ball;
}

// A quicker proof for a whole row of one word, which fails unless every result is normal. Adding
// half a place of the format to a float64's bits rounds it, so the two ends of a ball round alike
// if their upper bits then agree. The exact value lies strictly between them, unless it is the
// centre.
template <bool kHasAddends>
NDFOLD_INLINE bool prove_whole_row(const TileSums& sums, const double* addends,
                                   const RowResults results) {
  const std::int64_t half = std::int64_t{1} << (52 - results.format.precision);
  const double least = power_of_two(results.format.min_exponent());
  // Each addition here rounds by under u times the scales' product, or u times its result.
  const double error = 2 * sums.error * sums.row_scales[results.row];
  const double* const centres = sums.planes.words[0] + results.row * sums.planes.pitch;
  I doubt{};
  const auto prove = [&](std::int64_t column) __attribute__((always_inline)) {
    V centre = load_vector(centres + column);
    V reach = error * load_vector(sums.column_scales + column);
    if constexpr (kHasAddends) {
      centre += load_vector(addends + column);
      reach = L::multiply_add(magnitude(centre), splat<V>(4 * kRoundoff), reach);
    }
    store_bytes(results.values + column, centre);
    using Unsigned = Vector<std::uint64_t>;
    const auto rounded = [&](V end) { return reinterpret<Unsigned>(end) + half; };
    const V lower = magnitude(centre) - reach;
    return lower >= least ? reinterpret<I>(rounded(lower) ^ rounded(magnitude(centre) + reach))
                          : I{} - 1;
  };
  std::int64_t column = 0;
  for (; column + kCount <= results.columns; column += kCount) doubt |= prove(column);
  if (column < results.columns) {
    doubt |= prove(column) & (lane_numbers<std::int64_t>() < results.columns - column);
  }
  return L::all((doubt & -2 * half) == 0);
}

// Where `special` is not finite, it is the result.
NDFOLD_INLINE Verdict<L> unless_special(const Verdict<L>& verdict, V special) {
  return verdict.overruled(~(magnitude(special) < kInfinity),
                           is_nan(special) ? splat<V>(kNan) : special);
}

template <class Judge>
NDFOLD_INLINE std::int64_t judge_row(const RowResults results, const Judge& judge) {
  std::int64_t open = 0;
  const std::int64_t first = results.first_column;
  for (std::int64_t column = first / kCount * kCount; column < results.columns; column += kCount) {
    const Verdict<L> verdict = judge(column);
    store_bytes(results.values + column, verdict.value);
    if (L::all(verdict.proven)) [[likely]] {
      continue;
    }
    const std::int64_t lanes = smaller<std::int64_t>(kCount, results.columns - column);
    NDFOLD_NO_UNROLL
    for (std::int64_t lane = larger<std::int64_t>(first - column, 0); lane < lanes; ++lane) {
      results.open[open] = static_cast<std::int32_t>(column + lane);
      open += verdict.proven[lane] == 0 ? 1 : 0;
    }
  }
  return open;
}

}  // namespace

void to_scales(const double* sizes, std::int64_t count, int words, double* scales) {
  for (std::int64_t i = 0; i < count; i += kCount) {
    const V size = load_vector(sizes + i);
    store_bytes(scales + i, words == 1 ? L::sqrt(size) : binade_of(size));
  }
}

std::int64_t round_sums(const TileSums& tile, const double* addends, const RowResults& results) {
  const TileSums sums = tile;  // Copies that the stores cannot alias.
  const FloatFormat format = results.format;
  const std::int64_t row = results.row;
  const std::int64_t start = row * sums.planes.pitch;
  if (sums.words > 1) {
    return judge_row(results, [&](std::int64_t column) {
      const V addend = addends == nullptr ? V{} : load_vector(addends + column);
      const V special =
          sums.specials == nullptr ? V{} : load_vector(sums.specials + start + column);
      return unless_special(wide_sum(sums, row, column, addends).round(format), special + addend);
    });
  }
  if (addends == nullptr ? prove_whole_row<false>(sums, addends, results)
                         : prove_whole_row<true>(sums, addends, results)) {
    return 0;
  }
  // Narrow values cannot overflow float64, so a sum that is not finite is the one IEEE 754 gives.
  const double error = sums.error * sums.row_scales[row];
  return judge_row(results, [&](std::int64_t column) {
    const V radius = sums.magnitudes == nullptr
                         ? error * load_vector(sums.column_scales + column)
                         : sums.error * load_vector(sums.magnitudes + start + column);
    Ball<L> ball{load_vector(sums.planes.words[0] + start + column),
                 refined(radius, sums, row, column)};
    if (addends != nullptr) ball = ball + Ball<L>::exactly(load_vector(addends + column));
    return unless_special(ball.round(format), ball.centre);
  });
}

std::int64_t round_covariances(const TileSums& sums, const Centring& centring,
                               const RowResults& results) {
  const std::int64_t row = results.row;
  return judge_row(results, [&](std::int64_t column) {
    const auto product_of = [&](const Centring::Pair& pair) {
      const Wide own = repeat_ball(pair.rows, row);
      return Number{pair.negated ? -own : own} * Number{load_balls(pair.columns, column)};
    };
    Number totals = product_of(centring.totals[0]);
    if (centring.pairs == 2) totals = totals + product_of(centring.totals[1]);
    const Number spread = comoment(Number{repeat_ball(centring.count, 0)},
                                   Number{wide_sum(sums, row, column)}, totals);
    const V marks = centring.row_marks[row] + load_vector(centring.column_marks + column);
    const auto is_zero =
        (marks > 0) | (lane_numbers<std::int64_t>() == centring.zero_column - column);
    const auto verdict = (spread.ball / product_of(centring.divisors).ball).round(results.format);
    return unless_special(verdict.overruled(is_zero, splat<V>(centring.of_zero)), marks);
  });
}

void store_balls(const TileSums& sums, std::int64_t columns, const Balls& balls) {
  for (std::int64_t i = 0; i < columns; i += kCount) store(wide_sum(sums, 0, i), balls, i);
}

void add_products(const double* a, const double* b, std::int64_t count, const Balls& lanes) {
  Wide ball = load_balls(lanes, 0);
  for (std::int64_t i = 0; i < count; i += kCount) {
    const V x = load_vector(a + i);
    const V y = load_vector(b + i);
    const auto product = two_product<L>(x, y);
    const auto is_exact = (magnitude(product.rounded) >= 0x1p-960) | (x == 0) | (y == 0);
    ball = ball + Wide{product.rounded, product.error, is_exact ? V{} : splat<V>(kUnderflowLoss)};
  }
  store(ball, lanes, 0);
}

}  // namespace ndfold::cpu::NDFOLD_ISA::products
