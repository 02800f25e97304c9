#pragma once

// Cheaper parts for a tile of short windows, which is first surveyed as a whole. Where they do not
// hold, or leave a result unproven, those of window_parts.h go over the tile again.
//
//   Survey                   Takes each value by note(x), and another survey by join().
//   prepare(survey, recipe)  What `add` gets in place of a pivot, and the lanes where the part
//   holds.

#include "cpu/windows/window_parts.h"
#include "statistics/reducers/sum.h"

namespace ndfold::cpu {

static_assert(kMaxWindowSteps <= 0x1p8);

template <class V>
NDFOLD_INLINE V binade_of(V x) {
  return reinterpret<V>(bits(x) & bits(splat<V>(kInfinity)));
}

// For Note [Span proof], by which these sums make no error.
template <class L>
struct SpanOfNumbers : Span<L, double> {
  NDFOLD_INLINE void note(typename L::F64 x) { this->add(is_nan(x) ? typename L::F64{} : x); }
};

template <class L>
struct SpannedNarrowPart : CountPart<L> {
  using F64 = typename L::F64;
  using Survey = SpanOfNumbers<L>;

  F64 total{};

  // Partial sums stay within 2^8 peak, and the values have at most 24 bits.
  static NDFOLD_INLINE Verdict<L> prepare(const Survey& span, const WindowRecipe& /*recipe*/) {
    return {F64{}, span.peak * 0x1p-21 < span.least};
  }

  NDFOLD_INLINE void add(F64 x, F64 /*splitter*/, const WindowRecipe& /*recipe*/) {
    total += this->counted(x);
  }

  NDFOLD_INLINE void merge(const SpannedNarrowPart& other) {
    this->count += other.count;
    total += other.total;
  }

  // See Ball::round_quotient.
  NDFOLD_INLINE Verdict<L> finish(const WindowRecipe& recipe) const {
    return Verdict<L>::certain(recipe.takes_mean ? total / this->count : total);
  }
};

template <class L>
struct SpannedWidePart : CountPart<L> {
  using F64 = typename L::F64;
  using Survey = SpanOfNumbers<L>;

  F64 high{};
  F64 low{};

  // With 2^e <= peak < 2^(e + 1), the splitter rounds each value to a multiple of 2^(e - 42), and
  // 2^8 of those sum exactly. The rests sum to at most 2^(e - 35), so they do too if the least
  // value is no smaller. The limits of the range keep a quotient's remainder exact.
  static NDFOLD_INLINE Verdict<L> prepare(const Survey& span, const WindowRecipe& recipe) {
    const F64 binade = binade_of(span.peak);
    const double top = !recipe.format.is_float64() ? 0
                       : recipe.has_wide_integers  ? 0x1p53
                                                   : 0x1p900;
    const auto holds =
        (span.peak < top) & (L::max(binade * 0x1p-35, splat<F64>(0x1p-800)) <= span.least);
    return {binade * 0x1.8p10, holds};
  }

  NDFOLD_INLINE void add(F64 x, F64 splitter, const WindowRecipe& /*recipe*/) {
    x = this->counted(x);
    const F64 upper = L::add_aside(x, splitter) - splitter;
    high = L::add_aside(upper, high);
    low += x - upper;
  }

  NDFOLD_INLINE void merge(const SpannedWidePart& other) {
    this->count += other.count;
    high += other.high;
    low += other.low;
  }

  // As in round_wide_quotient. Here t is exact: it is under 2^10 places of the quotient, and under
  // 2^(e - 35), and it is a multiple of that place or of what all the values are multiples of.
  NDFOLD_INLINE Verdict<L> finish(const WindowRecipe& recipe) const {
    if (!recipe.takes_mean) return Verdict<L>::certain(high + low);
    const F64 n = this->count;
    const auto total = two_sum_aside<L>(high, low);
    const F64 quotient = total.rounded / n;
    return Verdict<L>::certain(quotient +
                               (remainder_of<L>(total.rounded, quotient, n) + total.error) / n);
  }
};

// The offsets and their squares are split on grids that the whole tile shares. So its bound is
// relative to the tile's range, and does not prove windows that are far calmer.
template <class L>
struct SpannedVariancePart : CountPart<L> {
  using F64 = typename L::F64;

  struct Survey {
    F64 lowest = splat<F64>(kInfinity);
    F64 highest = splat<F64>(-kInfinity);

    NDFOLD_INLINE void note(F64 x) { join({x, x}); }
    NDFOLD_INLINE void join(const Survey& other) {
      *this = {L::min(other.lowest, lowest), L::max(other.highest, highest)};
    }
  };

  struct Grid {
    F64 centre;
    F64 splitter;
    F64 square_splitter;
  };

  LoosePair<L> sum{};
  LoosePair<L> squares{};

  // Values within a factor of two of each other subtract exactly. Any others span half their peak,
  // and need no centre. With all offsets below E, a power of two, the splitters round to multiples
  // of 2^-43 E and 2^-43 E^2, and 2^8 of those sum exactly.
  static NDFOLD_INLINE Verdict<L, Grid> prepare(const Survey& survey, const WindowRecipe& recipe) {
    const auto [lowest, highest] = survey;
    const F64 peak = L::max(highest, -lowest);
    const auto close = L::max(lowest, -highest) * 2 >= peak;
    const F64 limit = 2 * binade_of(L::max(close ? highest - lowest : peak, splat<F64>(0x1p-400)));
    return {{close ? lowest : F64{}, limit * 0x1.8p9, limit * limit * 0x1.8p9},
            peak < (recipe.has_wide_integers ? 0x1p53 : 0x1p400)};
  }

  NDFOLD_INLINE void add(F64 x, const Grid& grid, const WindowRecipe& /*recipe*/) {
    this->counted(x);
    const F64 offset = is_nan(x) ? F64{} : x - grid.centre;
    const F64 upper = L::add_aside(offset, grid.splitter) - grid.splitter;
    sum = {L::add_aside(upper, sum.high), sum.low + (offset - upper)};
    const auto [square, error] = two_product<L>(offset, offset);
    const F64 top = L::add_aside(square, grid.square_splitter) - grid.square_splitter;
    squares = {L::add_aside(top, squares.high), squares.low + L::add_aside(square - top, error)};
  }

  NDFOLD_INLINE void merge(const SpannedVariancePart& other) {
    this->count += other.count;
    sum = {sum.high + other.sum.high, sum.low + other.sum.low};
    squares = {squares.high + other.squares.high, squares.low + other.squares.low};
  }

  // The low words stay within 2^-44 nE and 2^-43 nE^2, and round n and n + 1 times. Since |S| <=
  // nE, the spread errs by 2n + 1 units of 2^-43 u n^2 E^2. Its own low word is within 2^-42 n^2
  // E^2, so wide_variance asks for 19 more. The splitter of squares is over 2^9 E^2.
  NDFOLD_INLINE WideBall<L> variance(const Grid& grid, const WindowRecipe& recipe) const {
    const F64 n = this->count;
    return wide_variance(n, sum, squares, (n + 10) * (n * n) * (grid.square_splitter * 0x1p-104),
                         recipe);
  }

  static NDFOLD_INLINE WideBall<L> root(const WideBall<L>& variance) {
    return WideVariancePart<L>::root(variance);
  }

  NDFOLD_INLINE Verdict<L> finish(const WideBall<L>& result, const Grid& /*grid*/,
                                  const WindowRecipe& recipe) const {
    return settle_variance(WideVariancePart<L>::round(result, recipe.format),
                           this->count - recipe.ddof, this->count < 2);
  }
};

}  // namespace ndfold::cpu
