// Drives Note [Two stacks]. A tile holds short windows whole, and the kernel flips them. A long
// window's front is kept as one part for each block, and a block is read again when the start
// reaches it.

#include <algorithm>
#include <cstring>
#include <vector>

#include "cpu/runtime/tasks.h"
#include "cpu/windows/exact_window.h"
#include "cpu/windows/rolling.h"
#include "cpu/windows/strips.h"

namespace ndfold::cpu {
namespace {

static_assert(tuning::kShortWindow <= kMaxWindowSteps);

// One statistic, as the kernels and the redo need it.
struct SlidePass {
  SlidePass(const Windows& windows, const RollingResult& result, double ddof)
      : output(result.output),
        exact{.statistic = result.statistic,
              .input = windows.input.dtype(),
              .result = output.dtype(),
              .ddof = ddof},
        kernels(cpu::kernels().windows->sliding(summary(windows.extents))) {
    const Statistic& statistic = result.statistic;
    const std::int64_t least = statistic.finish == Finish::kTotal ? 0 : 1;
    recipe = {
        .format = exact.format(),
        .min_count = statistic.finish == Finish::kCount
                         ? 0
                         : static_cast<double>(std::max(windows.min_count, least)),
        .ddof = ddof,
        .takes_mean = statistic.finish == Finish::kMean,
        .takes_root = statistic.takes_root,
        .takes_least = statistic.merge == Merge::kLeast,
        .has_wide_integers = exact.has_wide_integers(),
        .has_exact_divisor = (ddof == 0 || ddof == 1) && windows.extents.longest() <= 1 << 26};
  }

  Summary summary(const WindowExtents& extents) const {
    if (exact.statistic.reducer == Reducer::kCount) return Summary::kCount;
    if (exact.statistic.reducer == Reducer::kExtreme) return Summary::kExtreme;
    if (exact.statistic.reducer == Reducer::kSum) {
      return exact.is_narrow() ? Summary::kNarrowSum : Summary::kWideSum;
    }
    const bool narrow = exact.is_narrow() && extents.longest() <= tuning::kNarrowWindow;
    return narrow ? Summary::kNarrowVariance : Summary::kWideVariance;
  }

  bool may_overflow() const {
    return exact.statistic.reducer == Reducer::kVariance && exact.input == DType::kFloat64 &&
           exact.result == DType::kFloat64;
  }

  const Tensor& output;
  Recipe exact;
  SlideKernels kernels;
  WindowRecipe recipe;
};

struct SlideJob {
  const LaneStrips& strips;
  std::vector<SlidePass> passes;
};

class Slider {
 public:
  explicit Slider(const SlideJob& job)
      : job_(job),
        strips_(job.strips),
        extents_(strips_.extents()),
        tiles_(strips_, DType::kFloat64,
               strips_.tile_outputs() + std::min(extents_.longest(), kBlock), scratch_),
        starts_(scratch_.take<std::int64_t>(strips_.tile_outputs())),
        results_(scratch_.take<double>(strips_.tile_outputs() * strips_.most_lanes())) {
    std::int64_t part_bytes = 0;
    for (const SlidePass& pass : job.passes) {
      part_bytes = std::max<std::int64_t>(part_bytes, pass.kernels.part_bytes);
    }
    constexpr std::int64_t kVector = kVectorPadding / sizeof(double);
    if (extents_.longest() <= kBlock) {
      stacks_.fronts = scratch_.take((extents_.longest() + 1) * kVector * part_bytes);
      return;
    }
    columns_ = round_up(strips_.most_lanes(), kVector);
    parts_bytes_ = columns_ * part_bytes;
    stacks_ = {scratch_.take((kMaxWindowSteps + 1) * parts_bytes_), scratch_.take(parts_bytes_),
               scratch_.take<double>(columns_)};
    checkpoints_ = scratch_.take(divide_up(extents_.longest(), kBlock) * parts_bytes_);
  }

  void run(std::int64_t task) {
    strip_ = strips_[task];
    next_strip_ = task + 1 < strips_.count() ? strips_[task + 1] : LaneStrip{};
    for (const SlidePass& pass : job_.passes) {
      pass_ = &pass;
      redo_started_ = false;
      scaling_ = !pass.may_overflow() ? Scaling::kOff
                 : was_scaled_        ? Scaling::kOn
                                      : Scaling::kUntried;
      for (std::int64_t position = strip_.first; position < strip_.stop;) {
        extents_.find_starts(position, 1, starts_);
        const bool is_short = extents_.stop(position) - starts_[0] <= kBlock;
        position = is_short ? slide_short(position) : slide_long(position);
      }
      if (pass.may_overflow()) was_scaled_ = scaling_ == Scaling::kOn;
    }
  }

