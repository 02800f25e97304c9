#include "cpu/matmul/covariance_entry.h"

#include "cpu/kernels.h"
#include "cpu/matmul/covariance_formula.h"
#include "cpu/runtime/interrupt.h"
#include "exact/exact_number.h"
#include "statistics/exact_sums.h"

namespace ndfold::cpu::matmul {
namespace {

constexpr Term kOne{1, 0, false};

// Adds the product of the factors, with no error.
template <class... Rest>
void add_product(WidePowerAccumulator& sum, const Term& first, const Rest&... rest) {
  if constexpr (sizeof...(rest) == 0) {
    sum.add(first);
  } else {
    [&](const Term& second, const auto&... others) {
      for_product(first, second, [&](const Term& piece) {
        if (piece.significand != 0) add_product(sum, piece, others...);
      });
    }(rest...);
  }
}

// The totals of the weights w = f a, where f is a frequency and a another weight.
class WeightTotals {
 public:
  explicit WeightTotals(const Sample& sample) : sample_(sample) {}

  // Calls use(term) with terms that sum to the observation's weight.
  template <class Use>
  void add(std::int64_t observation, const Use& use) {
    const Term weight = entry(sample_.weights, observation);
    for_product(entry(sample_.frequencies, observation), weight, [&](const Term& piece) {
      if (piece.significand == 0) return;
      count_.add(piece);
      if (sample_.weights.defined()) add_product(by_weights_, piece, weight);
      use(piece);
    });
  }

  ExactNumber count() const { return ExactNumber(count_); }

  // NumPy divides the weighted sum by W - ddof Σwa / W, and a comoment is W times that sum.
  ExactNumber divisor() const {
    const ExactNumber lost(sample_.weights.defined() ? by_weights_ : count_);
    return count() * count() - ExactNumber::exactly(sample_.ddof) * lost;
  }

 private:
  static Term entry(const Tensor& vector, std::int64_t i) {
    return vector.defined() ? Term::of(reinterpret_cast<const double*>(vector.data())[i]) : kOne;
  }

  const Sample& sample_;
  WidePowerAccumulator count_;
  WidePowerAccumulator by_weights_;
};

ScalarBall ball_around(const ExactNumber& positive) {
  const ExactNumber one = ExactNumber::exactly(1);
  const double high = positive.round_quotient(one, false, {});
  if (high == kInfinity) return ScalarBall::exactly(kNan);
  const ExactNumber rest = positive - ExactNumber::exactly(high);
  const double low = (rest.is_negative() ? -1 : 1) * rest.round_quotient(one, false, {});
  const bool is_exact = (rest - ExactNumber::exactly(low)).is_zero();
  return {high, low, is_exact ? 0 : kRoundoff * magnitude(low) + kUnderflowLoss};
}

// For real values without weights.
Verdict<ScalarLanes> entry_from_balls(const EntryRequest& request, RedoCounts& counts) {
  constexpr std::int64_t kLength = 512;
  const Sample& sample = request.sample;
  alignas(kVectorPadding) double x[kLength];
  alignas(kVectorPadding) double y[kLength];
  alignas(kVectorPadding) double kept[kLength];
  struct {
    ProductBall x, y, xy, xx, yy;
  } sums;
  std::int64_t count = 0;
  const bool skips_nan = sample.has_gaps.defined();
  const Interval all{0, sample.observations()};
  for (std::int64_t start = 0; start < all.count; start += kLength) {
    poll_interrupt();
    const Interval elements = all.piece(start, kLength);
    request.shifted.pack_as_rows({request.row, 1}, elements, x, 0);
    request.shifted.pack_as_rows({request.column, 1}, elements, y, 0);
    count += kernels().matmul->keep_pairs(x, y, elements.count, skips_nan, kept);
    sums.x.add(x, kept, elements.count);
    sums.y.add(y, kept, elements.count);
    sums.xy.add(x, y, elements.count);
    if (!sample.is_correlation) continue;
    sums.xx.add(x, x, elements.count);
    sums.yy.add(y, y, elements.count);
  }
  counts.values_in_levels += all.count;
  if (count < sample.min_count) return Verdict<ScalarLanes>::certain(kNan);

  const auto n = ScalarBall::exactly(static_cast<double>(count));
  const auto spread = [&](const ProductBall& products, const ProductBall& a, const ProductBall& b) {
    return comoment(n, products.total(), a.total() * b.total());
  };
  const ScalarBall divisor = sample.is_correlation ? spread(sums.xx, sums.x, sums.x).sqrt() *
                                                         spread(sums.yy, sums.y, sums.y).sqrt()
                                                   : n * (n - ScalarBall::exactly(sample.ddof));
  if (!(divisor.estimate() > 0)) return {};
  return (spread(sums.xy, sums.x, sums.y) / divisor).round(request.format);
}

// The exact sums of one variable.
struct VariableSums {
  WidePowerAccumulator totals[2];
  WidePowerAccumulator squares;

