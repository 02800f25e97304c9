// Records and their strays, through streams of groups, against MPFR.

#include <vector>

#include "ndfold/ndfold.h"
#include "real.h"

namespace ndfold::records_test {

// Two groups that take turns. Their variances hang on the squares' lowest bits, and the sums are
// cancelled word by word, so that an error in any bit shows.
void expect_exact_groups(const std::vector<double>& values) {
  const std::int64_t count = std::ssize(values);
  Real total;
  Real squares;
  for (std::int64_t i = 0; i < count; i += 2) {
    total = total + values[i];
    squares = squares + Real(values[i]) * values[i];
  }
  const double size = static_cast<double>(count) / 2;
  Accumulator stream({"sum", "var"}, {.size = 2});
  stream.update(Tensor::borrow(values.data(), {count}), {.labels = remainder(arange(0, count), 2)});
  ASSERT_EQ(stream.result()[1].second.item<double>({0}),
            ((squares * size - total * total) / (size * size)).rounded(DType::kFloat64));
  for (Real left = total; !left.is_within(0);) {
    const double word = left.rounded(DType::kFloat64);
    ASSERT_EQ(stream.result()[0].second.item<double>({0}), word);
    stream.update(full({1}, -word), {.labels = arange(0, 1)});
    left = left - word;
  }
  ASSERT_EQ(stream.result()[0].second.item<double>({0}), 0);
}

TEST_F(Exact, RecordsLoseNothingOfAnySpan) {
  for (int span = 0; span < 1000 && !HasFailure(); span += span < 296 ? 37 : 330) {
    std::vector<double> values(4000);
    for (double& x : values) x = draw(-span, 0);
    expect_exact_groups(values);
  }
}

TEST_F(Exact, RecordsKeepEveryBitOfSquares) {
  std::vector<double> values(4000);
  for (double& x : values) x = 1.7 + draw(-45, -45);
  expect_exact_groups(values);
}

// The sample misses most of these, which lie at every distance from the grid.
TEST_F(Exact, StraysAreKeptWhole) {
  for (int exponent = -120; exponent <= 120 && !HasFailure(); exponent += 24) {
    std::vector<double> values(20000, 1.5);
    for (int i = 0; i < 4; ++i) values[random_() % 10000 * 2] = draw(exponent - 12, exponent + 12);
    expect_exact_groups(values);
  }
}

}  // namespace ndfold::records_test
