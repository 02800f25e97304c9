#pragma once

#include <memory>

#include "cpu/reduce/result_store.h"
#include "cpu/reduce/schedule.h"
#include "cpu/runtime/scratch.h"
#include "cpu/tiles/tile_source.h"

namespace ndfold::cpu {

// The fast pass for a schedule that `is_whole`. Each batch is one tile, so nothing is merged and no
// state leaves the kernel. See Note [Tiles].
class WholeSliceWorker {
 public:
  using Job = Schedule;

  explicit WholeSliceWorker(const Schedule& schedule)
      : schedule_(schedule),
        elements_(schedule.pieces[0]),
        source_(schedule.conversion(0), schedule.capacity(), scratch_, schedule.is_stepped),
        store_(schedule.reduction, schedule.batches.length(), scratch_) {
    if (schedule.reduction.fusion != nullptr) {
      fused_ = std::make_unique<OperandReader>(schedule.reduction, schedule.kernels[0].reads,
                                               schedule.capacity(), scratch_);
    }
    tile_.position = elements_.start.index;
    tile_.position_stride = schedule.reduction.plan.reduced.main.stride.index;
  }

  void compute(const Piece& outputs, const Team<WholeSliceWorker>& team) {
    const Region values = fused_ ? fused_->elements(schedule_.regions(outputs, elements_))
                                 : schedule_.input_region(outputs, elements_);
    tile_.values = source_.read(values);
    tile_.rows = values.rows;
    tile_.columns = values.columns;
    Results results = store_.open(0, outputs);
    schedule_.kernels[0].reduce_whole(schedule_.reduction.recipes[0], tile_, workspace_, results);
    store_.close(0, outputs, results, team.threads());
  }

 private:
  const Schedule& schedule_;
  Piece elements_;
  Scratch scratch_;
  std::unique_ptr<OperandReader> fused_;
  TileSource source_;
  ResultStore store_;
  Workspace workspace_;
  Tile tile_;
};

}  // namespace ndfold::cpu
