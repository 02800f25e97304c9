#include "cpu/reduce/fast_pass.h"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

namespace ndfold::cpu {
namespace {

// The whole groups of `fold` packed rows, each as one row.
Region folded(Region region, std::int64_t fold) {
  region.rows /= fold;
  region.columns *= fold;
  region.row_stride *= fold;
  return region;
}

// The rows that `folded` leaves over, as one row.
Region leftover(Region region, std::int64_t fold) {
  const std::int64_t left = region.rows % fold;
  if (region.data != nullptr) region.data += (region.rows - left) * region.row_stride;
  region.rows = 1;
  region.columns *= left;
  return region;
}

template <class Change>
Regions each(Regions regions, const Change& change) {
  for (Region& region : regions) region = change(region);
  return regions;
}

}  // namespace

ReduceWorker::ReduceWorker(const Schedule& schedule)
    : schedule_(schedule),
      reader_(schedule.reduction, schedule.kernels[0].reads, schedule.capacity(), scratch_),
      store_(schedule.reduction, schedule.batches.length(), scratch_) {
  for (std::size_t i = 0; i < schedule.kernels.size(); ++i) {
    const Conversion conversion = schedule.conversion(i);
    std::size_t feed = 0;
    while (feed < feeds_.size() && feeds_[feed].source.conversion() != conversion) ++feed;
    if (feed == feeds_.size()) {
      feeds_.append_result_of([&] {
        return Feed{TileSource(conversion, schedule.capacity(), scratch_, schedule.is_stepped), {}};
      });
    }
    slots_.append_result_of([&] { return Slot{{}, feed}; });
  }
  take_states();
  tile_.position_stride = schedule.reduction.plan.reduced.main.stride.index * schedule.fold;
}

void ReduceWorker::take_states() {
  const Schedule& schedule = schedule_;
  // Merging reads whole vectors from any state on; the odd line keeps words in different cache
  // sets.
  const std::int64_t width =
      round_up(schedule.batches.length() * schedule.fold, kMaxLanes) + kMaxLanes / 2;
  spare_states_ = schedule.fold > 1 ? width + kMaxLanes / 2 : 0;
  const std::int64_t pitch = spare_states_ + width;
  int block_bytes = 0;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const ReducerKernels& kernels = schedule.kernels[i];
    slots_[i].states = {scratch_.take<std::int64_t>(kernels.state_words * pitch), pitch};
    block_bytes = std::max(block_bytes, kernels.block_bytes_per_column);
  }
  if (!schedule.along) {
    std::byte* const blocks = scratch_.take(block_bytes * width);
    for (Slot& slot : slots_) slot.workspace.blocks = blocks;
  }

  const std::int64_t position_stride = schedule.reduction.plan.reduced.main.stride.index;
  if (schedule.fold > 1 && position_stride != 0) {
    auto* const positions = scratch_.take<std::int64_t>(width);
    tile_.column_positions = positions;
    const std::int64_t columns = schedule.batches.length();
    for (std::int64_t row = 0; row * columns < width; ++row) {
      std::fill_n(positions + row * columns, std::min(columns, width - row * columns),
                  row * position_stride);
    }
  }
}

States ReduceWorker::read(const Piece& outputs, Team<ReduceWorker>& team) {
  start(outputs);
  team.read(schedule_.pieces.count());
  if (!states_are_set_) clear();
  return slots_[0].states;
}

void ReduceWorker::compute(const Piece& outputs, Team<ReduceWorker>& team) {
  read(outputs, team);
  for (std::size_t recipe = 0; recipe < schedule_.reduction.recipes.size(); ++recipe) {
    Results results = store_.open(recipe, outputs);
    finish(recipe, results);
    store_.close(recipe, outputs, results, team.threads());
  }
}

void ReduceWorker::start(const Piece& outputs) {
  outputs_ = outputs;
  states_are_set_ = false;
}

void ReduceWorker::clear() {
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    schedule_.kernels[i].clear(slots_[i].states, state_count());
  }
  states_are_set_ = true;
}

void ReduceWorker::add(std::int64_t piece) {
  const Piece elements = schedule_.pieces[piece];
  Regions regions = schedule_.regions(outputs_, elements);
  const std::int64_t fold = schedule_.fold;
  const std::int64_t position = elements.start.index;
  if (fold == 1) return add_tile(regions, position, 0);
  const std::int64_t rows = regions[kInput].rows;
  if (rows >= fold) {
    Regions wide = each(regions, [&](const Region& r) { return folded(r, fold); });
    add_tile(wide, position, 0);
  }
  if (rows % fold != 0) {
    const std::int64_t stride = schedule_.reduction.plan.reduced.main.stride.index;
    add_short_row(each(regions, [&](const Region& r) { return leftover(r, fold); }),
                  position + rows / fold * fold * stride);
  }
}

