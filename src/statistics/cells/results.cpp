#include "statistics/cells/results.h"

#include "exact/exact_number.h"
#include "statistics/cells/proof.h"
#include "statistics/exact_sums.h"
#include "statistics/moments.h"

namespace ndfold::cells {
namespace {

using ScalarBall = WideBall<ScalarLanes>;
using ExactFormulas = moments::Formulas<ExactNumber, ExactNumber (*)(double)>;

// One cell, read for one recipe.
class Reading {
 public:
  Reading(const Cells& cells, std::int64_t cell, const Recipe& recipe)
      : cells_(cells), cell_(cell), recipe_(recipe), count_(count_of(cells, cell, recipe.skip)) {}

  std::int64_t result(ExactRatio& ratio) const {
    switch (statistic().finish) {
      case Finish::kTotal:
      case Finish::kMean:
      case Finish::kVariance:
      case Finish::kWeightedMean: {
        if ((specials() & kSawNan) != 0) return bits(kNan);
        if (!can_be_proven()) return exactly(ratio);
        const Verdict<ScalarLanes> verdict = prove_from_sums<ScalarLanes>(
            recipe_, static_cast<double>(count_), [&](Summed sum) { return ball(sum); });
        return verdict.proven ? bits(verdict.value) : exactly(ratio);
      }
      case Finish::kWeightedVariance:
      case Finish::kSkewness:
      case Finish::kKurtosis:
        return bits(specials() != 0 ? kNan : from_power_sums());
      case Finish::kMeanSquareDistance:
      case Finish::kComplexVariance:
      case Finish::kTruncatedMean:
        return exactly(ratio);
      case Finish::kWrappedTotal:
        return wrapped(only_sum(statistic()), ratio.numerator);
      case Finish::kCount:
        return count_;
      case Finish::kNanCount:
        return counted(kNans);
      case Finish::kInfCount:
        return counted(kPositiveInfinities) + counted(kNegativeInfinities);
      case Finish::kAll:
      case Finish::kAsFound:
      case Finish::kValueAtEnd:
      case Finish::kPositionOfEnd:
        break;
    }
    refuse_recipe();
  }

 private:
  const Statistic& statistic() const { return recipe_.statistic; }
  std::int64_t counted(Counted which) const { return cells_.plane(which)[cell_]; }

  bool can_be_proven() const {
    return specials() == 0 && count_ <= std::int64_t{1} << 53 && !has_spilled();
  }

  unsigned specials() const {
    const auto bit = [&](Counted which, unsigned value) { return counted(which) != 0 ? value : 0; };
    const unsigned nans = recipe_.skip == Skip::kNothing ? bit(kNans, kSawNan) : 0;
    if (statistic().takes_pairs()) {
      return nans | bit(kNanPairs, kSawNan) | bit(kPositiveInfinitePairs, kSawPositiveInfinity) |
             bit(kNegativeInfinitePairs, kSawNegativeInfinity);
    }
    if (recipe_.skip == Skip::kNonFinite) return 0;
    return nans | bit(kPositiveInfinities, kSawPositiveInfinity) |
           bit(kNegativeInfinities,
               statistic().takes_magnitudes() ? kSawPositiveInfinity : kSawNegativeInfinity);
  }

  bool has_spilled() const {
    const auto next = cells_.spills().lower_bound({cell_, kSumX});
    return next != cells_.spills().end() && next->first.first == cell_;
  }

  double word(Summed sum, int level) const {
    return reinterpret<double>(cells_.plane(cells_.layout().sums[sum].first + level)[cell_]);
  }

  ScalarBall ball(Summed sum) const {
    ScalarBall total;
    for (int level = 0; level < cells_.layout().sums[sum].depth; ++level) {
      if (word(sum, level) != 0) total = total + ScalarBall::exactly(word(sum, level));
    }
    return total;
  }

  template <class Wide>
  void load(Summed sum, Wide& wide) const {
    if (!statistic().sums.has(sum)) return;
    for (int level = 0; level < cells_.layout().sums[sum].depth; ++level) {
      wide.add(Term::of(word(sum, level)));
    }
    const auto spill = cells_.spills().find({cell_, sum});
    if (spill == cells_.spills().end()) return;
    int limb = spill->second.place() - Wide::kFirstPlace;
    for (const std::int64_t amount : spill->second.limbs()) wide.limbs()[limb++] += amount;
  }

  template <int kOperands, Summed... kWhich>
  std::int64_t finish_from(ExactRatio& ratio) const {
    ExactSums<kOperands> exact;
    exact.count = count_;
    exact.specials = specials();
    (load(kWhich, exact.template of<kWhich>()), ...);
    return exact.finish(recipe_, ratio);
  }

