#include "ndfold/matmul.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "ndfold/ndfold.h"

namespace ndfold::matmul_test {

// Entry (i, j) is i + j. The sums of their products have a closed form.
Tensor ramp(std::int64_t rows, std::int64_t columns, DType dtype) {
  return astype(expand_dims(arange(0, rows), 1) + arange(0, columns), dtype);
}

TEST(Matmul, EveryReadingGivesTheClosedForm) {
  constexpr std::array<std::array<std::int64_t, 3>, 5> kShapes{
      {{1, 77, 37}, {3, 9001, 2}, {7, 45, 21}, {13, 9001, 35}, {150, 131, 140}}};
  for (const auto& [rows, depth, columns] : kShapes) {
    const Tensor i = expand_dims(arange(0, rows), 1);
    const Tensor j = arange(0, columns);
    const Tensor want = i * j * depth + (i + j) * (depth * (depth - 1) / 2) +
                        (depth - 1) * depth * (2 * depth - 1) / 6;
    for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
      const Tensor a = ramp(rows, depth, dtype);
      for (const Tensor& got :
           {matmul(a, ramp(depth, columns, dtype)), linear(a, ramp(columns, depth, dtype))}) {
        EXPECT_TRUE(all(got == astype(want, dtype)).item<bool>()) << rows << " rows";
      }
    }
  }
}

TEST(Matmul, ContractsAnyAxes) {
  const Tensor a = ramp(2, 3, DType::kFloat64);
  EXPECT_EQ(tensordot(a, a, {0, 1}, {0, 1}).item<double>(), 19);
  EXPECT_EQ(dot(a, ones({3})).item<double>({1}), 6);
  EXPECT_EQ(linear(a, a, full({2}, 0.5)).item<double>({0, 1}), 8.5);
  EXPECT_THROW(matmul(a, a), Error);
}

TEST(Covariance, IgnoresAnOffset) {
  const Tensor x = ramp(40, 12, DType::kFloat64) + 1e15;
  EXPECT_EQ(cov(x).item<double>({39, 1}), 13);
  EXPECT_EQ(cov(x, {.ddof = 0, .frequencies = arange(0, 12) < 3}).item<double>({0, 7}), 2.0 / 3);
  EXPECT_EQ(corrcoef(x, 0).item<double>({2, 5}), 1);
  EXPECT_TRUE(std::isnan(corrcoef(ones({5})).item<double>()));
}

}  // namespace ndfold::matmul_test
