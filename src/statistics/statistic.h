#pragma once

// The one definition of each statistic: its operands, the sums it needs, how it finishes and how it
// merges. The back ends and streams ask a row for these properties, and never ask which row it is.
// Switches over them have no default, so a new value does not compile until each one handles it.

#include <cstdint>

#include "core/portable.h"

namespace ndfold {

// What the second operand y is, beside the values x.
enum class Second : std::uint8_t { kNone, kFactor, kWeight, kGivenMean, kImaginaryPart };

// The exact sums that a statistic can need. Saved states store these numbers: only append.
enum Summed : std::uint8_t {
  kSumX = 0,
  kSumAbsX = 1,
  kSumXX = 2,
  kSumY = 3,
  kSumXY = 4,
  kSumYY = 5,
  kSumXXX = 6,
  kSumXXXX = 7,
  kSumXXY = 8,
};

inline constexpr int kSums = 9;

// How often each operand is a factor in a sum's terms.
struct Powers {
  int x;
  int y;

  NDFOLD_INLINE constexpr int degree() const { return x + y; }
};

NDFOLD_INLINE constexpr Powers powers_of(Summed sum) {
  constexpr Powers kOfEach[kSums] = {{1, 0}, {1, 0}, {2, 0}, {0, 1}, {1, 1},
                                     {0, 2}, {3, 0}, {4, 0}, {2, 1}};
  return kOfEach[sum];
}

NDFOLD_INLINE constexpr bool is_of_products(Summed sum) { return powers_of(sum).degree() > 1; }

struct SumSet {
  std::uint16_t bits = 0;

  NDFOLD_INLINE constexpr bool has(Summed sum) const { return (bits >> sum & 1) != 0; }
  NDFOLD_INLINE constexpr bool empty() const { return bits == 0; }
  constexpr void add(SumSet other) { bits |= other.bits; }

  friend bool operator==(SumSet, SumSet) = default;
};

constexpr SumSet sums(auto... each) {
  return {static_cast<std::uint16_t>((0 | ... | (1 << each)))};
}

inline constexpr SumSet kWeightedPowers = sums(kSumY, kSumXY, kSumXXY);
inline constexpr SumSet kThreePowers = sums(kSumX, kSumXX, kSumXXX);
inline constexpr SumSet kFourPowers = sums(kSumX, kSumXX, kSumXXX, kSumXXXX);

// The family in reducers/ that makes the fast pass.
enum class Reducer : std::uint8_t {
  kSum,
  kSumOfMagnitudes,
  kSumOfSquares,
  kVariance,
  kWrappingSum,
  kPairs,
  kMoments,
  kExtreme,
  kExtremeMagnitude,
  kPosition,
  kCount,
  kNone,  // An op builds the statistic from others, or only groups have it.
};

// How the result follows from the sums, and from the number of values N.
enum class Finish : std::uint8_t {
  // These are rounded once.
  kTotal,               // The only sum.
  kMean,                // That, over N.
  kVariance,            // (N Σx² - (Σx)²) / (N (N - ddof))
  kWeightedMean,        // Σxy / Σy
  kMeanSquareDistance,  // (Σx² - 2 Σxy + Σy²) / (N - ddof)
  kComplexVariance,     // The variances of x and of y, added.
  kWeightedVariance,    // This and the next two are in statistics/moments.h.
  kSkewness,
  kKurtosis,
  // These are integers.
  kTruncatedMean,
  kWrappedTotal,  // The only sum, modulo 2^64.
  kCount,         // N
  kNanCount,
  kInfCount,
  kAll,  // Whether the values that are not zero number N.
  // What the reducer found: an extreme, its position, or the number of values that are not zero.
  kAsFound,
  // The value with the least or the greatest position, and that position.
  kValueAtEnd,
  kPositionOfEnd,
};

// How the states of two parts of the data give that of the whole.
enum class Merge : std::uint8_t {
  kCells,  // Counts and exact sums add. See Note [Cells].
  // The others merge the parts' results. For positions, the first of the extremes wins.
  kAdd,
  kLeast,
  kGreatest,
  kNever,
};

struct Statistic {
  Second second;
  Reducer reducer;
  SumSet sums;
  Finish finish;
  Merge merge;
  bool takes_root = false;