  std::int64_t exactly(ExactRatio& ratio) const {
    return statistic().takes_pairs() ? finish_from<2, kSumX, kSumXX, kSumY, kSumXY, kSumYY>(ratio)
                                     : finish_from<1, kSumX, kSumAbsX, kSumXX>(ratio);
  }

  double from_power_sums() const {
    const bool weighted = statistic().takes_pairs();
    if (can_be_proven()) {
      const auto count = static_cast<double>(count_);
      ScalarBall sums[5] = {ScalarBall::exactly(count)};
      for (int j = weighted ? 0 : 1; j <= moments::order_of(statistic().finish); ++j) {
        sums[j] = ball(moments::sum_of_order(j, weighted));
      }
      const Verdict<ScalarLanes> verdict =
          weighted ? moments::prove_weighted_variance(recipe_, count, sums, count < 2)
                   : moments::prove_shape(recipe_, count, sums, count < 2);
      if (verdict.proven) return verdict.value;
    }
    const auto power_sum = [&](int j) {
      if (j == 0 && !weighted) return ExactNumber(Term::of(count_));
      WidePowerAccumulator wide;
      if (j <= moments::order_of(statistic().finish))
        load(moments::sum_of_order(j, weighted), wide);
      return ExactNumber(wide);
    };
    const ExactNumber sums[] = {power_sum(0), power_sum(1), power_sum(2), power_sum(3),
                                power_sum(4)};
    const ExactFormulas formulas{sums, ExactNumber::exactly};
    return weighted ? weighted_variance(formulas) : shape(formulas);
  }

  // As with a count, `ddof` takes a positive total weight no lower than zero.
  double weighted_variance(const ExactFormulas& formulas) const {
    const ExactNumber& weight = formulas.s[0];
    const ExactNumber second = formulas.second();
    const ExactNumber freedom = weight - ExactNumber::exactly(recipe_.ddof);
    if (weight.is_zero()) return kNan;
    const bool has_none = freedom.is_zero() || (weight.is_positive() && freedom.is_negative());
    if (has_none) return second.is_positive() ? kInfinity : kNan;
    const ExactNumber divisor = weight * freedom;
    const double size = second.round_quotient(divisor, statistic().takes_root, recipe_.format());
    if (second.is_zero() || second.is_negative() == divisor.is_negative()) return size;
    return statistic().takes_root ? kNan : -size;
  }

  double shape(const ExactFormulas& formulas) const {
    const ExactNumber second = formulas.second();
    if (second.is_zero()) return kNan;
    const bool corrects = !recipe_.bias && count_ >= moments::order_of(statistic().finish);
    const auto with_sign = [](double size, const ExactNumber& like) {
      return like.is_negative() ? -size : size;
    };
    if (statistic().finish == Finish::kKurtosis) {
      const auto [dividend, divisor] = formulas.kurtosis(second, corrects, recipe_.fisher);
      return with_sign(dividend.round_quotient(divisor, false, recipe_.format()), dividend);
    }
    const ExactNumber third = formulas.third(second);
    const auto [dividend, divisor] = formulas.squared_skewness(second, third, corrects);
    return with_sign(dividend.round_quotient(divisor, true, recipe_.format()), third);
  }

  // A whole sum, modulo 2^64.
  std::int64_t wrapped(Summed sum, Dyadic& size) const {
    const ScalarBall total = ball(sum);
    if (total.low == 0 && total.radius == 0 && magnitude(total.high) < 0x1p63 && !has_spilled() &&
        recipe_.initial_integer == 0) {
      return static_cast<std::int64_t>(total.high);
    }
    WideSquareAccumulator wide;
    load(sum, wide);
    wide.magnitude(size);
    const std::uint64_t low = size.at(0) | std::uint64_t{size.at(1)} << kDigitBits;
    return static_cast<std::int64_t>((wide.is_negative() ? 0 - low : low) +
                                     static_cast<std::uint64_t>(recipe_.initial_integer));
  }

  const Cells& cells_;
  std::int64_t cell_;
  const Recipe& recipe_;
  std::int64_t count_;
};

}  // namespace

std::int64_t count_of(const Cells& cells, std::int64_t cell, Skip skip) {
  const auto counted = [&](Counted which) { return cells.plane(which)[cell]; };
  const std::int64_t infinities = counted(kPositiveInfinities) + counted(kNegativeInfinities);
  return counted(kFinite) + (skip == Skip::kNonFinite ? 0 : infinities) +
         (skip == Skip::kNothing ? counted(kNans) : 0);
}

void compute_results(const Cells& cells, const Recipe& recipe, std::int64_t first,
                     std::int64_t count, std::int64_t* results) {
  ExactRatio ratio;
  for (std::int64_t i = 0; i < count; ++i)
    results[i] = Reading(cells, first + i, recipe).result(ratio);
}

}  // namespace ndfold::cells
