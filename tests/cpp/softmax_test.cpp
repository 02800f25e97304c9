#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "ndfold/ndfold.h"

namespace ndfold::softmax_test {

TEST(Softmax, SurvivesALargeOffset) {
  const std::array values{1000.0, 1000.0, -3.0, -3.0};
  const Tensor x = Tensor::borrow(values.data(), {2, 2});
  const std::array<std::int64_t, 2> classes{1, -100};
  const Tensor target = Tensor::borrow(classes.data(), {2});
  EXPECT_DOUBLE_EQ(logsumexp(x).item<double>(), 1000 + std::numbers::ln2);
  EXPECT_DOUBLE_EQ(log_sum(x).item<double>(), std::log(1994.0));
  EXPECT_EQ(softmax(x, 1).item<double>({1, 0}), 0.5);
  EXPECT_EQ(log_softmax(x, 0).item<double>({1, 0}), -1003);
  EXPECT_DOUBLE_EQ(cross_entropy(x, target).item<double>(), std::numbers::ln2);
  EXPECT_EQ(cross_entropy_rows(x, target).item<double>({1}), 0);
}

TEST(Softmax, SmoothsTheLabelsOfALoss) {
  const std::array values{0.0, -1000.0, 5.0, 7.0};
  const std::array<std::int64_t, 2> classes{0, -100};
  const Tensor loss =
      cross_entropy(Tensor::borrow(values.data(), {2, 2}), Tensor::borrow(classes.data(), {2}),
                    {.weight = full({2}, 0x1p-1074), .label_smoothing = 0.5});
  EXPECT_EQ(loss.item<double>(), 250);
}

TEST(Normalization, TakesABiasAlone) {
  const std::array values{3.0F, -3.0F, 10000.0F, 10002.0F};
  const Tensor x = Tensor::borrow(values.data(), {2, 2});
  const NormalizationOptions options{.bias = full({2}, 5.0), .eps = 0};
  EXPECT_EQ(layer_norm(x, -1, options).item<float>({1, 0}), 4);
  EXPECT_EQ(rms_norm(x, -1, options).item<float>({0, 0}), 6);
  EXPECT_EQ(group_norm(x, 1, options).item<float>({1, 1}), 6);
}

}  // namespace ndfold::softmax_test
