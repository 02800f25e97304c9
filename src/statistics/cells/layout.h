#pragma once

// Note [Cells]
// A cell is the exact state of one output, in a stream or in the redo: some counts, and some sums
// of its finite values. Each sum is a floating-point expansion, a few float64 words that add up to
// it. A new term goes down them by two-sum, so nothing is lost, and whatever falls out of the last
// word spills into digits that only that cell has. The words of all cells lie in planes, so that
// vectors take neighbouring cells. Saved states hold these planes, so the layout is part of their
// format.

#include <cstdint>
#include <optional>

#include "exact/error_free.h"
#include "ndfold/dtype.h"
#include "statistics/statistic.h"

namespace ndfold::cells {

// The first planes. The last three exist only with a second operand, and count the pairs whose
// special_term is not finite.
enum Counted : std::uint8_t {
  kFinite,
  kNans,
  kPositiveInfinities,
  kNegativeInfinities,
  kNanPairs,
  kPositiveInfinitePairs,
  kNegativeInfinitePairs,
};

inline constexpr int kValueCounts = kNanPairs;
inline constexpr int kAllCounts = kNegativeInfinitePairs + 1;

// A value goes into words only below the first of these, and a factor of a product of some degree
// only between the others. Then products are multiples of 2^-1066, and so split exactly (see
// two_product), and 2^62 terms cannot overflow a word.
inline constexpr double kLargestTerm = 0x1p940;
NDFOLD_INLINE constexpr int largest_factor_exponent(int degree) { return 940 / degree; }
NDFOLD_INLINE constexpr int least_factor_exponent(int degree) { return 53 - 1066 / degree; }
inline constexpr std::int64_t kMostTerms = std::int64_t{1} << 62;

struct Layout {
  struct Planes {
    int first = 0;
    int depth = 0;  // Zero if the sum is not kept.
  };

  int counts = 0;
  Planes sums[kSums] = {};
  int planes = 0;
  int degree = 0;  // The highest among its sums.

  // For these sums of operands with these dtypes.
  static Layout of(SumSet sums, DType values, std::optional<DType> second);

  NDFOLD_INLINE bool keeps(Summed sum) const { return sums[sum].depth != 0; }
};

// Adds `term` to the sum whose words are `pitch` apart, and returns what they could not hold. V is
// float64, or a vector of them for neighbouring cells.
template <class V>
NDFOLD_INLINE V absorb(std::int64_t* word, std::int64_t pitch, int depth, V term) {
  NDFOLD_NO_UNROLL
  for (; depth > 0; --depth, word += pitch) {
    V held;
    __builtin_memcpy(&held, word, sizeof held);
    const Split<V> sum = two_sum(held, term);
    __builtin_memcpy(word, &sum.rounded, sizeof held);
    term = sum.error;
  }
  return term;
}

}  // namespace ndfold::cells
