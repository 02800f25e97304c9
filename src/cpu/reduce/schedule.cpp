#include "cpu/reduce/schedule.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "core/tuning.h"
#include "statistics/reducers/summary.h"

namespace ndfold::cpu {
namespace {

struct TileShape {
  std::int64_t outputs;
  std::int64_t elements;
  std::int64_t fold = 1;
};

// The length of near-equal parts of `extent`, none much longer than `limit`.
std::int64_t even_share(std::int64_t extent, std::int64_t limit, std::int64_t multiple) {
  if (extent <= limit) return std::max<std::int64_t>(extent, 1);
  return round_up(divide_up(extent, divide_up(extent, limit)), multiple);
}

// With no division, which would show in a small call.
std::int64_t elements_in(std::int64_t bytes, int size) {
  return bytes >> std::countr_zero(static_cast<unsigned>(size));
}

std::int64_t stride_of(const Dim& dim) { return std::abs(dim.stride.bytes[kInput]); }

TileShape shape_along(const Dim& kept, const Dim& run, std::int64_t budget) {
  if (kept.extent * run.extent <= budget && kept.extent <= tuning::kMaxRunsPerTile) {
    return {kept.extent, std::max<std::int64_t>(run.extent, 1)};
  }
  // Interleaved runs share their cache lines, and so go into one tile.
  const bool interleaved = stride_of(kept) < stride_of(run);
  const std::int64_t together = interleaved ? std::min(kept.extent, kMaxLanes) : 1;
  const std::int64_t elements = even_share(run.extent, budget / together, kMaxLanes);
  if (kept.extent == 1) return {1, elements};
  const std::int64_t runs = std::clamp(budget / elements, together, tuning::kMaxRunsPerTile);
  return {std::min(kept.extent, runs < kMaxLanes ? runs : runs / 8 * 8), elements};
}

TileShape shape_across(const Dim& kept, const Dim& run, std::int64_t budget,
                       std::int64_t max_columns) {
  // Whole rows are read as one stream, which is worth a wider tile.
  const bool whole_rows = kept.extent <= 2 * max_columns;
  const std::int64_t columns =
      whole_rows ? kept.extent : even_share(kept.extent, max_columns, kMaxLanes);
  const std::int64_t rows =
      std::clamp<std::int64_t>(budget / columns, 4 * tuning::kRowsPerSweep, kMaxBlockSteps);
  return {columns, even_share(run.extent, rows / tuning::kRowsPerSweep * tuning::kRowsPerSweep,
                              tuning::kRowsPerSweep)};
}

TileShape shape_short_runs(const Dim& kept, const Dim& run, std::int64_t budget) {
  const std::int64_t rows = even_share(run.extent, kMaxBlockSteps, 1);
  // An odd number of cache lines per row spreads the transposed rows over the cache's sets.
  const std::int64_t lines = std::min(budget / rows, tuning::kMaxCachedColumns) / kMaxLanes | 1;
  return {std::min(kept.extent, lines * kMaxLanes), rows};
}

TileShape shape_folded(const Dim& kept, const Dim& run, std::int64_t budget) {
  const std::int64_t most = std::min(tuning::kFoldedColumns / kept.extent, run.extent / kMaxLanes);
  const auto fold = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(most)));
  const std::int64_t rows =
      std::clamp<std::int64_t>(budget / (fold * kept.extent), kMaxLanes, kMaxBlockSteps);
  return {kept.extent, std::min(run.extent, fold * rows), fold};
}

TileShape shape_short_slices(const Dim& kept, const Dim& run, std::int64_t budget) {
  if (kept.extent * run.extent <= std::min(budget, tuning::kShortSlices)) {
    return {kept.extent, run.extent};
  }
  const std::int64_t most = std::clamp(budget / run.extent, kMaxLanes, tuning::kShortSlices);
  return {even_share(kept.extent, most, kMaxLanes), run.extent};
}

