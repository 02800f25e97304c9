#include "cpu/exact/accumulate.h"

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "cpu/exact/cell_worker.h"
#include "cpu/tiles/driver.h"
#include "cpu/tiles/writer.h"
#include "statistics/cells/proof.h"
#include "statistics/cells/results.h"

namespace ndfold::cpu {
namespace {

struct CellShape {
  bool along;
  std::int64_t outputs;   // The most in a batch.
  std::int64_t elements;  // The most of one output in a tile.
};

CellShape choose_cell_shape(const Plan& plan) {
  const Dim& kept = plan.kept.main;
  const Dim& run = plan.reduced.main;
  const bool along = plan.pattern == Pattern::kAlong ||
                     (kept.extent < kMaxLanes / 2 && run.extent > 4 * kept.extent);
  if (!along) {
    const std::int64_t rows = divide_up(run.extent, divide_up(run.extent, tuning::kCellRows));
    const std::int64_t columns =
        plan.pattern == Pattern::kShortRuns ? tuning::kMaxCachedColumns : tuning::kCellColumns;
    return {false, std::min(kept.extent, columns), rows};
  }
  // Interleaved runs share their cache lines, and so go into one tile.
  const bool interleaved = std::abs(kept.stride.bytes[kInput]) < std::abs(run.stride.bytes[kInput]);
  const std::int64_t length =
      std::min(run.extent, interleaved ? tuning::kCellRun : tuning::kCellTile);
  return {true, std::min(kept.extent, tuning::kCellTile / length), length};
}

// One thread's buffers for turning cells into results.
struct CellFinisher {
  explicit CellFinisher(const cells::Cells& /*cells*/) {}

  Scratch scratch;
  TileWriter writer{scratch};
  std::int64_t* results = scratch.take<std::int64_t>(kFinishedCells);
};

}  // namespace

// Each batch goes from the old cells to the new ones through a worker's own, which are in cache.
cells::Cells accumulate(const cells::Cells& before, const Reduction& reduction) {
  const Plan& plan = reduction.plan;
  const std::int64_t elements = reduction.input().size();
  if (elements == 0 || before.layout().planes == 0) return before;
  const CellShape shape = choose_cell_shape(plan);
  const Tiling batches(plan.kept, shape.outputs);
  const CellJob job{reduction,   reduction.recipes[0], before.layout(),
                    shape.along, shape.outputs,        {plan.reduced, shape.elements}};

  cells::Cells after(before.layout(), before.size());
  after.spills() = before.spills();
  std::mutex spilling;
  const auto compute = [&](Team<CellWorker>& team, const Piece& outputs) {
    cells::Cells& own = team.leader().cells();
    const cells::Run place{outputs.start.index, plan.kept.main.stride.index};
    own.copy_words({}, before, place, outputs.length);
    team.leader().start(outputs);
    team.read(job.pieces.count());
    after.copy_words(place, own, {}, outputs.length);
    if (own.spills().empty()) return;
    const std::lock_guard lock(spilling);
    after.add_spills(place, own);
    own.spills().clear();
  };
  run_tiles<CellWorker>(job, batches,
                        Sharing::choose(batches.count(), job.pieces.count(), elements), compute);
  return after;
}

void finish_cells(const cells::Cells& cells, const Recipe& recipe, std::int64_t first,
                  std::int64_t count, std::int64_t* results) {
  std::int64_t proven[kFinishedCells];
  std::int64_t tried = 0;
  if (cells::is_proven_from_sums(recipe.statistic.finish)) {
    const States states{const_cast<std::int64_t*>(cells.plane(0)) + first, cells.size()};
    tried = kernels().cells->prove(recipe, cells.layout(), states, count, results, proven);
  }
  const auto& spills = cells.spills();
  for (auto spill = spills.lower_bound({first, kSumX});
       spill != spills.end() && spill->first.first < first + tried; ++spill) {
    proven[spill->first.first - first] = 0;
  }
  for (std::int64_t i = 0; i < tried; ++i) {
    if (proven[i] == 0) cells::compute_results(cells, recipe, first + i, 1, results + i);
  }
  cells::compute_results(cells, recipe, first + tried, count - tried, results + tried);
}

void store_results(const cells::Cells& cells, const Recipe& recipe, const Tensor& out) {
  // A result costs about as much as reading this many elements.
  constexpr std::int64_t kCost = 16;
  const DimGroup all{
      .main = {cells.size(), {.index = 1}}, .others = {}, .origin = {}, .size = cells.size()};
  const Tiling batches(all, kFinishedCells);
  share_tasks<CellFinisher>(
      cells, batches.count(), threads_for(cells.size() * kCost),
      [&](CellFinisher& own, std::int64_t number) {
        const Piece batch = batches[number];
        finish_cells(cells, recipe, batch.start.index, batch.length, own.results);
        own.writer.write_batch(own.results, recipe.result_lanes(), all, batch, out);
      });
}

}  // namespace ndfold::cpu
