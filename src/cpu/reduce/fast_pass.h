#pragma once

#include <cstdint>

#include "cpu/reduce/result_store.h"
#include "cpu/reduce/schedule.h"
#include "cpu/runtime/scratch.h"
#include "cpu/tiles/tile_source.h"

namespace ndfold::cpu {

// One thread's states for one batch of outputs, and the buffers that feed them. See Note [Tiles].
class ReduceWorker {
 public:
  using Job = Schedule;

  explicit ReduceWorker(const Schedule& schedule);

  // Has the team read a batch, and gives the first recipe's states.
  States read(const Piece& outputs, Team<ReduceWorker>& team);
  // The same, and then stores the results.
  void compute(const Piece& outputs, Team<ReduceWorker>& team);

  void join(const ReduceWorker& leader) { start(leader.outputs_); }
  void add(std::int64_t piece);
  void merge(const ReduceWorker& other);
  // Whether the elements so far decide `any` or `all` for the whole batch.
  bool is_decided();

 private:
  struct Slot {
    States states;
    std::size_t source = 0;
    Workspace workspace = {};
  };

  struct Feed {
    TileSource source;
    Rows rows;
  };

  std::int64_t state_count() const { return outputs_.length * schedule_.fold; }
  void start(const Piece& outputs);
  void clear();
  void take_states();
  void add_short_row(Regions regions, std::int64_t position);
  bool feeds_mirror(const Region& source) const;
  void add_tile(Regions& regions, std::int64_t position, std::int64_t first_state);
  // Called once per recipe, in order.
  void finish(std::size_t recipe, Results& results);

  const Schedule& schedule_;
  Scratch scratch_;
  SmallVector<Slot, 1> slots_;  // One per entry of the schedule's kernels.
  SmallVector<Feed, 1> feeds_;  // Recipes that read alike share one.
  OperandReader reader_;
  ResultStore store_;
  Tile tile_;  // Changed in place, since building one costs as much as reading a short run.
  std::int64_t spare_states_ = 0;  // Where a second set of states starts, if rows are folded.
  Piece outputs_;
  bool states_are_set_ = false;
};

}  // namespace ndfold::cpu
