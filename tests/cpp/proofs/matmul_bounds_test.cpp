// The radii of a tile's sums, against MPFR, on data that rounds as badly as it can.

#include <vector>

#include "cpu/matmul/tile_summer.h"
#include "real.h"

namespace ndfold::cpu::matmul::bounds_test {

// The same vector, so many times.
template <class T>
Vectors repeated(const std::vector<T>& values) {
  return {reinterpret_cast<const std::byte*>(values.data()), 0, sizeof(T), dtype_of<T>()};
}

void expect_within_radius(const Product& product, int words, const Real& exact) {
  const Schedule schedule(product, words);
  TileSummer summer(schedule);
  summer.start(product, schedule.tile(0));
  summer.sum(words);
  const TileSums& sums = summer.sums();
  Real error = exact;
  for (int i = 0; i < words; ++i) error = error - sums.planes.words[i][0];
  ASSERT_TRUE(error.is_within(sums.row_scales[0] * sums.column_scales[0] * sums.error + sums.loss));
}

// In panels, along the vectors and across them.
template <class T>
void expect_every_reading_within(const std::vector<T>& a, const std::vector<T>& b, int words) {
  Real exact;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] != 0) exact = exact + Real(a[i]) * b[i];
  }
  const std::int64_t depth = std::ssize(a);
  expect_within_radius({{{repeated(a), repeated(b)}}, 9, 1, depth}, words, exact);
  expect_within_radius({{{repeated(a), repeated(b)}}, 1, 1, depth}, words, exact);

  constexpr std::int64_t kColumns = 9;
  std::vector<T> side_by_side;
  for (const T x : b) side_by_side.insert(side_by_side.end(), kColumns, x);
  Vectors columns = repeated(side_by_side);
  columns.stride = sizeof(T);
  columns.step = kColumns * sizeof(T);
  expect_within_radius({{{repeated(a), columns}}, 1, kColumns, depth}, words, exact);
}

// After a one, each later term is just too small to count, in a chain or in a merge.
TEST_F(Exact, OneWordMayLoseEveryTerm) {
  for (const auto& [step, depth] : {std::pair{1, 128}, {1, 2048}, {8, 512}, {128, 128 * 200}}) {
    std::vector<float> a(depth);
    for (int i = step; i < depth; i += step) a[i] = 0x1.6ap-27F;
    a[0] = 1;
    expect_every_reading_within(a, a, 1);
  }
}

TEST_F(Exact, AnEarlyRoundingIsRemembered) {
  std::vector<float> a(5000);
  a[0] = 1;
  a[8] = 0x1p-30F;
  expect_every_reading_within(a, a, 1);
}

// Equal terms leave equal remainders, whose errors add up.
TEST_F(Exact, MoreWordsHoldEqualTerms) {
  for (int trial = 0; trial < 40 && !HasFailure(); ++trial) {
    const int lowest = trial % 4 == 3 ? -530 : 0;
    std::vector<double> a(128, draw(lowest - 60 * (trial % 2), lowest));
    std::vector<double> b(128, draw(lowest, lowest));
    a[0] = b[0] = std::ldexp(1, lowest);
    for (const int words : {2, 3}) expect_every_reading_within(a, b, words);
  }
}

TEST_F(Exact, WeightedValuesMayUnderflow) {
  const std::vector<double> large(8, 0x1.3p900);
  const std::vector<double> small(8, 0x1.7p-600);
  Factors factors{repeated(large), repeated(small)};
  factors.columns.adjustment.weights = small.data();
  expect_within_radius({{factors}, 1, 1, 8}, 2, Real(large[0]) * small[0] * small[0] * 8);
}

}  // namespace ndfold::cpu::matmul::bounds_test
