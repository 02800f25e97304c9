// The reducers' error bounds, against MPFR.

#include <vector>

#include "real.h"
#include "statistics/reducers/variance.h"

namespace ndfold::reducers_test {

template <class R>
typename R::State one_block(DType dtype, const std::vector<double>& values) {
  using T = typename R::Element;
  const Recipe recipe{.input = dtype};
  const R reducer(recipe);
  auto block = reducer.open(static_cast<T>(values[0]));
  for (const double x : values) reducer.add(block, static_cast<T>(x), KeepAll{});
  return reducer.close(block, 0, {static_cast<double>(values.size()), 0, 0});
}

// The same, with the values dealt out to several lanes whose unbounded states are merged.
template <class R>
typename R::State merged_lanes(const std::vector<double>& values, std::size_t lanes) {
  using T = typename R::Element;
  const Recipe recipe{.input = dtype_of<T>()};
  const R reducer(recipe);
  std::vector blocks(lanes, reducer.open(static_cast<T>(values[0])));
  for (std::size_t i = 0; i < values.size(); ++i) {
    reducer.add(blocks[i % lanes], static_cast<T>(values[i]), KeepAll{});
  }
  if constexpr (requires { R::join(blocks[0], blocks[0]); }) {
    for (; lanes > 12; --lanes) R::join(blocks[0], blocks[lanes - 1]);
  }
  auto unbounded = reducer.unbounded(blocks[0], 0);
  for (std::size_t lane = 1; lane < lanes; ++lane)
    unbounded.merge(reducer.unbounded(blocks[lane], 0));
  return reducer.close(unbounded, static_cast<double>(values.size()));
}

// The sums of the offsets from `pivot`, and of their squares.
std::pair<Real, Real> sums_about(const std::vector<double>& values, double pivot) {
  std::pair<Real, Real> result;
  for (const double x : values) {
    const Real offset = Real(x) - pivot;
    result = {result.first + offset, result.second + offset * offset};
  }
  return result;
}

TEST_F(Exact, BoundsOfMergedLanesHoldTheExactSums) {
  using L = ScalarLanes;
  for (int round = 0; round < 200 && !HasFailure(); ++round) {
    // One lane has another scale than the rest, so that no lane alone shows the span.
    const std::size_t lanes = 16;
    const std::size_t odd_lane = random_() % lanes;
    std::vector<double> values(1 + random_() % kMaxUnboundedCount);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const int exponent = i % lanes == odd_lane ? round % 100 - 50 : 0;
      values[i] = static_cast<float>(std::ldexp(1 + draw(0, 0) / 2, exponent));
    }
    const auto [sum, squares] = sums_about(values, 0);
    EXPECT_TRUE(holds(merged_lanes<NarrowSum<L, false>>(values, lanes).total, sum));
    EXPECT_TRUE(holds(merged_lanes<NarrowNorm2<L>>(values, lanes).squares, squares));
    const auto spread = merged_lanes<NarrowVariance<L>>(values, lanes);
    const auto [offsets, squared_offsets] = sums_about(values, values[0]);
    EXPECT_TRUE(holds(spread.sum, offsets));
    EXPECT_TRUE(holds(spread.squares, squared_offsets));
  }
}

TEST_F(Exact, BoundsOfMergedWideLanesHoldTheExactSums) {
  using L = ScalarLanes;
  for (int round = 0; round < 200 && !HasFailure(); ++round) {
    const std::size_t lanes = 8;
    const std::size_t odd_lane = random_() % lanes;
    std::vector<double> values(1 + random_() % (round % 2 == 0 ? kMaxUnboundedCount : 12));
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = std::ldexp(1 + draw(0, 0) / 2, i % lanes == odd_lane ? round - 100 : 0);
    }
    const auto [sum, squares] = sums_about(values, 0);
    EXPECT_TRUE(holds(merged_lanes<WideSum<L, false>>(values, lanes).total, sum));
    EXPECT_TRUE(holds(merged_lanes<WideNorm2<L>>(values, lanes).squares, squares));
    const auto moments = merged_lanes<WideVariance<L>>(values, lanes);
    EXPECT_TRUE(holds(moments.sum, sum));
    EXPECT_TRUE(holds(moments.squares, squares));
  }
}

TEST_F(Exact, BlockBoundsHoldTheExactSums) {
  using L = ScalarLanes;
  for (int round = 0; round < 400 && !HasFailure(); ++round) {
    // Spans on both sides of where the span proof ends, and signs that let errors pile up.
    std::vector<double> wide(1 + random_() % kMaxBlockSteps);
    for (double& x : wide)
      x = std::ldexp(1 + draw(0, 0) / 2, -static_cast<int>(random_() % 2) * (round % 70));
    std::vector<double> narrow = wide;
    for (double& x : narrow) x = static_cast<float>(x);

    const auto [narrow_sum, narrow_squares] = sums_about(narrow, 0);
    EXPECT_TRUE(holds(one_block<NarrowSum<L, false>>(DType::kFloat32, narrow).total, narrow_sum));
    EXPECT_TRUE(holds(one_block<NarrowNorm2<L>>(DType::kFloat32, narrow).squares, narrow_squares));

    auto spread = one_block<NarrowVariance<L>>(DType::kFloat32, narrow);
    const std::vector<double> other_pivot{static_cast<float>(draw(-70, 3)), narrow[0]};
    spread.merge(one_block<NarrowVariance<L>>(DType::kFloat32, other_pivot));
    narrow.insert(narrow.end(), other_pivot.begin(), other_pivot.end());
    const auto [offsets, squared_offsets] = sums_about(narrow, narrow[0]);
    EXPECT_TRUE(holds(spread.sum, offsets));
    EXPECT_TRUE(holds(spread.squares, squared_offsets));

    const auto [wide_sum, wide_squares] = sums_about(wide, 0);
    EXPECT_TRUE(holds(one_block<WideSum<L, false>>(DType::kFloat64, wide).total, wide_sum));
    const auto moments = one_block<WideVariance<L>>(DType::kFloat64, wide);
    EXPECT_TRUE(holds(moments.sum, wide_sum));
    EXPECT_TRUE(holds(moments.squares, wide_squares));
  }
}

}  // namespace ndfold::reducers_test