 private:
  static constexpr std::int64_t kBlock = tuning::kShortWindow;

  // Where squares overflow, the redo would take a thousand times as long. So a strip that has many
  // such windows goes on with its values scaled down, for as long as that proves most results.
  // The next strip starts as this one ends.
  enum class Scaling : std::uint8_t { kUntried, kOn, kOff };
  static constexpr double kScale = 0x1p560;

  // What would underflow becomes 2^-960, so that only zeros look constant. In a window whose
  // offsets reach 2^-800 that is far below the relative error bound, and in any other far below
  // kUnderflowLoss. Such values come at random, so there is no branch.
  static double scaled_down(double x) {
    const std::int64_t size = bits(magnitude(x));
    const std::int64_t is_tiny = (-size & (size - bits(0x1p-400))) >> 63;
    return reinterpret<double>((bits(x) & ~is_tiny) | (bits(0x1p-400) & is_tiny)) * (1 / kScale);
  }

  WindowTile read(std::int64_t first, std::int64_t stop) {
    if (stop <= first) return {results_, 0, strip_.lanes};
    auto* values = reinterpret_cast<double*>(tiles_.read(strip_, first, stop - first));
    if (scaling_ == Scaling::kOn) {
      std::transform(values, values + (stop - first) * strip_.lanes, values, scaled_down);
    }
    return {values, stop - first, strip_.lanes};
  }

  // For a tile with unproven results: whether to change the scale, and start again from there.
  bool changes_scale(const WindowTile& tile) {
    if (scaling_ == Scaling::kOff) return false;
    const std::span results(results_, tile.outputs * tile.columns);
    const auto unproven =
        std::ranges::count_if(results, [](double x) { return bits(x) == kUnprovenBits; });
    if (scaling_ == Scaling::kOn) {
      if (2 * unproven > std::ssize(results)) scaling_ = Scaling::kOff;
      return scaling_ == Scaling::kOff;
    }
    const auto is_huge = [](double x) {
      return magnitude(x) > 0x1p480 && magnitude(x) < kInfinity;
    };
    if (4 * unproven > std::ssize(results) &&
        std::any_of(tile.values, tile.values + tile.rows * tile.columns, is_huge)) {
      scaling_ = Scaling::kOn;
    }
    return scaling_ == Scaling::kOn;
  }

  void scale_up(std::span<double> results) const {
    const double again = pass_->recipe.takes_root ? 1 : kScale;
    for (double& result : results) result = is_nan(result) ? result : result * kScale * again;
  }

  // One tile, as far as its windows are short. Returns the position after it.
  std::int64_t slide_short(std::int64_t first) {
    std::int64_t count = std::min(strips_.tile_outputs(), strip_.stop - first);
    extents_.find_starts(first, count, starts_);
    for (std::int64_t i = 0; i < count && extents_.longest() > kBlock; ++i) {
      if (extents_.stop(first + i) - starts_[i] > kBlock) count = i;
    }
    WindowTile tile = read(starts_[0], extents_.stop(first + count - 1));
    tile.origin = starts_[0];
    tile.entering = first + extents_.after() - tile.origin;
    return slide(tile, first, count, {stacks_.fronts}) ? first + count : first;
  }

