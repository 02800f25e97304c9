// The kernels that rely on Note [Inexact flag], against MPFR.

#include <vector>

#include "real.h"

// A copy of the kernels, apart from the library's.
#undef NDFOLD_ISA
#define NDFOLD_ISA under_test
#include "cpu/kernels/reduce/patterns.h"
#include "statistics/reducers/sum.h"

namespace ndfold::inexact_flag_test {

struct Shape {
  bool along;
  std::int64_t outputs;
  std::int64_t length;
};

// Runs that share one try, a run with one for each block, and columns.
constexpr Shape kShapes[] = {{true, 3, 700}, {true, 1, 4500}, {false, 21, 43}};

template <class Stored>
class Slices {
 public:
  explicit Slices(Shape shape) : shape_(shape), values_(shape.outputs * shape.length) {}

  void set(std::int64_t output, std::int64_t position, double value) {
    const std::int64_t place =
        shape_.along ? output * shape_.length + position : position * shape_.outputs + output;
    values_[place] = cast<Stored>(value);
  }

  Ball<ScalarLanes> sum_of(std::int64_t output) const {
    using namespace cpu;
    using R = NarrowSum<under_test::VectorLanes, false>;
    constexpr std::int64_t kPitch = 32;
    std::int64_t words[kMaxStateWords * kPitch] = {};
    alignas(kVectorPadding) std::byte blocks[4096];
    Workspace workspace{blocks};
    Tile tile;
    tile.rows = shape_.along ? shape_.outputs : shape_.length;
    tile.columns = shape_.along ? shape_.length : shape_.outputs;
    tile.values = {reinterpret_cast<const std::byte*>(values_.data()),
                   tile.columns * std::int64_t{sizeof(Stored)}};
    tile.first = true;
    const auto add = shape_.along ? under_test::reduce_along<R, Stored, false>
                                  : under_test::reduce_across<R, Stored, false>;
    volatile double raises_the_flag = 1;
    raises_the_flag = raises_the_flag / 3;
    add({.input = kStoredDType<Stored>}, tile, {words, kPitch}, workspace);
    return {reinterpret<double>(words[kPitch + output]),
            reinterpret<double>(words[2 * kPitch + output])};
  }

 private:
  Shape shape_;
  std::vector<Stored> values_;
};

template <class Stored>
void expect_roundings_to_be_noticed(std::mt19937_64& random) {
  for (const Shape& shape : kShapes) {
    for (int round = 0; round < 150; ++round) {
      // Neighbours meet in a pair of halves or when lanes merge, and others within a lane.
      const auto output = static_cast<std::int64_t>(random() % shape.outputs);
      const auto first = static_cast<std::int64_t>(random() % shape.length);
      const double small = round % 3 == 0 ? 0x1p-30 : 0x1p-70;
      Slices<Stored> slices(shape);
      slices.set(output, first, 1);
      slices.set(output, (first + 1 + round % 40) % shape.length, small);
      ASSERT_TRUE(holds(slices.sum_of(output), Real(1) + small)) << shape.length << ", " << round;
    }
  }
}

TEST_F(Exact, ARoundingAnywhereInATileIsNoticed) {
  expect_roundings_to_be_noticed<float>(random_);
  expect_roundings_to_be_noticed<BFloat16>(random_);
}

TEST_F(Exact, TheFlagProvesSumsThatSpanTooMuchForTheSpanProof) {
  if (!kInexactFlagWorks) GTEST_SKIP() << "this processor does not raise the flag";
  for (const Shape& shape : kShapes) {
    Slices<float> slices(shape);
    slices.set(0, 0, 1);
    slices.set(0, 32, 0x1p-45);
    const Ball<ScalarLanes> sum = slices.sum_of(0);
    EXPECT_EQ(sum.centre, 1 + 0x1p-45);
    EXPECT_EQ(sum.radius, 0);
  }
}

TEST_F(Exact, TriesBecomeRareWhileTheyMissAndResumeWhenTheyHit) {
  if (!kInexactFlagWorks) GTEST_SKIP() << "this processor does not raise the flag";
  cpu::Backoff backoff;
  const auto tries_among = [&](int chances, bool misses) {
    int tries = 0;
    for (int i = 0; i < chances; ++i) {
      if (!backoff.is_due()) continue;
      ++tries;
      backoff.note(misses);
    }
    return tries;
  };
  EXPECT_LE(tries_among(1000, true), 20);
  EXPECT_GE(tries_among(1000, false), 850);
}

}  // namespace ndfold::inexact_flag_test
