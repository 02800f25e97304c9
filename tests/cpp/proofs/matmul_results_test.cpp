// Matrix products whose rounding hangs on their last bits, against MPFR.

#include <vector>

#include "ndfold/ndfold.h"
#include "real.h"

namespace ndfold::matmul_results_test {

// With so many equal results, the tile goes through every number of words. One alone is redone.
void expect_rounded_once(const std::vector<double>& a, const std::vector<double>& b, DType dtype) {
  const std::int64_t depth = std::ssize(a);
  Real exact;
  for (std::int64_t i = 0; i < depth; ++i) exact = exact + Real(a[i]) * b[i];
  for (const std::int64_t side : {1, 9}) {
    const auto matrix = [&](const std::vector<double>& row) {
      return astype(broadcast_to(Tensor::borrow(row.data(), {depth}), {side, depth}), dtype);
    };
    ASSERT_EQ(linear(matrix(a), matrix(b)).item<double>({0, 0}), exact.rounded(dtype));
  }
}

TEST_F(Exact, AFaintTermBreaksATie) {
  for (int faint = -50; faint > -75 && !HasFailure(); --faint) {
    // The last two terms leave the first of them behind, in the lowest bit of a larger value.
    const double larger = std::ldexp(1, faint + 22);
    const std::vector<double> a{1, 0x1p-24, larger + std::ldexp(1, faint), -larger};
    expect_rounded_once(a, {1, 1, 1, 1}, DType::kFloat32);
  }
}

// Each small term is lost in float64, and together they pass a midpoint of float32.
TEST_F(Exact, LostTermsPassAMidpoint) {
  std::vector<double> a(128, 0x1.6ap-27);
  std::vector<double> b = a;
  a[0] = b[0] = 1;
  a[1] = 0x1p-12 * (1 - 0x1p-22);
  b[1] = 0x1p-12 * (1 + 0x1p-24 * 2);
  for (const double share : {0.5, 1.0, 1.5}) {
    a[2] = 0x1p-24 * share;
    b[2] = -0x1p-24;
    expect_rounded_once(a, b, DType::kFloat32);
  }
}

TEST_F(Exact, TheBiasMayBreakATie) {
  const std::vector<float> x{0x1p-24F, 0x1p-60F};
  const Tensor result = linear(Tensor::borrow(x.data(), {2}), ones({2}, {DType::kFloat32}),
                               ones({}, {DType::kFloat32}));
  EXPECT_EQ(result.item<float>(), 1 + 0x1p-23F);
}

TEST_F(Exact, SubnormalResultsHaveFewerBits) {
  expect_rounded_once({0x1p-75, 0x1p-110}, {0x1p-75, 0x1p-110}, DType::kFloat32);
}

TEST_F(Exact, LargeSumsCancelToTheirLastBits) {
  for (int trial = 0; trial < 16 && !HasFailure(); ++trial) {
    std::vector<double> a;
    std::vector<double> b;
    Real sum;
    // Equal terms drive each level as far as it can go.
    const double x = 1.9 + draw(-4, -4);
    const double y = 1.9 + draw(-4, -4);
    while (a.size() < 128) {
      a.push_back(x);
      b.push_back(y + (trial % 2 == 0 ? 0 : draw(-8, -8)));
      sum = sum + Real(a.back()) * b.back();
    }
    const double share = (sum / 128).rounded(DType::kFloat64);
    a.insert(a.end(), 128, -2);
    b.insert(b.end(), 128, share / 2);
    expect_rounded_once(a, b, DType::kFloat64);
  }
}

TEST_F(Exact, ProductsThatUnderflowStillCount) {
  expect_rounded_once(std::vector(40, 0x1p-538), std::vector(40, 0x1p-538), DType::kFloat64);
}

}  // namespace ndfold::matmul_results_test