  // From one flip to the next, whose position it returns. Blocks count back from the boundary, and
  // checkpoint b has the parts of the blocks before b.
  std::int64_t slide_long(std::int64_t first) {
    const std::int64_t lowest = starts_[0];
    const std::int64_t boundary = std::min(first + extents_.after(), extents_.length());
    const auto block_of = [&](std::int64_t start) { return (boundary - 1 - start) / kBlock; };
    const auto bottom = [&](std::int64_t block) {
      return std::max(boundary - (block + 1) * kBlock, lowest);
    };
    const auto checkpoint = [&](std::int64_t block) { return checkpoints_ + block * parts_bytes_; };
    const auto fold = [&](std::int64_t block, std::byte* parts, bool for_starts) {
      WindowTile tile = read(bottom(block), boundary - block * kBlock);
      const std::int64_t next = for_starts ? block - 1 : block + 1;
      if (next >= 0) tile.upcoming[0] = strips_.input_at(strip_, bottom(next), kBlock);
      pass_->kernels.fold(pass_->recipe, tile, parts, stacks_, /*keeps_steps=*/for_starts);
    };

    std::fill_n(stacks_.pivots, columns_, kNan);
    std::memset(stacks_.backs, 0, parts_bytes_);
    std::memset(checkpoints_, 0, parts_bytes_);
    for (std::int64_t block = 0; block < block_of(lowest); ++block) {
      std::memcpy(checkpoint(block + 1), checkpoint(block), parts_bytes_);
      fold(block, checkpoint(block + 1), false);
    }

    std::int64_t folded = -1;
    while (first < strip_.stop) {
      std::int64_t count = std::min(kBlock, strip_.stop - first);
      extents_.find_starts(first, count, starts_);
      if (starts_[0] >= boundary) break;
      const std::int64_t block = block_of(starts_[0]);
      // This spoils the block's checkpoint, to which no start comes back.
      if (block != folded) fold(block, checkpoint(block), true);
      folded = block;
      count = std::lower_bound(starts_, starts_ + count, boundary - block * kBlock) - starts_;
      WindowTile tile = read(first + extents_.after(), extents_.stop(first + count - 1));
      tile.origin = bottom(block);
      if (!slide(tile, first, count, stacks_)) break;
      first += count;
    }
    return first;
  }

  // Writes a tile's results, or returns false if the scale has changed.
  bool slide(WindowTile& tile, std::int64_t first, std::int64_t count, const Stacks& stacks) {
    tile.starts = starts_;
    tile.outputs = count;
    tile.results = results_;
    const bool is_last = first + count == strip_.stop;
    const LaneStrip& next = is_last ? next_strip_ : strip_;
    const std::int64_t ahead = (is_last ? next.first : first + count) + extents_.after();
    const std::int64_t coming = std::min(count, extents_.length() - ahead);
    if (next.lanes > 0 && coming > 0) tile.upcoming[0] = strips_.input_at(next, ahead, coming);
    tile.upcoming[1] = strips_.output_at(strip_, first, count, pass_->output);
    const bool proven = pass_->kernels.slide(pass_->recipe, tile, stacks);
    if (!proven && changes_scale(tile)) return false;
    if (scaling_ == Scaling::kOn) scale_up(std::span(results_, count * strip_.lanes));
    if (!proven) redo(first, count);
    tiles_.write(strip_, first, count, results_, pass_->output);
    return true;
  }

  void redo(std::int64_t first, std::int64_t count) {
    if (!redo_started_) {
      exact_.resize(strips_.most_lanes());
      for (std::int64_t lane = 0; lane < strip_.lanes; ++lane) {
        exact_[lane].start(strips_.input(), strips_.held(strip_, lane, 0, 0).series,
                           strips_.step().input);
      }
      redo_started_ = true;
    }
    for (std::int64_t lane = 0; lane < strip_.lanes; ++lane) {
      for (std::int64_t i = 0; i < count; ++i) {
        double& result = results_[i * strip_.lanes + lane];
        if (bits(result) != kUnprovenBits) continue;
        const auto held = strips_.held(strip_, lane, starts_[i], extents_.stop(first + i));
        result = exact_[lane].result(pass_->exact, held.start, held.stop, ratio_);
      }
    }
  }

  const SlideJob& job_;
  const LaneStrips& strips_;
  const WindowExtents& extents_;
  Scratch scratch_;
  StripTiles tiles_;
  std::int64_t* starts_;
  double* results_;
  Stacks stacks_;
  std::int64_t columns_ = 0;
  std::int64_t parts_bytes_ = 0;  // Of one part for each column.
  std::byte* checkpoints_ = nullptr;
  LaneStrip strip_;
  LaneStrip next_strip_;
  const SlidePass* pass_ = nullptr;
  Scaling scaling_ = Scaling::kOff;
  bool was_scaled_ = false;
  bool redo_started_ = false;
  std::vector<ExactWindow> exact_;
  ExactRatio ratio_;
};

}  // namespace

void roll_statistics(const Windows& windows, std::span<const RollingResult> results, double ddof) {
  const LaneStrips strips(windows.input, windows.axis, windows.extents, LaneUse::kPaddedSegments);
  SlideJob job{strips, {}};
  for (const RollingResult& result : results) job.passes.emplace_back(windows, result, ddof);
  share_tasks<Slider>(job, strips.count(), threads_for(windows.input.size()),
                      [](Slider& slider, std::int64_t task) { slider.run(task); });
}

}  // namespace ndfold::cpu