  ExactNumber spread(const ExactNumber& count) const {
    const ExactNumber real(totals[0]);
    const ExactNumber imaginary(totals[1]);
    return comoment(count, ExactNumber(squares), real * real + imaginary * imaginary);
  }
};

double exact_entry(const EntryRequest& request, RedoCounts& counts) {
  const Sample& sample = request.sample;
  const auto pairs = conjugate_pairs(request.part, sample.parts() == 2);
  WeightTotals weights(sample);
  VariableSums sums[2];
  WidePowerAccumulator products;
  std::int64_t count = 0;
  ExactElement read[2][2][kExactStretch];  // By variable and part.
  const Interval all{0, sample.observations()};
  for (std::int64_t start = 0; start < all.count; start += kExactStretch) {
    poll_interrupt();
    const Interval elements = all.piece(start, kExactStretch);
    for (int part = 0; part < sample.parts(); ++part) {
      read_exactly(Vectors::rows_of(sample.values, part), request.row, elements, read[0][part]);
      read_exactly(Vectors::rows_of(sample.values, part), request.column, elements, read[1][part]);
    }
    for (std::int64_t i = 0; i < elements.count; ++i) {
      unsigned specials = 0;
      for (int part = 0; part < sample.parts(); ++part) {
        specials |= special_bit(read[0][part][i].nearest) | special_bit(read[1][part][i].nearest);
      }
      if ((specials & kSawNan) != 0 && sample.has_gaps.defined()) continue;
      if (specials != 0) return kNan;
      ++count;
      weights.add(start + i, [&](Term weight) {
        for (int part = 0; part < sample.parts(); ++part) {
          for (const int side : {0, 1}) {
            const Term& x = read[side][part][i].term;
            add_product(sums[side].totals[part], weight, x);
            if (sample.is_correlation) add_product(sums[side].squares, x, x);
          }
        }
        for (const PartPair pair : pairs) {
          weight.negative = pair.negated;
          add_product(products, weight, read[0][pair.first][i].term, read[1][pair.second][i].term);
        }
      });
    }
  }
  counts.values_singly += all.count;
  if (count < sample.min_count) return kNan;

  const auto totals = [&](std::size_t i) {
    if (i == pairs.size()) return ExactNumber::exactly(0);
    return ExactNumber::exactly(pairs[i].negated ? -1 : 1) *
           ExactNumber(sums[0].totals[pairs[i].first]) *
           ExactNumber(sums[1].totals[pairs[i].second]);
  };
  const ExactNumber spread =
      comoment(weights.count(), ExactNumber(products), totals(0) + totals(1));
  const double sign = spread.is_negative() ? -1 : 1;
  if (sample.is_correlation) {
    const ExactNumber divisor = sums[0].spread(weights.count()) * sums[1].spread(weights.count());
    if (divisor.is_zero()) return kNan;
    return sign * (spread * spread).round_quotient(divisor, true, request.format);
  }
  const ExactNumber divisor = weights.divisor();
  if (!divisor.is_positive()) return spread.is_zero() ? kNan : sign * kInfinity;
  return sign * spread.round_quotient(divisor, false, request.format);
}

}  // namespace

SmallVector<PartPair, 2> conjugate_pairs(int part, bool is_complex) {
  auto pairs = part_pairs(part, is_complex, is_complex);
  for (PartPair& pair : pairs) pair.negated = pair.negated != (pair.second == 1);
  return pairs;
}

Weighing weigh(const Sample& sample) {
  const ScalarBall nan = ScalarBall::exactly(kNan);
  if (!sample.is_weighted()) {
    const auto n = ScalarBall::exactly(static_cast<double>(sample.observations()));
    const bool has_freedom = n.high > sample.ddof;
    return {n, has_freedom ? n * (n - ScalarBall::exactly(sample.ddof)) : nan, has_freedom};
  }
  WeightTotals totals(sample);
  for (std::int64_t i = 0; i < sample.observations(); ++i) {
    if (i % kExactStretch == 0) poll_interrupt();
    totals.add(i, [](const Term&) {});
  }
  const ExactNumber divisor = totals.divisor();
  const bool has_freedom = divisor.is_positive();
  return {ball_around(totals.count()), has_freedom ? ball_around(divisor) : nan, has_freedom};
}

double covariance_entry(const EntryRequest& request, RedoCounts& counts) {
  const Sample& sample = request.sample;
  if (sample.parts() == 1 && !sample.is_weighted() && !sample.has_long_integers) {
    const auto verdict = entry_from_balls(request, counts);
    if (verdict.proven) return verdict.value;
  }
  return exact_entry(request, counts);
}

}  // namespace ndfold::cpu::matmul
