#pragma once

// The arithmetic of Note [Two stacks], over any lanes. A part summarises some of a window's values.
//
//   Part{}                   No values. All its bits are zero.
//   add(x, pivot, recipe)    Takes x unless it is NaN. All parts of a window share one pivot.
//   tidy()                   Is called at least every kUntidySteps values.
//   merge(other)             Joins a front and a back.
//   finish(recipe)           The results of the window, and which of them are proven.
//
// A variance finishes in stages instead: variance(pivot, recipe), root(variance) and finish(result,
// pivot, recipe).

#include "cpu/select/rank_kernels.h"
#include "cpu/windows/window_kernels.h"
#include "exact/wide_ball.h"
#include "statistics/reducers/reducer.h"

namespace ndfold::cpu {

template <class L>
struct CountPart {
  using F64 = typename L::F64;

  F64 count{};

  // Gives x, with zero for NaN.
  NDFOLD_INLINE F64 counted(F64 x) {
    count = is_nan(x) ? count : count + 1;
    return is_nan(x) ? F64{} : x;
  }

  NDFOLD_INLINE void add(F64 x, F64& /*pivot*/, const WindowRecipe& /*recipe*/) { counted(x); }
  NDFOLD_INLINE void tidy() {}
  NDFOLD_INLINE void merge(const CountPart& other) { count += other.count; }

  NDFOLD_INLINE Verdict<L> finish(const WindowRecipe& /*recipe*/) const {
    return Verdict<L>::certain(count);
  }
};

// The greatest of keys, so that -0 < +0. They are unsigned, so that zero can stand for no value.
template <class L>
struct ExtremePart : CountPart<L> {
  using F64 = typename L::F64;
  using I64 = typename L::I64;
  using U64 = typename L::template Of<std::uint64_t>;

  U64 best{};

  static NDFOLD_INLINE std::int64_t turn(const WindowRecipe& recipe) {
    return recipe.takes_least ? kHighestInt64 : kLowestInt64;
  }

  NDFOLD_INLINE void add(F64 x, F64& /*pivot*/, const WindowRecipe& recipe) {
    this->counted(x);
    const auto key = reinterpret<U64>(reorder<double>(bits(x)) ^ turn(recipe));
    best = larger(is_nan(x) ? U64{} : key, best);
  }

  NDFOLD_INLINE void merge(const ExtremePart& other) {
    this->count += other.count;
    best = larger(best, other.best);
  }

  NDFOLD_INLINE Verdict<L> finish(const WindowRecipe& recipe) const {
    return Verdict<L>::certain(
        reinterpret<F64>(reorder<double>(reinterpret<I64>(best) ^ turn(recipe))));
  }
};

// float32 and narrower. Sums measure their errors, so their radii do not grow with the window
// unless something rounds.
template <class L>
struct NarrowSumPart : CountPart<L> {
  using F64 = typename L::F64;

  Ball<L> total{};

  NDFOLD_INLINE void take(F64 x) {
    const auto sum = two_sum_aside<L>(total.centre, x);
    total = {sum.rounded, L::add_aside(magnitude(sum.error), total.radius)};
  }

  NDFOLD_INLINE void add(F64 x, F64& /*pivot*/, const WindowRecipe& /*recipe*/) {
    take(this->counted(x));
  }

  NDFOLD_INLINE void merge(const NarrowSumPart& other) {
    this->count += other.count;
    take(other.total.centre);
    total.radius += other.total.radius;
  }

  // float64 cannot overflow here, so a total that is not finite is IEEE 754's answer.
  NDFOLD_INLINE Verdict<L> finish(const WindowRecipe& recipe) const {
    const F64 n = recipe.takes_mean ? L::max(this->count, splat<F64>(1.0)) : splat<F64>(1.0);
    if (L::all((total.radius == 0) & (n <= 0x1p28))) {
      return Verdict<L>::certain(recipe.takes_mean ? total.centre / n : total.centre);
    }
    return (total / n)
        .round(recipe.format)
        .overruled(!(magnitude(total.centre) < kInfinity), with_canonical_nan(total.centre));
  }
};

// The quotient of a ball by a whole number 1 <= n < 2^48, rounded to float64. It is cheaper than
// the ball's own division, and settles ties too.
//
// With q = fl(high / n), the centre's quotient is q + t / n, where t is the exact remainder plus
// `low`. Each midpoint near q lies at q + m, where m has at most 5 bits, so that nm is a float64.
// Any other t differs from nm by over half a place of m, times n. So if t is exact, c = fl(t / n)
// is m only if t / n is, and otherwise stays on its side: q + c rounds as the true quotient does.
// If not, c errs by at most u|c|, and the radius and t's error, which n only shrinks.
template <class L>
NDFOLD_INLINE Verdict<L> round_wide_quotient(const WideBall<L>& total, typename L::F64 n) {
  using F64 = typename L::F64;
  const auto [high, low] = two_sum_aside<L>(total.high, total.low);
  const F64 quotient = high / n;
  const auto rest = two_sum_aside<L>(remainder_of<L>(high, quotient, n), low);
  const F64 correction = rest.rounded / n;
  const F64 miss = total.radius + magnitude(rest.error);
  const F64 reach =
      miss == 0 ? F64{} : 2 * miss + (4 * kRoundoff * magnitude(correction) + kUnderflowLoss);
  const F64 lower = quotient + (correction - reach);
  const F64 upper = quotient + (correction + reach);
  // Above this the remainder is exact, and m is a normal number.
  const F64 size = high == 0 ? splat<F64>(1.0) : magnitude(high);
  return {upper, (size >= 0x1p-890 ? lower : splat<F64>(kNan)) == upper};
}

// What float64 needs beside a count: the largest magnitude tells an infinity from overflow.
template <class L>
struct PeakPart : CountPart<L> {
  using F64 = typename L::F64;

