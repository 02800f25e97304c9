#pragma once

// The fast pass's proof settles nearly every cell. See Note [Balls].

#include "statistics/reducers/variance.h"

namespace ndfold::cells {

NDFOLD_INLINE constexpr bool is_proven_from_sums(Finish finish) {
  return finish == Finish::kTotal || finish == Finish::kMean || finish == Finish::kVariance ||
         finish == Finish::kWeightedMean;
}

NDFOLD_INLINE Summed only_sum(const Statistic& statistic) {
  return static_cast<Summed>(__builtin_ctz(statistic.sums.bits));
}

// For those finishes, and cells of finite values. ball(sum) is a WideBall of one of their sums.
template <class L, class BallOf>
NDFOLD_INLINE Verdict<L> prove_from_sums(const Recipe& recipe, typename L::F64 count,
                                         const BallOf& ball) {
  if (recipe.statistic.finish == Finish::kVariance) {
    return finish_variance<L>(recipe, count, ball(kSumX), ball(kSumXX), count < 2);
  }
  if (recipe.statistic.finish == Finish::kWeightedMean) {
    return (ball(kSumXY) / ball(kSumY))
        .round(recipe.format())
        .overruled(count == 0, splat<typename L::F64>(kNan));
  }
  const WideBall<L> total = plus_initial(ball(only_sum(recipe.statistic)), recipe);
  return finish_sum<L>(recipe, recipe.statistic.takes_root ? total.sqrt() : total, count);
}

}  // namespace ndfold::cells
