// Turns the sums of a tile into balls, and those into results.

#include "cpu/kernels/matmul/words.h"
#include "cpu/matmul/covariance_formula.h"
#include "exact/wide_ball.h"

namespace ndfold::cpu::NDFOLD_ISA::products {
namespace {

using Wide = WideBall<L>;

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

// The addend comes before the lower words, since it may cancel the first.
[[gnu::noinline]] Wide wide_sum(const TileSums& sums, std::int64_t row, std::int64_t column,
                                V addend) {
  const V row_scale = splat<V>(sums.row_scales[row]);
  const V column_scale = load_vector(sums.column_scales + column);
  const V radius = ((row_scale == 0) | (column_scale == 0))
                       ? V{}
                       : row_scale * column_scale * sums.error + sums.loss;
  Wide ball{addend + 0.0, V{}, refined(radius, sums, row, column)};
  for (int i = 0; i < sums.words; ++i) {
    ball =
        ball + Wide::exactly(load_vector(sums.planes.words[i] + row * sums.planes.pitch + column));
  }
  return ball;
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

[[gnu::noinline]] Verdict<L> round_wide(const Wide& ball, FloatFormat format) {
  return ball.round(format);
}

// The arithmetic of balls, kept out of line, since it runs once for many terms.
struct Number {
  Wide ball;

  [[gnu::noinline]] Number operator*(const Number& other) const { return {ball * other.ball}; }
  [[gnu::noinline]] Number operator+(const Number& other) const { return {ball + other.ball}; }
  Number operator-(const Number& other) const { return *this + Number{-other.ball}; }
};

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
      return unless_special(round_wide(wide_sum(tile, row, column, addend), format),
                            special + addend);
    });
  }
  // Narrow values cannot overflow float64, so a sum that is not finite is the one IEEE 754 gives.
  const double error = sums.error * sums.row_scales[row];
  return judge_row(results, [&](std::int64_t column) {
    Ball<L> ball{load_vector(sums.planes.words[0] + start + column),
                 refined(error * load_vector(sums.column_scales + column), sums, row, column)};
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
                                   Number{wide_sum(sums, row, column, V{})}, totals);
    return unless_special(
        round_wide(spread.ball / product_of(centring.divisors).ball, results.format),
        centring.undefined_rows[row] + load_vector(centring.undefined_columns + column));
  });
}

void store_balls(const TileSums& sums, std::int64_t columns, const Balls& balls) {
  for (std::int64_t i = 0; i < columns; i += kCount) store(wide_sum(sums, 0, i, V{}), balls, i);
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