  NDFOLD_INLINE constexpr bool takes_pairs() const { return second != Second::kNone; }
  NDFOLD_INLINE constexpr bool finds_position() const { return reducer == Reducer::kPosition; }
  NDFOLD_INLINE constexpr bool finds_extreme() const {
    return reducer == Reducer::kExtreme || reducer == Reducer::kExtremeMagnitude;
  }
  NDFOLD_INLINE constexpr bool finds_end() const {
    return finish == Finish::kValueAtEnd || finish == Finish::kPositionOfEnd;
  }
  // Whether the signs of the values make no difference.
  NDFOLD_INLINE constexpr bool takes_magnitudes() const {
    return reducer == Reducer::kExtremeMagnitude ||
           (!takes_pairs() && !sums.empty() && !sums.has(kSumX));
  }
  // Whether the fast pass may leave results to the redo.
  NDFOLD_INLINE constexpr bool may_be_unproven() const {
    return !sums.empty() && finish != Finish::kWrappedTotal;
  }
  NDFOLD_INLINE constexpr bool counts_specials() const {
    return finish == Finish::kNanCount || finish == Finish::kInfCount;
  }

  friend bool operator==(const Statistic&, const Statistic&) = default;
};

constexpr bool is_computable_of_pairs(const Statistic& row) {
  switch (row.second) {
    case Second::kFactor:
      return row.finish == Finish::kTotal && row.sums == sums(kSumXY) && !row.takes_root;
    case Second::kWeight:
      return !row.takes_root &&
             (row.finish == Finish::kTotal
                  ? row.sums == sums(kSumXY)
                  : row.finish == Finish::kWeightedMean && row.sums == sums(kSumY, kSumXY));
    case Second::kGivenMean:
      return row.finish == Finish::kMeanSquareDistance && row.sums == sums(kSumXX, kSumXY, kSumYY);
    case Second::kImaginaryPart:
      return row.finish == Finish::kComplexVariance &&
             row.sums == sums(kSumX, kSumXX, kSumY, kSumYY);
    case Second::kNone:
      break;
  }
  return false;
}

// Whether a row's reducer keeps the sums that the row needs, and knows its finish.
constexpr bool is_computable(const Statistic& row) {
  using enum Finish;
  const auto finishes = [&](auto... known) { return ((row.finish == known) || ...); };
  const bool is_plain = !row.takes_pairs() && !row.takes_root;
  switch (row.reducer) {
    case Reducer::kSum:
      return is_plain && row.sums == sums(kSumX) && finishes(kTotal, kMean, kTruncatedMean);
    case Reducer::kSumOfMagnitudes:
      return is_plain && row.sums == sums(kSumAbsX) && finishes(kTotal, kMean);
    case Reducer::kSumOfSquares:
      return !row.takes_pairs() && row.sums == sums(kSumXX) && finishes(kTotal);
    case Reducer::kVariance:
      return !row.takes_pairs() && row.sums == sums(kSumX, kSumXX) && finishes(kVariance);
    case Reducer::kWrappingSum:
      return is_plain && row.sums == sums(kSumX) && finishes(kWrappedTotal);
    case Reducer::kPairs:
      return is_computable_of_pairs(row);
    case Reducer::kMoments:
      if (row.second == Second::kWeight)
        return row.sums == kWeightedPowers && finishes(kWeightedVariance);
      return is_plain && (finishes(kSkewness) ? row.sums == kThreePowers
                                              : row.sums == kFourPowers && finishes(kKurtosis));
    case Reducer::kExtreme:
    case Reducer::kExtremeMagnitude:
    case Reducer::kPosition:
      return is_plain && finishes(kAsFound) &&
             (row.merge == Merge::kLeast || row.merge == Merge::kGreatest);
    case Reducer::kCount:
      return is_plain && finishes(kAsFound, kAll, kCount, kNanCount, kInfCount, kWrappedTotal);
    case Reducer::kNone:
      return true;
  }
  return false;
}

namespace statistics {

// It has no definition, and a constant cannot call it. So a row that reaches it does not compile.
void the_reducer_cannot_compute_this_row();

constexpr Statistic row(Second second, Reducer reducer, SumSet sums, Finish finish, Merge merge,
                        bool takes_root = false) {
  const Statistic statistic{second, reducer, sums, finish, merge, takes_root};
  if (!is_computable(statistic)) the_reducer_cannot_compute_this_row();
  return statistic;
}

constexpr Statistic root_of(const Statistic& square) {
  return row(square.second, square.reducer, square.sums, square.finish, square.merge, true);
}

// clang-format off
inline constexpr Statistic
//                          Second operand          Fast pass                   Sums                                Finish                       Merge
    kSum =              row(Second::kNone,          Reducer::kSum,              sums(kSumX),                        Finish::kTotal,              Merge::kCells),
    kMean =             row(Second::kNone,          Reducer::kSum,              sums(kSumX),                        Finish::kMean,               Merge::kCells),
    kNorm1 =            row(Second::kNone,          Reducer::kSumOfMagnitudes,  sums(kSumAbsX),                     Finish::kTotal,              Merge::kCells),
    kSumOfSquares =     row(Second::kNone,          Reducer::kSumOfSquares,     sums(kSumXX),                       Finish::kTotal,              Merge::kCells),
    kVariance =         row(Second::kNone,          Reducer::kVariance,         sums(kSumX, kSumXX),                Finish::kVariance,           Merge::kCells),
    kSkewness =         row(Second::kNone,          Reducer::kMoments,          kThreePowers,                       Finish::kSkewness,           Merge::kCells),
    kKurtosis =         row(Second::kNone,          Reducer::kMoments,          kFourPowers,                        Finish::kKurtosis,           Merge::kCells),

