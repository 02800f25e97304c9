// The C++ functions for groups, weights and higher moments.

#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "ndfold/ndfold.h"

namespace ndfold::groups_test {

constexpr std::array kValues{1e17, 4.0, 1.0, 8.0, -1e17, 5.0};
constexpr std::array kLabels{0, 2, 0, 2, 0, -1};

Tensor values() { return Tensor::borrow(kValues.data(), {6}); }
Tensor labels() { return Tensor::borrow(kLabels.data(), {6}); }

TEST(Groups, HaveTheStatisticsOfTheirOwnElements) {
  const auto found =
      describe_groups(values(), labels(), {"sum", "argmax", "last", "quantile"}, {.q = 0.25});
  EXPECT_EQ(found[0].second.shape(), Shape{3});
  EXPECT_EQ(found[0].second.item<double>({0}), 1);
  EXPECT_EQ(found[1].second.item<int>({1}), -1);
  EXPECT_EQ(found[1].second.item<int>({2}), 3);
  EXPECT_EQ(found[2].second.item<double>({2}), 8);
  EXPECT_EQ(found[3].second.item<double>({2}), 5);
  EXPECT_TRUE(std::isnan(grouped(values(), labels(), "sum", {.min_count = 3}).item<double>({2})));
  EXPECT_THROW(grouped(values(), labels(), "sum", {.size = 2}), Error);
}

// Each way of reading, with enough elements for threads: scattered, gathered and in place.
TEST(Groups, AgreeWithEachGroupReducedAlone) {
  for (const std::int64_t columns : {1, 3, 70}) {
    const std::int64_t rows = 140'000 / columns;
    const Tensor x = reshape(sqrt(arange(0, rows * columns)), {rows, columns});
    for (const std::int64_t run : {std::int64_t{1}, std::int64_t{50}, rows / 5}) {
      const Tensor codes = remainder(floor_divide(arange(0, rows), run), 5);
      const std::vector<std::string> names{"mean", "std", "skew", "max", "count"};
      const auto got = describe_groups(x, codes, names, {.axis = 0});
      const auto want = describe(x, names, {.axis = 0, .where = expand_dims(codes == 3, 1)});
      for (std::size_t i = 0; i < names.size(); ++i) {
        EXPECT_TRUE(all(index(got[i].second, {3}) == want[i].second).item<bool>()) << names[i];
      }
    }
  }
}

TEST(Moments, HaveTheirDefinitions) {
  constexpr std::array kSample{0.0, 0.0, 0.0, 4.0};
  constexpr std::array kWeights{1, 0, 2, 1};
  const Tensor x = Tensor::borrow(kSample.data(), {4});
  const Tensor weights = Tensor::borrow(kWeights.data(), {4});
  EXPECT_EQ(skew(x, {.bias = false}).item<double>(), 2);
  EXPECT_EQ(kurtosis(x, {.fisher = false}).item<double>(), 7.0 / 3);
  EXPECT_EQ(weighted_sum(x, weights).item<double>(), 4);
  EXPECT_EQ(weighted_var(x, weights).item<double>(), 3);
  EXPECT_EQ(weighted_std(x, weights, {.ddof = 1}).item<double>(), 2);
  EXPECT_EQ(histogram(x, {.bins = 2, .weights = weights}).counts.item<int>({0}), 3);
}

}  // namespace ndfold::groups_test
