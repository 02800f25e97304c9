#include "cpu/redo.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <vector>

#include "cpu/exact_rows.h"
#include "cpu/thread_pool.h"
#include "cpu/tuning.h"

namespace ndfold::cpu {
namespace {

// Neighbouring outputs that are read together. Those that are proven already are not summed.
struct Window {
  Piece outputs;
  std::span<const std::int64_t> proven;
};

// One thread's exact moments for a window, and the buffers that feed them.
class ExactPass {
 public:
  ExactPass(const Reduction& reduction, const Recipe& recipe, std::int64_t capacity)
      : reduction_(reduction),
        recipe_(recipe),
        source_({reduction.input.dtype(), reduction.input.byte_swapped(), recipe.input,
                 ExactRows::reads(recipe)},
                capacity, scratch_),
        mask_source_(reduction.mask_inverted, capacity, scratch_),
        rows_(scratch_) {}

  void start(const Window& window) {
    window_ = window;
    moments_.clear();
    moments_.resize(std::ranges::count(window.proven, 0));
  }

  void add(const Piece& elements) {
    Rows values = source_.read(region_of(reduction_, kInput, window_.outputs, elements));
    Rows mask;
    if (reduction_.mask != nullptr) {
      mask = mask_source_.read(region_of(reduction_, kMask, window_.outputs, elements));
    }
    auto moments = moments_.begin();
    for (const std::int64_t proven : window_.proven) {
      if (proven == 0) rows_.add(recipe_, values, mask.data, elements.length, *moments++);
      values.data += values.stride;
      mask.data += mask.stride;
    }
  }

  void merge(const ExactPass& other) {
    for (std::size_t i = 0; i < moments_.size(); ++i) moments_[i].merge(other.moments_[i]);
  }

  void finish(std::span<std::int64_t> results) {
    auto moments = moments_.begin();
    for (std::size_t i = 0; i < window_.proven.size(); ++i) {
      if (window_.proven[i] != 0) continue;
      results[i] = moments++->finish(recipe_, ratio_);
      rows_.count_output();
    }
  }

 private:
  const Reduction& reduction_;
  const Recipe& recipe_;
  Scratch scratch_;
  TileSource source_;
  MaskSource mask_source_;
  ExactRows rows_;
  ExactRatio ratio_;
  Window window_;
  std::vector<ExactMoments> moments_;
};

}  // namespace

void redo(const Reduction& reduction, const Recipe& recipe, const Piece& outputs,
          const BatchResults& results, int threads) {
  const Plan& plan = reduction.plan;
  const bool outputs_share_lines = std::abs(plan.kept.main.stride.bytes[kInput]) <
                                   std::abs(plan.reduced.main.stride.bytes[kInput]);
  const std::int64_t width =
      outputs_share_lines ? std::min(outputs.length, tuning::kRedoColumns) : 1;
  const Tiling pieces(plan.reduced, width > 4 ? kLevelTile / 8 : kLevelTile / 2);
  const std::int64_t capacity = width * pieces.length();
  ExactPass leader(reduction, recipe, capacity);

  for (std::int64_t first = 0; first < outputs.length; ++first) {
    if (results.proven[first] != 0) continue;
    std::int64_t length = std::min(width, outputs.length - first);
    while (results.proven[first + length - 1] != 0) --length;
    Window window{{outputs.start, length}, results.proven.subspan(first, length)};
    window.outputs.start.advance(plan.kept.main.stride, first);

    leader.start(window);
    const bool worth_sharing = length * plan.reduced.size >= tuning::kElementsPerThread;
    TaskQueue queue(pieces.count(), threads);
    std::mutex mutex;
    std::vector<std::unique_ptr<ExactPass>> helpers;
    run_on_threads(worth_sharing ? threads : 1, [&](int thread) {
      ExactPass* pass = &leader;
      if (thread != 0) {
        const std::lock_guard lock(mutex);
        pass = helpers.emplace_back(std::make_unique<ExactPass>(reduction, recipe, capacity)).get();
        pass->start(window);
      }
      queue.drain([&](std::int64_t piece) { pass->add(pieces[piece]); });
    });
    for (const auto& helper : helpers) leader.merge(*helper);
    leader.finish(results.values.subspan(first, length));
    first += length - 1;
  }
}

}  // namespace ndfold::cpu