  F64 peak{};

  NDFOLD_INLINE void merge(const PeakPart& other) {
    this->count += other.count;
    peak = L::max(peak, other.peak);
  }

  // Wide integers reach float64 lanes rounded from 2^53 on, and then prove nothing.
  NDFOLD_INLINE Verdict<L> unless_rounded(Verdict<L> verdict, const WindowRecipe& recipe) const {
    if (recipe.has_wide_integers) verdict.proven = verdict.proven & (peak < 0x1p53);
    return verdict;
  }
};

template <class L>
struct WideSumPart : PeakPart<L> {
  using F64 = typename L::F64;

  WideBall<L> total{};

  NDFOLD_INLINE void take_low(F64 x) {
    const auto sum = two_sum_aside<L>(total.low, x);
    total.low = sum.rounded;
    total.radius = L::add_aside(magnitude(sum.error), total.radius);
  }

  NDFOLD_INLINE void take(F64 x) {
    const auto sum = two_sum_aside<L>(total.high, x);
    total.high = sum.rounded;
    take_low(sum.error);
  }

  NDFOLD_INLINE void add(F64 x, F64& /*pivot*/, const WindowRecipe& /*recipe*/) {
    this->peak = magnitude(x) < kInfinity ? L::max(magnitude(x), this->peak) : this->peak;
    take(this->counted(x));
  }

  NDFOLD_INLINE void merge(const WideSumPart& other) {
    PeakPart<L>::merge(other);
    take(other.total.high);
    take_low(other.total.low);
    total.radius += other.total.radius;
  }

  // The peak is that of the finite values. If no 2^63 of those could overflow, a total that is not
  // finite is IEEE 754's answer.
  NDFOLD_INLINE Verdict<L> finish(const WindowRecipe& recipe) const {
    Verdict<L> verdict;
    if (!recipe.takes_mean) {
      verdict = total.round(recipe.format);
    } else if (recipe.format.is_float64()) {
      verdict = round_wide_quotient(total, this->count);
    } else {
      verdict = total.round_quotient(this->count, recipe.format);
    }
    return this->unless_rounded(verdict, recipe)
        .overruled((!(magnitude(total.high) < kInfinity)) & (this->peak < 0x1p950),
                   with_canonical_nan(total.high));
  }
};

// Variances come from the sums S and Q of d = x - pivot and of its square, as (nQ - S^2) / (n (n -
// ddof)). Any pivot gives the right answer, but one from the window keeps that from cancelling. So
// the pivot is the first finite value that is offered, which is the one next to the boundary.
template <class V>
NDFOLD_INLINE void offer_pivot(V& pivot, V x) {
  pivot = magnitude(pivot) < kInfinity ? pivot : x;
}

// Settles what needs no arithmetic, and leaves unproven the divisors that the bounds exclude.
template <class L, class Mask>
NDFOLD_INLINE Verdict<L> settle_variance(Verdict<L> verdict, typename L::F64 freedom,
                                         Mask constant) {
  using F64 = typename L::F64;
  verdict.proven = verdict.proven & (freedom > 0) & (freedom < 0x1p60);
  return verdict.overruled(constant, freedom > 0 ? F64{} : splat<F64>(kNan));
}

template <class L>
struct NarrowVariancePart : CountPart<L> {
  using F64 = typename L::F64;

  F64 sum{};
  F64 squares{};

  NDFOLD_INLINE void add(F64 x, F64& pivot, const WindowRecipe& /*recipe*/) {
    offer_pivot(pivot, x);
    this->counted(x);
    const F64 offset = is_nan(x) ? F64{} : x - pivot;
    sum += offset;
    squares = L::multiply_add(offset, offset, squares);
  }

