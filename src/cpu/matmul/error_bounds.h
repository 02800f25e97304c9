#pragma once

// Note [Words]
// A sum of products is kept in one, two or three float64 words, and only the last word rounds. A
// *chain* of up to D terms is summed in registers. Its sum is then merged into the total, and
// `merges` counts such steps. Factors of 1 + O(ku) are dropped, as in Note [Balls].
//
// One word serves operands of float32 and narrower, whose products are exact. A term passes through
// at most D additions and `merges` more. So the error is within (D + merges)uΣ|ab|, and that sum is
// at most ‖a‖‖b‖.
//
// For more words, let P be a power of two above every |ab|, and M = kP for k terms in whole blocks.
//
// Two words. The first is a level: it starts at a large constant, the splitter 6DP, and moves by
// less than DP, so it stays in one binade, whose last place is 8uDP. So a subtraction finds each of
// its steps exactly, and a remainder of at most r = 4uDP goes to the second word. A chain by
// two-sum has remainders of at most uDP, and so does no worse.
//
//   A chain's D remainders round by ur each, and their additions by uDr:   4D(D + 1) u²M in all
//   A merge rounds by 2u²M, and then by 2u²M + uDr:                        (4D + 4 merges) u²M
//   Together, since D is at least 16:                                      (5D² + 4 merges) u²M
//
// Three words. Each product is an exact pair. The remainders of the first level and the products'
// low parts are 2D values that total under T = 8uD²P. The second level, with the splitter 6T,
// leaves at most 4uT of each.
//
//   A chain adds those in 2D steps, which round by u(8DuT) each:   128D³ u³M in all
//   A merge's three roundings total 13u³M + 2u²T + 8Du²T:          (64D² + 16D + 13 merges) u³M
//   Together, since D is 128:                                      (129D³ + 13 merges) u³M

#include <cstdint>

#include "exact/lanes.h"

namespace ndfold::cpu::matmul {

// How the terms of a tile were added.
struct Summation {
  int words = 1;
  double terms = 0;  // With each block counted as full.
  double chain = 0;
  double merges = 0;
};

// The factor of the two vectors' scales in a sum's radius. A scale is a norm for one word. For more
// it is a power of two above half the peak, so P is four times the product of two.
inline double error_factor(const Summation& how) {
  constexpr double u = kRoundoff;  // NOLINT(readability-identifier-naming)
  if (how.words == 1) return (how.chain + how.merges) * u;
  const double square = how.chain * how.chain;
  if (how.words == 2) return 4 * how.terms * (5 * square + 4 * how.merges) * u * u;
  return 4 * how.terms * (129 * square * how.chain + 13 * how.merges) * u * u * u;
}

// A weighted value or a square may itself have underflowed. Counting this among the peaks makes the
// radius cover that.
inline constexpr double kLeastScaledPeak = 0x1p-850;

}  // namespace ndfold::cpu::matmul
