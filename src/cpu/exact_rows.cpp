#include "cpu/exact_rows.h"

#include <atomic>
#include <cstring>
#include <span>

#include "cpu/tuning.h"

namespace ndfold {
namespace cpu {
namespace {

std::atomic<std::int64_t> outputs_redone = 0;
std::atomic<std::int64_t> values_in_levels = 0;
std::atomic<std::int64_t> values_singly = 0;

constexpr int kBitsPerLevel = 40;

// The bits from the top of the largest value to the last place of the smallest.
int span_bits(const Recipe& recipe, const Survey& survey) {
  return exponent_of(survey.peak) - exponent_of(survey.least) + format_of(recipe.input).precision;
}

// Levels end as soon as nothing is left, and skip the gaps between scales.
template <class Accumulator>
void add_in_levels(double* values, std::int64_t count, double peak, Accumulator& accumulator) {
  while (peak != 0) {
    const Level level = kernels().levels->take_level(values, count, peak);
    accumulator.add(Term::of(level.total));
    peak = level.peak;
  }
}

// A row is short enough for 128 bits to hold its sum, and for two such numbers to hold the halves
// of its squares.
template <class Integer>
void add_integers(const Recipe& recipe, const std::byte* row, const std::byte* mask,
                  std::int64_t count, ExactMoments& moments) {
  using Wide = unsigned __int128;
  const bool signs_count = !ExactMoments::takes_magnitudes(recipe);
  __int128 sum = 0;
  Wide low_halves = 0;
  Wide high_halves = 0;
  std::int64_t kept = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    if (mask != nullptr && mask[i] == std::byte{0}) continue;
    Integer value;
    std::memcpy(&value, row + i * sizeof value, sizeof value);
    const std::uint64_t size = Term::of(value).significand;
    sum += signs_count ? static_cast<__int128>(value) : static_cast<__int128>(size);
    const Wide square = Wide{size} * size;
    low_halves += static_cast<std::uint64_t>(square);
    high_halves += square >> 64;
    ++kept;
  }
  const auto add = [](auto& accumulator, Wide size, int exponent, bool negative) {
    accumulator.add(Term{static_cast<std::uint64_t>(size), exponent, negative});
    accumulator.add(Term{static_cast<std::uint64_t>(size >> 64), exponent + 64, negative});
  };
  add(moments.sum, sum < 0 ? -sum : sum, 0, sum < 0);
  add(moments.squares, low_halves, 0, false);
  add(moments.squares, high_halves, 64, false);
  moments.count += kept;
}

}  // namespace

ExactRows::ExactRows(Scratch& scratch)
    : kept_(scratch.take<double>(kLevelTile)),
      rounded_squares_(scratch.take<double>(kLevelTile)),
      square_errors_(scratch.take<double>(kLevelTile)) {}

ExactRows::~ExactRows() {
  outputs_redone += counts_.outputs;
  values_in_levels += counts_.values_in_levels;
  values_singly += counts_.values_singly;
}

void ExactRows::add(const Recipe& recipe, const Rows& row, const std::byte* mask,
                    std::int64_t count, ExactMoments& moments) {
  if (recipe.has_wide_integers()) {
    counts_.values_singly += count;
    const bool is_signed = recipe.input == DType::kInt64;
    (is_signed ? add_integers<std::int64_t> : add_integers<std::uint64_t>)(recipe, row.data, mask,
                                                                           count, moments);
    return;
  }
  const Survey survey = kernels().levels->survey(row, mask, count, recipe.skip,
                                                 ExactMoments::takes_magnitudes(recipe), kept_);
  moments.count += survey.count;
  if (survey.saw_nan) moments.specials |= ExactMoments::kSawNan;
  if (survey.peak == kInfinity) {
    for (const double x : std::span(kept_, count)) moments.specials |= ExactMoments::special_bit(x);
  }
  if (moments.specials != 0 || survey.peak == 0) return;
  // The squares come first, since levels use their values up.
  if (ExactMoments::needs_squares(recipe)) add_squares(recipe, survey, count, moments);
  if (ExactMoments::needs_sum(recipe)) add_sum(recipe, survey, count, moments);
}

void ExactRows::add_sum(const Recipe& recipe, const Survey& survey, std::int64_t count,
                        ExactMoments& moments) {
  // A level needs 14 bits of room above the peak.
  if (survey.peak < 0x1p1000 && span_bits(recipe, survey) <= tuning::kMaxLevels * kBitsPerLevel) {
    counts_.values_in_levels += count;
    return add_in_levels(kept_, count, survey.peak, moments.sum);
  }
  counts_.values_singly += count;
  for (const double x : std::span(kept_, count)) moments.sum.add(Term::of(x));
}

void ExactRows::add_squares(const Recipe& recipe, const Survey& survey, std::int64_t count,
                            ExactMoments& moments) {
  const bool squares_split_exactly = survey.peak < 0x1p500 && survey.least > 0x1p-480;
  if (squares_split_exactly &&
      2 * span_bits(recipe, survey) <= tuning::kMaxLevels * kBitsPerLevel) {
    counts_.values_in_levels += count;
    const double peak_error =
        kernels().levels->square(kept_, count, rounded_squares_, square_errors_);
    add_in_levels(rounded_squares_, count, survey.peak * survey.peak, moments.squares);
    return add_in_levels(square_errors_, count, peak_error, moments.squares);
  }
  counts_.values_singly += count;
  for (const double x : std::span(kept_, count)) moments.add_square(Term::of(x));
}

}  // namespace cpu

RedoCounts redo_counts() {
  return {cpu::outputs_redone, cpu::values_in_levels, cpu::values_singly};
}

}  // namespace ndfold
