// The fields of a saved accumulator. docs/large-data.md gives the format.

#include <algorithm>
#include <bit>

#include "core/float_environment.h"
#include "ndfold/elementwise.h"
#include "ndfold/error.h"
#include "ops/core/copy.h"
#include "ops/core/dimensions.h"
#include "streams/state.h"
#include "streams/words.h"

namespace ndfold {
namespace {

using streams::refuse_corrupt;
using streams::WordReader;
using streams::WordWriter;

// The dtype of 64 bits that holds every value of `dtype`.
DType word_dtype(DType dtype) {
  return is_floating(dtype) ? DType::kFloat64 : dtype == DType::kUInt64 ? dtype : DType::kInt64;
}

std::span<std::int64_t> words_of(const Tensor& packed) {
  return {reinterpret_cast<std::int64_t*>(packed.mutable_data()),
          static_cast<std::size_t>(packed.size())};
}

void put_dtype(WordWriter& out, std::optional<DType> dtype) {
  out.put_text(dtype ? name(*dtype) : "");
}

std::optional<DType> take_dtype(WordReader& in) {
  const std::string text = in.take_text();
  if (text.empty()) return std::nullopt;
  for (int number = 0; number <= static_cast<int>(DType::kComplex128); ++number) {
    if (name(static_cast<DType>(number)) == text) return static_cast<DType>(number);
  }
  refuse_corrupt("there is no dtype " + text);
}

Dims take_dims(WordReader& in) {
  const auto words = in.take_list(kMaxDimensions, "a number of axes");
  return {words.begin(), words.end()};
}

// No initial value is complex, so this name is free for one that takes two words.
constexpr DType kNumberWithSide = DType::kComplex128;

// The oldest format that can hold it, so that older releases go on reading what they can.
std::int64_t version_for(const Accumulator& accumulator) {
  const AccumulatorOptions& options = accumulator.options();
  const auto is_newer = [](const StatisticDeclaration* row) {
    return row->statistic.reducer == Reducer::kMoments ||
           row->statistic == statistics::kWeightedSum;
  };
  const bool has_newer =
      std::ranges::any_of(find_statistics(accumulator.statistics(), kInStreams), is_newer);
  return has_newer || options.size || !options.bias || !options.fisher ? 2 : 1;
}

void put_options(WordWriter& out, const AccumulatorOptions& options, std::int64_t version) {
  if (version >= 2) {
    out.put(options.size.value_or(-1));
    out.put(options.bias ? 1 : 0);
    out.put(options.fisher ? 1 : 0);
  }
  out.put(options.axis.is_all() ? 1 : 0);
  out.put_list(options.axis.list());
  out.put(options.keepdims ? 1 : 0);
  put_dtype(out, options.dtype);
  put_dtype(out, options.round_to);
  out.put(bits(options.ddof));
  out.put(static_cast<std::int64_t>(options.skip));
  if (options.initial && options.initial->side() != 0) {
    put_dtype(out, kNumberWithSide);
    out.put(bits(options.initial->as<double>()));
    return out.put(options.initial->side());
  }
  put_dtype(out, options.initial ? std::optional(options.initial->dtype()) : std::nullopt);
  if (options.initial) {
    const Scalar wide = options.initial->cast(word_dtype(options.initial->dtype()));
    out.put(Scalar(wide.data(), DType::kInt64).as<std::int64_t>());
  }
}

AccumulatorOptions take_options(WordReader& in) {
  AccumulatorOptions options;
  if (in.version() >= 2) {
    if (const std::int64_t size = in.take(); size != -1) options.size = size;
    options.bias = in.take_flag();
    options.fisher = in.take_flag();
  }
  const bool all_axes = in.take_flag();
  const Dims axes = take_dims(in);
  if (!all_axes) options.axis = Axes(axes);
  options.keepdims = in.take_flag();
  options.dtype = take_dtype(in);
  options.round_to = take_dtype(in);
  options.ddof = reinterpret<double>(in.take());
  options.skip = static_cast<Skip>(in.take_between(0, static_cast<int>(Skip::kNonFinite), "skip"));
  if (const auto dtype = take_dtype(in)) {
    const std::int64_t word = in.take();
    options.initial = *dtype == kNumberWithSide
                          ? Scalar::beside(reinterpret<double>(word),
                                           static_cast<int>(in.take_between(-1, 1, "a side")))
                          : Scalar(&word, word_dtype(*dtype)).cast(*dtype);
  }
  return options;
}

// The first plane is always stored, as every pick is, so the number of bytes limits that of cells.
void put_cells(WordWriter& out, const cells::Cells& cells) {
  for (int number = 0; number < cells.layout().planes; ++number) {
    const std::span plane(cells.plane(number), cells.size());
    const bool stored = number == 0 || std::ranges::any_of(plane, std::identity());
    if (number > 0) out.put(stored ? 1 : 0);
    if (stored) out.put(plane);
  }
  out.put(std::ssize(cells.spills()));
  for (const auto& [key, spill] : cells.spills()) {
    const cells::DigitSum digits = spill.carried();
    out.put(key.first);
    out.put(key.second);
    out.put(digits.limbs().empty() ? 0 : digits.place());
    out.put_list(digits.limbs());
  }
}

// Counts and sums are no larger than `seen` values could make them, so that merging cannot
// overflow.
void check_words(const cells::Cells& cells, std::int64_t seen) {
  const cells::Layout& layout = cells.layout();
  for (std::int64_t cell = 0; cell < cells.size(); ++cell) {
    std::int64_t room = seen;
    for (int number = 0; number < layout.counts; ++number) {
      if (number == cells::kValueCounts) room = seen;
      const std::int64_t count = cells.plane(number)[cell];
      if (count < 0 || count > room) refuse_corrupt("a count is out of range");
      room -= count;
    }
  }
  // The levels of a term add up to a few times its size at most.
  const double largest = static_cast<double>(seen) * (0x1p10 * cells::kLargestTerm);
  const std::span sums(cells.plane(layout.counts), cells.plane(layout.planes));
  for (const std::int64_t word : sums) {
    if (!(magnitude(reinterpret<double>(word)) <= largest)) refuse_corrupt("a sum is out of range");
  }
}

void take_spill(WordReader& in, cells::Cells& cells, std::int64_t seen) {
  const std::int64_t cell = in.take_between(0, cells.size() - 1, "a spill's cell");
  const auto sum = static_cast<Summed>(in.take_between(0, kSums - 1, "a spill's sum"));
  // Values are multiples of 2^-1074 and below 2^1024. Each factor adds these exponents.
  const int factors = powers_of(sum).degree();
  const int top_bit =
      1024 * factors + static_cast<int>(std::bit_width(static_cast<std::uint64_t>(seen))) + 1;
  const int top_place = top_bit / kDigitBits;
  const auto place =
      static_cast<int>(in.take_between(-1074 * factors >> 5, top_place, "a spill's place"));
  std::vector<std::int64_t> limbs = in.take_list(top_place - place + 1, "a spill's length");
  for (std::size_t i = 0; i < limbs.size(); ++i) {
    const int room = std::min(kDigitBits, top_bit - kDigitBits * (place + static_cast<int>(i)));
    const std::int64_t limit = seen == 0 ? 1 : std::int64_t{1} << room;
    if (limbs[i] <= -limit || limbs[i] >= limit) refuse_corrupt("a spill is out of range");
  }
  if (!cells.layout().keeps(sum) ||
      !cells.spills().try_emplace({cell, sum}, place, std::move(limbs)).second) {
    refuse_corrupt("a spill is out of place");
  }
}

cells::Cells take_cells(WordReader& in, const cells::Layout& layout, std::int64_t size,
                        std::int64_t seen) {
  cells::Cells cells(layout, size);
  cells.clear();
  for (int number = 0; number < layout.planes; ++number) {
    if (number == 0 || in.take_flag()) in.take({cells.plane(number), cells.plane(number + 1)});
  }
  check_words(cells, seen);
  for (auto left = in.take_between(0, in.words_left(), "the number of spills"); left > 0; --left) {
    take_spill(in, cells, seen);
  }
  return cells;
}

Shape take_shape(WordReader& in) {
  Shape shape = take_dims(in);
  checked_spec(shape, DType::kInt64, {});
  if (size_of(shape) > in.words_left()) refuse_corrupt("its shape is larger than its data");
  return shape;
}

void put_tensor(WordWriter& out, const Tensor& tensor) {
  const Tensor wide = Tensor::empty(tensor.shape(), word_dtype(tensor.dtype()));
  copy_elements(tensor, wide);
  out.put(words_of(wide));
}

// Counts and positions are checked, so that merging cannot overflow or give one that is impossible.
Tensor take_tensor(WordReader& in, const Shape& shape, const Recipe& recipe, std::int64_t seen) {
  const Tensor wide = Tensor::empty(shape, word_dtype(recipe.result));
  in.take(words_of(wide));
  for (const std::int64_t word : words_of(wide)) {
    if (recipe.statistic.merge == Merge::kAdd && (word < 0 || word > seen)) {
      refuse_corrupt("a count is out of range");
    }
    const bool is_position =
        recipe.statistic.finds_position() || recipe.statistic.finish == Finish::kPositionOfEnd;
    if (is_position && word < -1) refuse_corrupt("a position is out of range");
  }
  return astype(wide, recipe.result);
}

std::shared_ptr<const AccumulatorState> take_state(WordReader& in, const Accumulator& owner) {
  const std::optional<DType> input = take_dtype(in);
  if (!input) return nullptr;
  if (owner.options().dtype.value_or(*input) != *input) refuse_corrupt("its two dtypes differ");
  const std::optional<DType> weights = take_dtype(in);
  const ChunkForm form{take_shape(in), *input, weights};
  const std::int64_t seen = in.take_between(0, cells::kMostTerms, "the number of values");
  const StreamPlan plan = plan_stream(owner.statistics(), owner.options(), form);
  AccumulatorState state{form, seen, take_cells(in, plan.layout, size_of(form.shape), seen), {}};
  for (const PickPlan& pick : plan.picks) {
    Pick& taken = state.picks.emplace_back(Pick{take_tensor(in, form.shape, pick.value, seen)});
    if (pick.position) taken.position = take_tensor(in, form.shape, *pick.position, seen);
  }
  if (plan.finds_positions()) state.inner_extents = take_dims(in);
  return std::make_shared<const AccumulatorState>(std::move(state));
}

}  // namespace

std::vector<std::byte> Accumulator::to_bytes() const {
  const DefaultFloatEnvironment environment;
  const std::int64_t version = version_for(*this);
  WordWriter out(version);
  out.put(std::ssize(statistics_));
  for (const std::string& statistic : statistics_) out.put_text(statistic);
  put_options(out, options_, version);
  put_dtype(out, state_ ? std::optional(state_->form.input) : std::nullopt);
  if (!state_) return std::move(out).finish();
  put_dtype(out, state_->form.weights);
  out.put_list(state_->form.shape);
  out.put(state_->seen);
  put_cells(out, state_->cells);
  for (const auto& [value, position] : state_->picks) {
    put_tensor(out, value);
    if (position.defined()) put_tensor(out, position);
  }
  if (plan_stream(statistics_, options_, state_->form).finds_positions()) {
    out.put_list(state_->inner_extents);
  }
  return std::move(out).finish();
}

Accumulator Accumulator::from_bytes(std::span<const std::byte> bytes) {
  const DefaultFloatEnvironment environment;
  return on_behalf_of("Accumulator.from_bytes", [&] {
    constexpr std::int64_t kMostStatistics = 64;
    WordReader in(bytes);
    try {
      std::vector<std::string> statistics(
          in.take_between(1, kMostStatistics, "the number of statistics"));
      for (std::string& statistic : statistics) statistic = in.take_text();
      Accumulator loaded(std::move(statistics), take_options(in));
      loaded.state_ = take_state(in, loaded);
      if (in.words_left() != 0) refuse_corrupt("more words follow its fields");
      return loaded;
    } catch (const Error& error) {
      // Whatever is wrong with a field, the argument was bytes of the wrong value.
      throw error.kind() == ErrorKind::kMemory ? error : error.as(ErrorKind::kValue);
    }
  });
}

}  // namespace ndfold