Lookahead choose_lookahead(const Plan& plan, Pattern pattern, const TileShape& shape, int size,
                           std::int64_t work) {
  const Dim& kept = plan.kept.main;
  const Dim& run = plan.reduced.main;
  const bool rows_are_runs = stride_of(run) < stride_of(kept) || kept.extent == 1;
  const Dim& inner = rows_are_runs ? run : kept;
  const Dim& outer = rows_are_runs ? kept : run;
  if (inner.stride.bytes[kInput] <= 0 || stride_of(inner) > tuning::kCacheLine) return {};

  // Rows are read one by one along runs, and several at once across columns.
  const std::int64_t row_bytes = inner.extent * std::max<std::int64_t>(stride_of(inner), size);
  const bool packed = outer.stride.bytes[kInput] > 0 && stride_of(outer) <= row_bytes * 5 / 4;
  if (rows_are_runs) {
    if (packed || row_bytes >= 8 * tuning::kStreams * tuning::kPage) {
      return Lookahead::front_to_back(pattern == Pattern::kAlong &&
                                      work < tuning::kStreamsFromBytes / size);
    }
    return {.distance = outer.stride.bytes[kInput] * divide_up(tuning::kPage, row_bytes)};
  }
  const bool whole_rows = packed && shape.outputs == kept.extent;
  // A sweep reads all its rows at once, so it is the next sweep that must be fetched.
  return {.sequential = whole_rows,
          .in_streams = whole_rows,
          .distance = outer.stride.bytes[kInput] * shape.fold * tuning::kRowsPerSweep};
}

// The few rows of short slices are read side by side. Where they are short too, what comes next is
// the same place in a later set of such rows.
Lookahead lookahead_of_short_columns(const Dim& run) {
  const std::int64_t rows_bytes = run.extent * run.stride.bytes[kInput];
  if (rows_bytes <= 0 || stride_of(run) >= tuning::kPage)
    return {.distance = tuning::kRowLookahead};
  return {.distance = round_up(tuning::kPage, rows_bytes)};
}

// What a sweep of several rows at once would fetch, for a fusion, which reads them one by one.
Lookahead row_by_row(const Lookahead& of_sweeps) {
  if (of_sweeps.sequential) return Lookahead::front_to_back();
  return {.distance = of_sweeps.distance / tuning::kRowsPerSweep * 2};
}

// Packed runs of narrow elements cost less to transpose than to read along, up to a greater length
// than the planner assumes.
Pattern pattern_of(const Reduction& reduction) {
  const Dim& kept = reduction.plan.kept.main;
  const Dim& run = reduction.plan.reduced.main;
  const int size = itemsize(reduction.input().dtype());
  const bool transposes = reduction.plan.pattern == Pattern::kAlong && size <= 4 &&
                          run.extent < tuning::kLongNarrowRun && kept.extent >= kMaxLanes &&
                          run.stride.bytes[kInput] == size &&
                          kept.stride.bytes[kInput] == run.extent * size &&
                          reduction.second() == nullptr && reduction.fusion == nullptr;
  return transposes ? Pattern::kShortRuns : reduction.plan.pattern;
}

// Whether the outputs are many, and each has so few elements that it is best given one lane.
bool has_short_slices(const Plan& plan, const Recipe& recipe, bool as_rows) {
  if (plan.kept.main.extent < tuning::kManyColumns) return false;
  if (recipe.statistic.reducer == Reducer::kMoments) return false;  // It has no such kernel.
  const int more = recipe.statistic.sums.empty() ? 2 : 1;
  if (!as_rows) return plan.reduced.size <= more * tuning::kShortColumn;
  const bool is_wide =
      itemsize(recipe.input) == 8 || (recipe.statistic.may_be_unproven() && !recipe.is_narrow());
  const std::int64_t longest = is_wide ? tuning::kShortWideRow : tuning::kShortNarrowRow;
  static_assert(2 * tuning::kShortNarrowRow <= kLongestShortSlice);
  return plan.reduced.size <= more * longest;
}

// Whether the lanes' elements lie apart, but closer together than the rows do, and are of a size
// that kernels can read in place.
bool has_steps(const Reduction& reduction, const Dim& lanes, const Dim& rows) {
  const int size = itemsize(reduction.input().dtype());
  const std::int64_t step = lanes.stride.bytes[kInput];
  return step != 0 && size >= 4 && lanes.extent >= kMaxLanes &&
         (rows.extent == 1 || std::abs(step) < stride_of(rows)) && reduction.fusion == nullptr &&
         reduction.second() == nullptr;
}

// A fusion's tile is written once and read once, so it can be wider than one that stays in cache.
std::int64_t max_columns(const Reduction& reduction, bool streamed) {
  if (streamed) return tuning::kMaxColumns;
  return reduction.fusion != nullptr ? tuning::kMaxFusedColumns : tuning::kMaxCachedColumns;
}

// Four reducers in one loop cost about as much as two that each take a pass.
bool is_summary(std::span<const Recipe> recipes) {
  return recipes.size() > 2 && std::ranges::all_of(recipes, [&](const Recipe& recipe) {
           return is_summarised(recipe) && recipe.is_narrow() && recipe.input == recipes[0].input &&
                  recipe.skip == recipes[0].skip;
         });
}

}  // namespace

