#include "cpu/exact/redo.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "cpu/exact/cell_worker.h"
#include "cpu/tiles/driver.h"
#include "statistics/cells/results.h"

namespace ndfold {
namespace {

std::atomic<std::int64_t> outputs_redone = 0;
std::atomic<std::int64_t> values_redone_in_levels = 0;
std::atomic<std::int64_t> values_redone_singly = 0;

}  // namespace

RedoCounts redo_counts() { return {outputs_redone, values_redone_in_levels, values_redone_singly}; }

void cpu::count_redone(const RedoCounts& counts) {
  outputs_redone += counts.outputs;
  values_redone_in_levels += counts.values_in_levels;
  values_redone_singly += counts.values_singly;
}

// Outputs whose elements share cache lines are read together, each into a row of the tile.
void cpu::redo(const Reduction& reduction, const Recipe& recipe, const Piece& outputs,
               std::span<const std::int64_t> proven, std::span<std::int64_t> results, int threads) {
  const Plan& plan = reduction.plan;
  const bool outputs_share_lines = std::abs(plan.kept.main.stride.bytes[kInput]) <
                                   std::abs(plan.reduced.main.stride.bytes[kInput]);
  const std::int64_t width =
      outputs_share_lines ? std::min(outputs.length, tuning::kRedoColumns) : 1;
  const auto second = recipe.statistic.takes_pairs() ? std::optional(recipe.second) : std::nullopt;
  const CellJob job{
      reduction,      recipe, cells::Layout::of(recipe.statistic.sums, recipe.input, second),
      /*along=*/true, width,  {plan.reduced, tuning::kCellRun / (width > 4 ? 2 : 1)}};
  Team<CellWorker> team(job, width * plan.reduced.size >= tuning::kElementsPerThread ? threads : 1);
  CellWorker& worker = team.leader();

  for (std::int64_t first = 0; first < outputs.length; ++first) {
    if (proven[first] != 0) continue;
    Piece batch{outputs.start, std::min(width, outputs.length - first)};
    while (proven[first + batch.length - 1] != 0) --batch.length;
    batch.start.advance(plan.kept.main.stride, first);
    worker.cells().clear();
    worker.start(batch, &proven[first]);
    team.read(job.pieces.count());
    for (std::int64_t i = 0; i < batch.length; ++i) {
      if (proven[first + i] == 0)
        compute_results(worker.cells(), recipe, i, 1, &results[first + i]);
    }
    first += batch.length - 1;
  }
  count_redone({std::ranges::count(proven, 0), worker.counts().values_in_levels,
                worker.counts().values_singly});
}

}  // namespace ndfold
