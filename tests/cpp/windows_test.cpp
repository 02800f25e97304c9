#include "ndfold/windows.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "expect_error.h"
#include "ndfold/ndfold.h"

namespace ndfold::windows_test {

std::vector<double> values_of(const Tensor& result) {
  const Tensor wide = astype(result, DType::kFloat64);
  const auto* first = reinterpret_cast<const double*>(wide.data());
  return {first, first + wide.size()};
}

TEST(Rolling, ForgetsAnOutlier) {
  const double data[] = {1, 1e300, 2, 4, NAN, 8};
  const auto results =
      rolling_each(Tensor::borrow(data, {6}), 2, {"sum", "count"}, {.min_count = 1});
  EXPECT_THAT(values_of(results[0]), testing::ElementsAre(1, 1e300, 1e300, 6, 4, 8));
  EXPECT_THAT(values_of(results[1]), testing::ElementsAre(1, 2, 2, 2, 1, 1));
}

TEST(Rolling, TakesTimesAndQuantiles) {
  const float data[] = {4, 2, 8, 6};
  const std::int32_t times[] = {0, 1, 2, 9};
  const Tensor x = Tensor::borrow(data, {4});
  EXPECT_THAT(
      values_of(rolling(x, 2.5, "quantile", {.times = Tensor::borrow(times, {4}), .q = 0.25})),
      testing::ElementsAre(4, 2.5, 3, 6));
  EXPECT_THAT([&] { rolling(x, 2, "sum", {.times = x}); }, fails_with(ErrorKind::kValue, "sorted"));
}

// Small whole numbers sum exactly, so one division gives a correctly rounded mean or variance.
void expect_plain_results(const Tensor& x, std::int64_t window) {
  const std::int64_t length = x.shape()[0];
  const std::int64_t columns = x.shape()[1];
  const std::vector<double> data = values_of(x);
  std::vector<std::vector<double>> got;
  for (const Tensor& result : rolling_each(x, window, {"mean", "var", "max", "median"},
                                           {.axis = 0, .min_count = 1, .center = true})) {
    got.push_back(values_of(result));
  }
  for (std::int64_t i = 0; i < x.size(); i += 1 + x.size() / 60) {
    const std::int64_t start = i / columns - window / 2;
    std::vector<double> held;
    double sum = 0;
    double squares = 0;
    for (auto row = std::max<std::int64_t>(start, 0); row < std::min(start + window, length);
         ++row) {
      held.push_back(data[row * columns + i % columns]);
      sum += held.back();
      squares += held.back() * held.back();
    }
    std::ranges::sort(held);
    const auto n = static_cast<double>(held.size());
    const double median = (held[(held.size() - 1) / 2] + held[held.size() / 2]) / 2;
    const double want[] = {sum / n, (n * squares - sum * sum) / (n * n), held.back(), median};
    for (std::size_t k = 0; k < got.size(); ++k) {
      ASSERT_EQ(got[k][i], Scalar(want[k]).cast(x.dtype()).as<double>()) << k << " at " << i;
    }
  }
}

TEST(Rolling, SlidesInEveryArrangementOfLanes) {
  for (const Shape& shape : {Shape{50'001, 1}, Shape{700, 3}, Shape{600, 83}}) {
    const Tensor steps = arange(0, shape[0] * shape[1]);
    const Tensor whole = reshape(remainder(steps * steps, 1009), shape);
    for (const std::int64_t window : {1, 10, 256, 301}) {
      expect_plain_results(astype(whole, DType::kFloat32), window);
      expect_plain_results(astype(whole, DType::kFloat64), window);
    }
  }
}

TEST(WeightedQuantile, PicksByTheShareOfTheWeight) {
  const double data[] = {30, 10, 20};
  const double weights[] = {2, 1, 1};
  const double q[] = {0.25, 0.5, 0.51};
  EXPECT_THAT(values_of(quantile(Tensor::borrow(data, {3}), Tensor::borrow(q, {3}),
                                 {.method = QuantileMethod::kInvertedCdf,
                                  .weights = Tensor::borrow(weights, {3})})),
              testing::ElementsAre(10, 20, 30));
}

}  // namespace ndfold::windows_test