  NDFOLD_INLINE void merge(const NarrowVariancePart& other) {
    this->count += other.count;
    sum += other.sum;
    squares += other.squares;
  }

  // As in NarrowVariance, Q errs by at most (n + 3) u Q, and S by (n + 1) u sqrt(nQ). Since S^2 <=
  // nQ, the spread errs by (3n + 5) u nQ, and its own three operations add 3u nQ. The divisor
  // rounds twice, and so does the division: 4u of a quotient that nQ bounds too.
  NDFOLD_INLINE Ball<L> variance(F64 /*pivot*/, const WindowRecipe& recipe) const {
    const F64 n = this->count;
    const F64 scaled = n * squares;
    const F64 inverse = 1 / (n * (n - recipe.ddof));
    return {(scaled - sum * sum) * inverse,
            (3 * kRoundoff * n + 12 * kRoundoff) * (scaled * inverse)};
  }

  // As Ball::sqrt, with a bound in place of the root's measured error.
  static NDFOLD_INLINE Ball<L> root(const Ball<L>& variance) {
    const F64 root = L::sqrt(variance.centre);
    return {root, variance.radius / root + kRoundoff * root};
  }

  // In a narrow format's normal range, its midpoints are the float64 values whose bits are odd
  // multiples of `half`. So none lies between two ends if adding `half` takes both into the same
  // multiple of twice that. A radius is at least u of its centre, so a third covers their rounding.
  static NDFOLD_INLINE auto is_between_midpoints(const Ball<L>& ball, FloatFormat format) {
    const std::uint64_t half = std::uint64_t{1} << (52 - format.precision);
    const F64 lower = L::multiply_add(ball.radius, splat<F64>(-3.0), ball.centre);
    const F64 upper = L::multiply_add(ball.radius, splat<F64>(3.0), ball.centre);
    const auto moved = [](F64 end, std::uint64_t by) __attribute__((always_inline)) {
      return reinterpret<typename L::template Of<std::uint64_t>>(end) + by;
    };
    return (lower >= power_of_two(format.min_exponent())) &
           ((moved(lower, half - 1) ^ moved(upper, half)) < 2 * half);
  }

  // A result in that range needs no limit on `freedom`: nothing has underflowed on the way to it.
  NDFOLD_INLINE Verdict<L> finish(const Ball<L>& result, F64 /*pivot*/,
                                  const WindowRecipe& recipe) const {
    if (L::all((is_between_midpoints(result, recipe.format) & (this->count > recipe.ddof)) |
               (this->count < recipe.min_count))) {
      return Verdict<L>::certain(result.centre);
    }
    return settle_variance(result.round(recipe.format), this->count - recipe.ddof,
                           (squares == 0) | (this->count < 2))
        .overruled(!(squares < kInfinity), splat<F64>(kNan));
  }
};

// A float64 sum, and the float64 sum of what it left out.
template <class L>
struct LoosePair {
  using F64 = typename L::F64;

  F64 high{};
  F64 low{};

  NDFOLD_INLINE void add(F64 term, F64 rest) {
    const auto sum = two_sum_aside<L>(high, term);
    *this = {sum.rounded, low + (sum.error + rest)};
  }

  NDFOLD_INLINE void tidy() {
    const auto sum = two_sum(high, low);
    *this = {sum.rounded, sum.error};
  }
};

// The variance of n values, given a bound on the error of the spread nQ - S^2. That must cover nine
// roundings of the spread's low word, and 40u^2 of the spread for the division.
//
// Underflow loses a few times 2^-1074 at each step. Multiplied by n and divided by n (n - ddof),
// where n - ddof >= 2^-53 n, that stays below kUnderflowLoss.
template <class L>
NDFOLD_INLINE WideBall<L> wide_variance(typename L::F64 n, const LoosePair<L>& sum,
                                        const LoosePair<L>& squares, typename L::F64 error,
                                        const WindowRecipe& recipe) {
  using F64 = typename L::F64;
  const auto scaled = two_product<L>(squares.high, n);
  const auto square = two_product<L>(sum.high, sum.high);
  const F64 lows = L::multiply_add(squares.low, n, scaled.error) -
                   L::multiply_add(sum.high + sum.high + sum.low, sum.low, square.error);
  // Dekker's two-sum is exact, unless the difference is negative and so no larger than `lows`.
  const F64 high = scaled.rounded - square.rounded;
  const F64 low = ((scaled.rounded - high) - square.rounded) + lows;
  const F64 spread = high + low;

  Split<F64> divisor{n * (n - recipe.ddof), F64{}};
  if (!recipe.has_exact_divisor) {
    const auto freedom = two_sum(n, splat<F64>(-recipe.ddof));
    divisor = two_product<L>(n, freedom.rounded);
    divisor.error = L::multiply_add(n, freedom.error, divisor.error);
  }
  const F64 inverse = 1 / divisor.rounded;
  const F64 first = spread * inverse;
  const F64 rest = (remainder_of<L>(spread, first, divisor.rounded) + (low - (spread - high))) -
                   first * divisor.error;

  return {first, rest * inverse, L::multiply_add(error, inverse, splat<F64>(kUnderflowLoss))};
}

template <class L>
struct WideVariancePart : PeakPart<L> {
  using F64 = typename L::F64;

