#include "cpu/groups/record_grid.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

namespace ndfold::cpu {
namespace {

constexpr std::int64_t kGridSamples = 1024;
// The binades that a grid reaches beyond its sample, at the least.
constexpr int kMarginAbove = 2;
constexpr int kMarginBelow = 8;
// The least of a sample are no guide to it: they vary too much from one sample to the next.
constexpr std::size_t kOneInRare = 256;
// Records may grow past their usual size until all together have so many words.
constexpr std::int64_t kAffordableWords = 2 << 20;
// A stray takes about as long as so many words of a record, times the degree of its sums.
constexpr int kWordsPerStray = 40;

// An operand's part of a grid: its values are multiples of 2^bottom, and below 2^top.
struct Bits {
  int bottom = 0;
  int top = 0;
};

// What a sample tells of one operand.
class SampledOperand {
 public:
  SampledOperand(const Groups& groups, Role role, DType cast, int degree)
      : is_integer_(!is_floating(cast)),
        precision_(format_of(cast).precision),
        limits_{is_integer_ ? 0 : cells::least_factor_exponent(degree) - 52,
                is_integer_ ? 53 : cells::largest_factor_exponent(degree) - 10} {
    if (const Tensor* operand = groups.operands[role]) sample(groups, role, *operand, cast);
    if (exponents_.empty()) exponents_ = {-8, 8};
    std::ranges::sort(exponents_);
  }

  bool has_nan() const { return has_nan_; }

  // The share of the sample that has no stray, with so many `outliers` at either end.
  double share_kept(std::size_t outliers) const {
    return 1 -
           static_cast<double>(unfit_ + std::min(2 * outliers, exponents_.size())) / kGridSamples;
  }

  // Those of all but the `outliers` at either end, and `spare` more binades.
  Bits bits(std::size_t outliers, int spare) const {
    outliers = std::min(outliers, (exponents_.size() - 1) / 2);
    const int least = exponents_[std::max(outliers, exponents_.size() / kOneInRare)] -
                      kMarginBelow - (spare - spare / 3);
    const int top = exponents_[exponents_.size() - 1 - outliers] + 1 + kMarginAbove + spare / 3;
    return {std::max(least + 1 - precision_, limits_.bottom),
            std::clamp(top, limits_.bottom + 1, limits_.top)};
  }

  // A float's last place lies `precision_` - 1 binades below its first.
  RecordGrid::Magnitudes magnitudes(Bits bits) const {
    return {is_integer_ ? 0 : std::ldexp(1.0, bits.bottom + precision_ - 1),
            std::ldexp(1.0, bits.top)};
  }

 private:
  // Steps by the golden ratio match no period in the data.
  void sample(const Groups& groups, Role role, const Tensor& operand, DType cast) {
    const std::int64_t count = std::min(groups.elements(), kGridSamples);
    const int size = itemsize(operand.dtype());
    Scratch scratch;
    std::byte* const packed = scratch.take(count * size);
    for (std::int64_t i = 0; i < count; ++i) {
      const unsigned __int128 fraction = i * std::uint64_t{0x9e3779b97f4a7c15};
      const auto element = static_cast<std::int64_t>(fraction * groups.elements() >> 64);
      const Offsets output = locate(groups.plan.kept, element / groups.positions());
      const Offsets position = locate(groups.plan.reduced, element % groups.positions());
      std::copy_n(operand.data() + output.bytes[role] + position.bytes[role], size,
                  packed + i * size);
    }
    TileSource source({operand.dtype(), operand.byte_swapped(), cast, DType::kFloat64}, count,
                      scratch);
    const auto* values =
        reinterpret_cast<const double*>(source.read({packed, 1, count, 0, size}).data);
    for (const double value : std::span(values, count)) {
      has_nan_ |= is_nan(value);
      const int exponent = exponent_of(value);
      const bool can_fit =
          exponent < limits_.top && exponent >= limits_.bottom + (is_integer_ ? 0 : precision_ - 1);
      if (can_fit) exponents_.push_back(exponent);
      unfit_ += !can_fit && value != 0 && !is_nan(value);
    }
  }

  bool has_nan_ = false;
  std::size_t unfit_ = 0;
  bool is_integer_;
  int precision_;
  Bits limits_;  // Within which products are exact, and their sums fit a cell's words.
  std::vector<int> exponents_;
};

// A level of a term is at most 2^width steps, and an element has at most 2^(degree - 1) terms. So
// the word of a record that took every position stays within 2^62.
RecordGrid levels_for(const cells::Layout& layout, Bits x, Bits y, std::int64_t positions) {
  RecordGrid grid{};
  grid.words = 1;
  const auto reach = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(positions)));
  for (int sum = 0; sum < kSums; ++sum) {
    if (!layout.keeps(static_cast<Summed>(sum))) continue;
    const Powers powers = powers_of(static_cast<Summed>(sum));
    const int width = std::clamp(62 - reach - (powers.degree() - 1), 1, 50);
    const int span = powers.x * (x.top - x.bottom) + powers.y * (y.top - y.bottom);
    grid.sums[sum] = {grid.words, divide_up(std::max(span, 1), width),
                      powers.x * x.bottom + powers.y * y.bottom, width};
    grid.words += grid.sums[sum].count;
  }
  return grid;
}

}  // namespace

RecordGrid fit_grid(const Groups& groups, const Recipe& reading, const cells::Layout& layout,
                    std::int64_t records, bool needs_counts) {
  const int degree = std::max(layout.degree, 1);
  const SampledOperand values(groups, kInput, reading.input, degree);
  const SampledOperand weights(groups, kSecond, reading.second, degree);
  std::size_t outliers = 0;
  const auto words_with = [&](int spare) {
    return levels_for(layout, values.bits(outliers, spare), weights.bits(outliers, spare),
                      groups.positions())
        .words;
  };
  const std::int64_t most_words = std::min<std::int64_t>(
      std::max<std::int64_t>(kAffordableWords / records, 2 * layout.planes), kMostRecordWords);
  while (words_with(0) > most_words && outliers < kGridSamples) outliers = 2 * outliers + 1;
  // A grid that costs more than the strays it spares shrinks to the middle of the sample.
  const double spared = std::min(values.share_kept(outliers), weights.share_kept(outliers));
  if (words_with(0) > spared * kWordsPerStray * degree) outliers = kGridSamples;
  // The levels have room for more than was asked, which makes strays rarer.
  const int words = words_with(0);
  int spare = 0;
  for (int more = 32; more > 0; more /= 2) spare += words_with(spare + more) == words ? more : 0;

  const Bits x = values.bits(outliers, spare);
  const Bits y = weights.bits(outliers, spare);
  RecordGrid grid = levels_for(layout, x, y, groups.positions());
  if (grid.words > kMostRecordWords) fail(ErrorKind::kOverflow, "there are too many positions");
  grid.values = layout.degree == 0 ? RecordGrid::Magnitudes{0, kInfinity} : values.magnitudes(x);
  grid.weights = weights.magnitudes(y);
  const bool is_pair = grid.words <= 3 && !needs_counts && !values.has_nan();
  grid.words = is_pair ? 2 : round_up(grid.words, kRecordQuantum);
  grid.counts_nans = !is_pair && groups.positions() < std::int64_t{1} << 31;
  return grid;
}

}  // namespace ndfold::cpu
