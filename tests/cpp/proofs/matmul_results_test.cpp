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
