// The error bounds and proofs of rolling statistics, against MPFR.

#include <vector>

#include "cpu/windows/spanned_parts.h"
#include "real.h"

namespace ndfold::window_parts_test {

using L = ScalarLanes;

// A front of `cut` values and a back of the rest, merged.
template <class Part, class Pivot = double>
Part window_of(const std::vector<double>& values, std::size_t cut, Pivot pivot = kNan) {
  Part parts[2];
  for (std::size_t i = 0; i < values.size(); ++i) {
    Part& part = parts[i < cut ? 0 : 1];
    if (i % cpu::kUntidySteps == 0) part.tidy();
    part.add(values[i], pivot, {});
  }
  parts[0].merge(parts[1]);
  return parts[0];
}

Real total_of(const std::vector<double>& values) {
  Real total;
  for (const double x : values) total = total + x;
  return total;
}

Real variance_of(const std::vector<double>& values, double ddof) {
  const auto n = static_cast<double>(values.size());
  Real squares;
  for (const double x : values) squares = squares + Real(x) * x;
  const Real total = total_of(values);
  return (squares * n - total * total) / ((Real(n) - ddof) * n);
}

template <class Part>
auto prepared(const std::vector<double>& values) {
  typename Part::Survey survey;
  for (const double x : values) survey.note(x);
  return Part::prepare(survey, {});
}

template <class Part, class Pivot = double>
void expect_bounded_variance(const std::vector<double>& values, std::size_t cut, double ddof,
                             Pivot pivot = kNan) {
  const auto ball = window_of<Part>(values, cut, pivot)
                        .variance(pivot, {.ddof = ddof, .has_exact_divisor = ddof == 1});
  const Real exact = variance_of(values, ddof);
  EXPECT_TRUE(holds(ball, exact)) << values.size();
  EXPECT_TRUE(holds(Part::root(ball), exact.sqrt())) << values.size();
}

TEST_F(Exact, BoundsOfWindowsHoldTheExactVariance) {
  for (int round = 0; round < 300 && !HasFailure(); ++round) {
    // Equal offsets from a distant pivot round alike at each step, and cancel the most.
    std::vector<double> values(3 + random_() % (round % 5 == 0 ? 1500 : 20), draw(0, 0));
    for (double& x : values) x = round % 2 == 0 ? x : draw(-30, 0);
    values[0] = draw(-20, 20);
    const std::size_t cut = random_() % values.size();
    const double ddof = round % 3 == 0 ? 0.3 : 1;
    expect_bounded_variance<cpu::WideVariancePart<L>>(values, cut, ddof);
    for (double& x : values) x = static_cast<float>(x);
    expect_bounded_variance<cpu::NarrowVariancePart<L>>(values, cut, ddof);
  }
}

TEST_F(Exact, BoundsOfWindowsHoldTheExactSum) {
  for (int round = 0; round < 300 && !HasFailure(); ++round) {
    std::vector<double> values(1 + random_() % 20);
    for (double& x : values) x = static_cast<float>(draw(-100, 100));
    const std::size_t cut = random_() % values.size();
    EXPECT_TRUE(holds(window_of<cpu::NarrowSumPart<L>>(values, cut).total, total_of(values)));
    EXPECT_TRUE(holds(window_of<cpu::WideSumPart<L>>(values, cut).total, total_of(values)));
  }
}

TEST_F(Exact, WideQuotientsSettleTiesAndNoMore) {
  for (int round = 0; round < 3000 && !HasFailure(); ++round) {
    const auto n = static_cast<double>(1 + random_() % 1000);
    const Real tie = (Real(1.5 + draw(-1, -1)) + kRoundoff) * n;
    const double high = tie.rounded(DType::kFloat64);
    const double speck = round % 2 == 0 ? 0 : draw(-110, -90);
    const double low = (tie - high + speck).rounded(DType::kFloat64);
    const double radius = round % 3 == 0 ? 0x1p-120 : 0;
    const auto verdict = cpu::round_wide_quotient<L>({high, low, radius}, n);
    EXPECT_TRUE(verdict.proven || speck != 0 || radius != 0);
    for (const double end : {-radius, radius}) {
      const double want = ((Real(high) + low + end) / n).rounded(DType::kFloat64);
      EXPECT_TRUE(!verdict.proven || verdict.value == want);
    }
  }
}

TEST_F(Exact, BoundsOfSpannedWindowsHoldTheExactVariance) {
  using Part = cpu::SpannedVariancePart<L>;
  for (int round = 0; round < 400 && !HasFailure(); ++round) {
    std::vector<double> values(3 + random_() % (cpu::kMaxWindowSteps - 2), draw(0, 0));
    const double offset = round % 4 < 2 ? 0 : draw(0, 6);
    for (double& x : values) x = offset + (round % 2 == 0 ? x : draw(-30, 0));
    values[0] = offset + draw(-3, 0);
    const auto [grid, part_holds] = prepared<Part>(values);
    ASSERT_TRUE(part_holds);
    expect_bounded_variance<Part>(values, random_() % values.size(), 1, grid);
  }
}

TEST_F(Exact, SpannedWindowsSumWithNoError) {
  int spanned = 0;
  for (int round = 0; round < 600 && !HasFailure(); ++round) {
    // The longest window, with the largest totals of both levels, and one small value.
    std::vector<double> values(cpu::kMaxWindowSteps,
                               2 - 0x1p-20 + std::ldexp(0.99, round % 8 - 46));
    values[0] = std::ldexp(1.5 + draw(-1, -1), -(round % 45));
    using Wide = cpu::SpannedWidePart<L>;
    if (const auto [splitter, part_holds] = prepared<Wide>(values); part_holds) {
      const Wide part = window_of<Wide>(values, 100, splitter);
      EXPECT_TRUE((total_of(values) - part.high - part.low).is_within(0));
      ++spanned;
    }
    for (double& x : values) x = static_cast<float>(x);
    using Narrow = cpu::SpannedNarrowPart<L>;
    if (prepared<Narrow>(values).proven) {
      EXPECT_TRUE((total_of(values) - window_of<Narrow>(values, 100).total).is_within(0));
      ++spanned;
    }
  }
  EXPECT_GT(spanned, 600);
}

}  // namespace ndfold::window_parts_test