// Kernels write whole vectors, which here would spoil the states to the right of the row.
void ReduceWorker::add_short_row(Regions regions, std::int64_t position) {
  const std::int64_t columns = regions[kInput].columns;
  if (!states_are_set_) clear();
  add_tile(regions, position, spare_states_);
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const States spare = slots_[i].states.from(spare_states_);
    schedule_.kernels[i].clear(spare.from(columns), kMaxLanes / 2);
    schedule_.kernels[i].merge(slots_[i].states, spare, columns);
  }
}

// A kernel prefetches at a fixed distance from what it reads. That tracks `source` only if every
// feed has the source's bytes, in place or in a packed copy of the same size.
bool ReduceWorker::feeds_mirror(const Region& source) const {
  const Reduction& reduction = schedule_.reduction;
  const int size = itemsize(
      (reduction.fusion != nullptr ? reduction.fusion->inputs[0] : reduction.input()).dtype());
  return (source.is_packed(size) || source.transposed().is_packed(size)) &&
         std::ranges::all_of(feeds_, [&](const Feed& feed) {
           return itemsize(feed.source.conversion().reads) == size;
         });
}

void ReduceWorker::add_tile(Regions& regions, std::int64_t position, std::int64_t first_state) {
  const Reduction& reduction = schedule_.reduction;
  Region& source = regions[reduction.fusion != nullptr ? kSecond : kInput];
  const bool is_copied = reduction.fusion != nullptr || !feeds_[0].source.reads_in_place(source);
  const std::size_t steps = slots_.size() + (is_copied ? 1 : 0);
  if (steps > 1 && source.lookahead.sequential && reduction.fusion == nullptr &&
      feeds_mirror(source)) {
    source.lookahead.turns = std::bit_floor(std::min<std::size_t>(steps, tuning::kStreams));
    // The first step reads the whole tile, so all turns must go to the next one.
    source.lookahead.distance +=
        std::max(source.rows * source.row_stride, source.columns * source.column_stride);
  }
  const Region values = reader_.elements(regions);
  reader_.read_others(regions, tile_);
  tile_.rows = values.rows;
  tile_.columns = values.columns;
  tile_.position = position;
  tile_.first = !std::exchange(states_are_set_, true) || first_state != 0;
  for (Feed& feed : feeds_) feed.rows = feed.source.read(values);
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    Slot& slot = slots_[i];
    Rows& rows = feeds_[slot.source].rows;
    tile_.values = rows;
    if (source.lookahead.turns > 1) {
      Lookahead& lookahead = tile_.values.lookahead;
      lookahead = source.lookahead;
      lookahead.distance += bytes_between(rows.data, source.data);
      lookahead.turn = std::min<std::size_t>(steps - slots_.size() + i, UINT8_MAX);
    }
    schedule_.kernels[i].add(reduction.recipes[i], tile_, slot.states.from(first_state),
                             slot.workspace);
    rows.lookahead = {};
  }
}

void ReduceWorker::merge(const ReduceWorker& other) {
  if (!other.states_are_set_) return;
  if (!states_are_set_) clear();
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    schedule_.kernels[i].merge(slots_[i].states, other.slots_[i].states, state_count());
  }
}

bool ReduceWorker::is_decided() {
  const std::span recipes = schedule_.reduction.recipes;
  const Statistic& statistic = recipes[0].statistic;
  // Once `any` is true or `all` is false, no merge changes it.
  const bool is_any = statistic.merge == Merge::kGreatest;
  const bool is_truth =
      statistic.reducer == Reducer::kCount && (is_any || statistic.merge == Merge::kLeast);
  if (recipes.size() > 1 || !is_truth) return false;
  if (!states_are_set_) return false;
  Results results = store_.buffer();
  finish(0, results);
  // That has merged any folded states into the first, and spoilt the rest.
  schedule_.kernels[0].clear(slots_[0].states.from(outputs_.length),
                             state_count() - outputs_.length);
  const std::span found(reinterpret_cast<const std::int64_t*>(results.values), outputs_.length);
  return std::ranges::all_of(found, [&](std::int64_t result) { return (result != 0) == is_any; });
}

void ReduceWorker::finish(std::size_t recipe, Results& results) {
  const std::size_t slot = slots_.size() == 1 ? 0 : recipe;
  const ReducerKernels& kernels = schedule_.kernels[slot];
  const States states = slots_[slot].states;
  // Shared states are unfolded for the first recipe.
  const std::int64_t unfolded = slot == recipe ? state_count() : outputs_.length;
  for (std::int64_t half = unfolded / 2; half >= outputs_.length; half /= 2) {
    kernels.merge(states, states.from(half), half);
  }
  kernels.finish(schedule_.reduction.recipes[recipe], states, 0, outputs_.length, results);
}

}  // namespace ndfold::cpu