    kDot =              row(Second::kFactor,        Reducer::kPairs,            sums(kSumXY),                       Finish::kTotal,              Merge::kCells),
    kWeightedMean =     row(Second::kWeight,        Reducer::kPairs,            sums(kSumY, kSumXY),                Finish::kWeightedMean,       Merge::kCells),
    kWeightedSum =      row(Second::kWeight,        Reducer::kPairs,            sums(kSumXY),                       Finish::kTotal,              Merge::kCells),
    kWeightedVariance = row(Second::kWeight,        Reducer::kMoments,          kWeightedPowers,                    Finish::kWeightedVariance,   Merge::kCells),
    kVarianceAbout =    row(Second::kGivenMean,     Reducer::kPairs,            sums(kSumXX, kSumXY, kSumYY),       Finish::kMeanSquareDistance, Merge::kCells),
    kComplexVariance =  row(Second::kImaginaryPart, Reducer::kPairs,            sums(kSumX, kSumXX, kSumY, kSumYY), Finish::kComplexVariance,    Merge::kCells),

    // What sums and means become when their results are integers.
    kWrappingSum =      row(Second::kNone,          Reducer::kWrappingSum,      sums(kSumX),                        Finish::kWrappedTotal,       Merge::kCells),
    kWrappingSquares =  row(Second::kNone,          Reducer::kNone,             sums(kSumXX),                       Finish::kWrappedTotal,       Merge::kCells),
    kTruncatedMean =    row(Second::kNone,          Reducer::kSum,              sums(kSumX),                        Finish::kTruncatedMean,      Merge::kCells),
    kSumOfTruths =      row(Second::kNone,          Reducer::kCount,            sums(kSumX),                        Finish::kWrappedTotal,       Merge::kCells),

    kMin =              row(Second::kNone,          Reducer::kExtreme,          sums(),                             Finish::kAsFound,            Merge::kLeast),
    kMax =              row(Second::kNone,          Reducer::kExtreme,          sums(),                             Finish::kAsFound,            Merge::kGreatest),
    kLeastMagnitude =   row(Second::kNone,          Reducer::kExtremeMagnitude, sums(),                             Finish::kAsFound,            Merge::kLeast),
    kLargestMagnitude = row(Second::kNone,          Reducer::kExtremeMagnitude, sums(),                             Finish::kAsFound,            Merge::kGreatest),
    kArgMin =           row(Second::kNone,          Reducer::kPosition,         sums(),                             Finish::kAsFound,            Merge::kLeast),
    kArgMax =           row(Second::kNone,          Reducer::kPosition,         sums(),                             Finish::kAsFound,            Merge::kGreatest),
    kFirst =            row(Second::kNone,          Reducer::kNone,             sums(),                             Finish::kValueAtEnd,         Merge::kLeast),
    kLast =             row(Second::kNone,          Reducer::kNone,             sums(),                             Finish::kValueAtEnd,         Merge::kGreatest),

    kCount =            row(Second::kNone,          Reducer::kCount,            sums(),                             Finish::kCount,              Merge::kCells),
    kCountNan =         row(Second::kNone,          Reducer::kCount,            sums(),                             Finish::kNanCount,           Merge::kCells),
    kCountInf =         row(Second::kNone,          Reducer::kCount,            sums(),                             Finish::kInfCount,           Merge::kCells),
    kCountNonzero =     row(Second::kNone,          Reducer::kCount,            sums(),                             Finish::kAsFound,            Merge::kAdd),
    kAny =              row(Second::kNone,          Reducer::kCount,            sums(),                             Finish::kAsFound,            Merge::kGreatest),
    kAll =              row(Second::kNone,          Reducer::kCount,            sums(),                             Finish::kAll,                Merge::kLeast),

    kNorm0 =            row(Second::kNone,          Reducer::kNone,             sums(),                             Finish::kCount,              Merge::kNever),
    kPowerNorm =        row(Second::kNone,          Reducer::kNone,             sums(),                             Finish::kTotal,              Merge::kNever),
    kQuantile =         row(Second::kNone,          Reducer::kNone,             sums(),                             Finish::kAsFound,            Merge::kNever),

    kWeightedDeviation = root_of(kWeightedVariance),
    kNorm2 = root_of(kSumOfSquares),
    kDeviation = root_of(kVariance);
// clang-format on

}  // namespace statistics
}  // namespace ndfold