Schedule::Schedule(const Reduction& reduction) : reduction(reduction) {
  const Plan& plan = reduction.plan;
  const Dim& kept = plan.kept.main;
  const Dim& run = plan.reduced.main;
  const int size = itemsize(reduction.input().dtype());
  const Pattern pattern = pattern_of(reduction);
  const bool has_one_operand = reduction.mask() == nullptr && reduction.second() == nullptr;
  const bool may_be_whole = has_one_operand && reduction.recipes.size() == 1 &&
                            plan.reduced.others.empty() && plan.reduced.size > 0;
  const bool as_rows = run.extent > 1 && stride_of(run) < stride_of(kept);
  const bool short_slices = may_be_whole && has_short_slices(plan, reduction.recipes[0], as_rows);
  along = short_slices ? as_rows : pattern == Pattern::kAlong;
  const Dim& lanes = along ? run : kept;
  const bool is_adjacent = lanes.stride.bytes[kInput] == size;
  is_stepped = !is_adjacent && !short_slices && pattern != Pattern::kFolded &&
               has_steps(reduction, lanes, along ? kept : run);

  const bool summary = is_summary(reduction.recipes);
  const std::span readers = summary ? reduction.recipes.first(1) : reduction.recipes;
  bool streamed = readers.size() == 1 && has_one_operand && reduction.fusion == nullptr &&
                  (is_adjacent || is_stepped);
  int widest = size;
  for (const Recipe& recipe : readers) {
    const bool gated = reduction.mask() != nullptr || recipe.skip != Skip::kNothing || is_stepped;
    kernels.append_result_of([&] {
      return cpu::kernels().reducer(recipe, {along, gated, summary, short_slices});
    });
    streamed = streamed && conversion(kernels.size() - 1).changes_nothing();
    widest = std::max(widest, itemsize(kernels.back().reads));
  }

  const std::int64_t work = plan.kept.size * std::max<std::int64_t>(plan.reduced.size, 1);
  const bool across = pattern == Pattern::kAcross && !short_slices;
  const std::int64_t cached =
      across || reduction.fusion != nullptr ? tuning::kCachedColumnBytes : tuning::kCachedRunBytes;
  std::int64_t budget = elements_in(streamed ? tuning::kStreamedTileBytes : cached, widest);
  const int threads = threads_for(work);
  if (work >= 2 * tuning::kElementsPerThread) {
    budget = std::min(budget, work / (threads * tuning::kTilesPerThread));
  }

  const auto choose_shape = [&] {
    if (short_slices) return shape_short_slices(kept, run, budget);
    switch (pattern) {
      case Pattern::kAlong:
        return shape_along(kept, run, budget);
      case Pattern::kAcross:
        return shape_across(kept, run, budget, max_columns(reduction, streamed));
      case Pattern::kShortRuns:
        return shape_short_runs(kept, run, budget);
      case Pattern::kFolded:
        break;
    }
    return shape_folded(kept, run, budget);
  };
  const TileShape shape = choose_shape();
  fold = shape.fold;
  batches = Tiling(plan.kept, shape.outputs);
  pieces = Tiling(plan.reduced, shape.elements);
  is_whole = short_slices || (may_be_whole && along && pieces.count() == 1);
  if (threads > 1) sharing = Sharing::choose(batches.count(), pieces.count(), work);
  if (work >= threads * elements_in(tuning::kPrefetchFromBytes, size)) {
    lookahead = short_slices && !along ? lookahead_of_short_columns(run)
                                       : choose_lookahead(plan, pattern, shape, size, work);
    if (across && reduction.fusion != nullptr) lookahead = row_by_row(lookahead);
    const bool is_one_stream = streamed && along && !short_slices && lookahead.sequential;
    if (is_one_stream && kReadsCacheUnaided &&
        work < elements_in(tuning::kStreamsFromBytes, size)) {
      lookahead = {};
    }
  }
}

Regions Schedule::regions(const Piece& outputs, const Piece& elements) const {
  Regions regions = regions_of(reduction, outputs, elements, along);
  if (!lookahead.is_wanted()) return regions;
  for (Region& region : regions) {
    const bool lies_as_input = region.row_stride == regions[kInput].row_stride &&
                               region.column_stride == regions[kInput].column_stride;
    if (lies_as_input && &region != &regions[kMask]) region.lookahead = lookahead;
  }
  return regions;
}

}  // namespace ndfold::cpu
