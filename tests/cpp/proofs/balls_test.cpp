// The balls' arithmetic and their proof, against MPFR.

#include <vector>

#include "real.h"

namespace ndfold::balls_test {

template <class AnyBall>
void expect_operations_to_hold(const AnyBall& a, const AnyBall& b, double divisor) {
  for (const double side_of_a : {-1.0, 1.0}) {
    for (const double side_of_b : {-1.0, 1.0}) {
      const Real x = centre_of(a) + side_of_a * a.radius;
      const Real y = centre_of(b) + side_of_b * b.radius;
      ASSERT_TRUE(holds(a + b, x + y));
      ASSERT_TRUE(holds(a * b, x * y));
      ASSERT_TRUE(holds(a / divisor, x / divisor));
      ASSERT_TRUE(a.estimate() <= 0 || holds(a.sqrt(), x.sqrt()));
      if constexpr (requires { a / b; }) {
        const AnyBall quotient = a / b;
        ASSERT_TRUE(!std::isfinite(quotient.radius) || holds(quotient, x / y));
      }
    }
  }
}

TEST_F(Exact, BallsHoldTheExactResult) {
  for (int round = 0; round < 1000 && !HasFailure(); ++round) {
    const double blur = round % 2 == 0 ? 0 : 1;
    const auto narrow = [&] {
      const double centre = draw(-100, 100);
      return Ball<ScalarLanes>{centre, blur * std::abs(centre * draw(-60, -10))};
    };
    const auto wide = [&] {
      const double high = round % 3 == 0 ? draw(-1070, -400) : draw(-300, 300);
      return WideBall<ScalarLanes>{high, round % 5 == 0 ? 0 : high * draw(-60, -40),
                                   blur * std::abs(high * draw(-110, -70))};
    };
    const double divisor = std::abs(draw(-10, 60));
    expect_operations_to_hold(narrow(), narrow(), divisor);
    expect_operations_to_hold(wide(), wide(), divisor);
  }
}

// Tells whether the ball proved its result, which must then be right for both of its ends.
template <class AnyBall>
bool expect_sound_verdict(const AnyBall& ball, DType dtype) {
  const Verdict<ScalarLanes> verdict = ball.round(format_of(dtype));
  for (const double side : {-1.0, 1.0}) {
    const double end = (centre_of(ball) + side * ball.radius).rounded(dtype);
    EXPECT_TRUE(!verdict.proven || bits(Real(verdict.value).rounded(dtype)) == bits(end));
  }
  return verdict.proven;
}

TEST_F(Exact, ABallNearATieProvesOnlyWhatIsTrue) {
  using L = ScalarLanes;
  int proofs = 0;
  for (int round = 0; round < 3000 && !HasFailure(); ++round) {
    const auto low = static_cast<float>(draw(-150, 20));
    const double tie = round % 9 == 0 ? 0 : (double{low} + std::nextafter(low, INFINITY)) / 2;
    const double scale = tie == 0 ? 0x1p-120 : tie;
    const Ball<L> narrow{tie + scale * draw(-60, -40), std::abs(scale * draw(-70, -40))};
    proofs += expect_sound_verdict(narrow, DType::kFloat32);
    proofs += expect_sound_verdict(WideBall<L>{tie, scale * draw(-90, -50), 0}, DType::kFloat32);

    const double high = draw(-300, 300);
    const double half_ulp = (std::nextafter(high, INFINITY) - high) / 2;
    const WideBall<L> wide{high, half_ulp * (1 + draw(-60, -40)),
                           std::abs(half_ulp * draw(-70, -40))};
    proofs += expect_sound_verdict(wide, DType::kFloat64);
  }
  EXPECT_GT(proofs, 1000);
}

TEST_F(Exact, QuotientsNextToAMidpointAreRightIfProven) {
  for (int round = 0; round < 4000 && !HasFailure(); ++round) {
    const auto count = static_cast<double>(random_() >> (20 + round % 43) | 1);
    const auto below = static_cast<float>(1.5 + draw(-2, -2));
    const double product = (below + 0x1p-24) * count;
    const double centre = std::nextafter(product, product * (round % 3));
    const double radius = round % 5 == 0 ? product * 0x1p-50 : 0;
    const auto verdict = Ball<ScalarLanes>{centre, radius}.round_quotient(count, {24, 127});
    EXPECT_TRUE(verdict.proven || radius != 0 || count > 0x1p28);
    for (const double end : {-radius, radius}) {
      const double want = ((Real(centre) + end) / count).rounded(DType::kFloat32);
      EXPECT_TRUE(!verdict.proven || static_cast<float>(verdict.value) == want) << count;
    }
  }
}

}  // namespace ndfold::balls_test