  LoosePair<L> sum{};
  LoosePair<L> squares{};

  NDFOLD_INLINE void add(F64 x, F64& pivot, const WindowRecipe& /*recipe*/) {
    offer_pivot(pivot, x);
    this->peak = L::max(magnitude(x), this->peak);
    const auto [offset, rest] = two_sum_aside<L>(this->counted(x), is_nan(x) ? F64{} : -pivot);
    sum.add(offset, rest);
    const auto square = two_product<L>(offset, offset);
    squares.add(square.rounded, L::multiply_add(offset + offset, rest, square.error));
  }

  NDFOLD_INLINE void tidy() {
    sum.tidy();
    squares.tidy();
  }

  NDFOLD_INLINE void merge(const WideVariancePart& other) {
    PeakPart<L>::merge(other);
    sum.add(other.sum.high, other.sum.low);
    squares.add(other.squares.high, other.squares.low);
  }

  // Let k = min(n, kUntidySteps), and A = sum|d| <= sqrt(nQ). In a part, the low words stay
  // within (k + 2) u A and (k + 4) u Q: each step since tidying adds u of the total, tidying leaves
  // as much, and the rests add up to u A and 3u Q. Each step rounds a low word once, and what it
  // adds to it once more. The squares' rests round by 5u^2 Q in all, and leave out u^2 Q. With the
  // merge as two more steps, S errs by (n + 2)(k + 4) u^2 A and Q by (n + 2)(k + 8) u^2 Q. In the
  // spread, S's error counts twice, which makes (n + 2)(3k + 16) u^2 nQ.
  //
  // The spread's low word is within (3k + 14) u nQ. With what wide_variance asks for, all of it is
  // below (n + 14)(3k + 16) u^2 nQ.
  NDFOLD_INLINE WideBall<L> variance(F64 /*pivot*/, const WindowRecipe& recipe) const {
    const F64 n = this->count;
    constexpr double kUnit = kRoundoff * kRoundoff;
    const F64 steps = L::min(n, splat<F64>(static_cast<double>(kUntidySteps)));
    const F64 relative = (n + 14) * (3 * kUnit * steps + 16 * kUnit);
    return wide_variance(n, sum, squares, relative * (n * squares.high), recipe);
  }

  // As WideBall::sqrt, with |t| <= 10u s^2 since `low` is within 8u of `high`. The Newton step then
  // misses by 13u^2 s, and its three roundings add 15u^2 s. The radius holds kUnderflowLoss
  // already.
  static NDFOLD_INLINE WideBall<L> root(const WideBall<L>& variance) {
    const F64 root = L::sqrt(variance.high);
    const F64 slope = 0.5 / root;
    return {root, (remainder_of<L>(variance.high, root, root) + variance.low) * slope,
            L::multiply_add(variance.radius + variance.radius, slope,
                            28 * kRoundoff * kRoundoff * root)};
  }

  // As WideBall::round, for balls whose radii are far more than the rounding error of `low`.
  static NDFOLD_INLINE Verdict<L> round(const WideBall<L>& ball, FloatFormat format) {
    if (!format.is_float64()) return ball.round(format);
    const F64 lower = ball.high + L::multiply_add(ball.radius, splat<F64>(-3.0), ball.low);
    const F64 upper = ball.high + L::multiply_add(ball.radius, splat<F64>(3.0), ball.low);
    return {upper, upper - lower == 0};
  }

  // Any other value lies so far from a pivot of 2^-400 or more that its square cannot vanish.
  NDFOLD_INLINE Verdict<L> finish(const WideBall<L>& result, F64 pivot,
                                  const WindowRecipe& recipe) const {
    const F64 variety = magnitude(pivot) >= 0x1p-400 ? squares.high : this->peak;
    const Verdict<L> verdict =
        settle_variance(round(result, recipe.format), this->count - recipe.ddof,
                        (variety == 0) | (this->count < 2));
    return this->unless_rounded(verdict, recipe)
        .overruled(this->peak == kInfinity, splat<F64>(kNan));
  }
};

}  // namespace ndfold::cpu
