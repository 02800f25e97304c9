// The bounds and proofs of the power sums, against MPFR.

#include "statistics/reducers/moments.h"

#include <vector>

#include "real.h"

namespace ndfold::moments_test {

using L = ScalarLanes;
using Pairs = std::vector<std::pair<double, double>>;

// Of two blocks, each about its own first value.
template <class R>
auto state_of(const Pairs& pairs, std::size_t cut) {
  using T = typename R::Element;
  const Recipe recipe;
  const R reducer(recipe);
  typename R::State state;
  for (const std::span part : {std::span(pairs).first(cut), std::span(pairs).subspan(cut)}) {
    auto block = reducer.open(part.empty() ? 0 : static_cast<T>(part[0].first));
    for (const auto& [x, w] : part)
      reducer.add(block, static_cast<T>(x), static_cast<T>(w), KeepAll{});
    state.merge(reducer.close(block, 0, {static_cast<double>(part.size()), 0, 0}));
  }
  return state;
}

template <class T, bool kWeighted>
void expect_sums_to_hold(const Pairs& pairs, std::size_t cut) {
  using R = PowerSums<L, T, kWeighted>;
  const auto state = state_of<R>(pairs, cut);
  Real sums[R::kOrder + 1];
  for (const auto& [x, w] : pairs) {
    Real term = kWeighted ? static_cast<T>(w) : 1.0;
    for (Real& sum : sums) {
      sum = sum + term;
      term = term * (Real(static_cast<T>(x)) - state.pivot);
    }
  }
  for (int j = 0; j <= R::kOrder; ++j) EXPECT_TRUE(holds(state.sums[j], sums[j])) << j;
}

TEST_F(Exact, BallsOfPowersHoldTheExactSums) {
  for (int round = 0; round < 60 && !HasFailure(); ++round) {
    Pairs pairs(round % 6 == 0 ? 256 : 2 + round % 4);
    for (auto& pair : pairs) pair = {draw(-30, 10), std::abs(draw(-20, 20))};
    for (const std::size_t cut : {pairs.size(), pairs.size() / 2}) {
      expect_sums_to_hold<float, false>(pairs, cut);
      expect_sums_to_hold<float, true>(pairs, cut);
      expect_sums_to_hold<double, false>(pairs, cut);
      expect_sums_to_hold<double, true>(pairs, cut);
    }
  }
}

TEST_F(Exact, BallsOfPowersCoverUnderflow) {
  expect_sums_to_hold<double, false>({{0, 1}, {0x1.3p-600, 1}, {0x1.7p-300, 1}}, 3);
  // The weight's product with the distance loses bits, and is then multiplied by that again.
  expect_sums_to_hold<double, true>({{0.5, 0}, {0x1p83, 0x3p-1074}}, 2);
}

TEST_F(Exact, PowersProveNothingOfNegativeWeightsOrOfOverflow) {
  const Recipe spread{.statistic = statistics::kWeightedVariance};
  using Weighted = PowerSums<L, double, true>;
  EXPECT_FALSE(Weighted(spread).finish(state_of<Weighted>({{0, 4}, {1, -1}, {2, 3}}, 3)).proven);
  const Recipe skewness{.statistic = statistics::kSkewness};
  using Plain = PowerSums<L, double, false>;
  EXPECT_FALSE(Plain(skewness).finish(state_of<Plain>({{0, 1}, {1, 1}, {1e200, 1}}, 3)).proven);
}

}  // namespace ndfold::moments_test
