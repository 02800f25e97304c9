#include "cpu/groups/scatter.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>
#include <vector>

#include "cpu/groups/group_picks.h"
#include "cpu/groups/group_sums.h"
#include "cpu/groups/record_grid.h"
#include "cpu/tiles/driver.h"
#include "cpu/tiles/loops.h"
#include "cpu/tiles/operand_reader.h"
#include "cpu/tiles/writer.h"

namespace ndfold::cpu {
namespace {

constexpr std::int64_t kScatterTile = tuning::tuned(1024);  // Elements.
// Across columns, a batch has about so many slots, whose states stay in L2.
constexpr std::int64_t kCachedSlots = tuning::tuned(16 << 10);
constexpr std::int64_t kCachedRecordBytes = tuning::tuned(1 << 20);
// Kernels look this far past a tile's last slot.
constexpr std::int64_t kSlotPadding = kRecordsAhead + kRecordQuantum;

// A slot is the state of one group in one column of a batch. Slots lie in lines, along whichever
// of the two there are more of.
struct ScatterJob : Scattering {
  explicit ScatterJob(const Scattering& scattering)
      : Scattering(scattering),
        width(groups.plan.pattern != Pattern::kAcross
                  ? 1
                  : std::min({groups.plan.kept.main.extent, kScatterTile,
                              std::max(kCachedSlots / (groups.size + 1), kMaxLanes)})),
        lines_are_groups(width >= std::min(groups.size, kMaxLanes)),
        slots(groups.size * width),
        spans(groups.plan.reduced, kScatterTile / width) {
    const auto needs_counts = [](const Recipe& recipe) {
      const Finish finish = recipe.statistic.finish;
      return recipe.statistic.merge == Merge::kCells && finish != Finish::kTotal &&
             finish != Finish::kWrappedTotal;
    };
    if (layout.planes == 0) return;
    grid = fit_grid(groups, reading, layout, slots + 1,
                    cells != nullptr || std::ranges::any_of(recipes, needs_counts));
  }

  std::int64_t width;
  bool lines_are_groups;
  std::int64_t slots;
  PositionSpans spans;
  RecordGrid grid = {};
};

// Gives an operand's part of a tile as adjacent elements.
class PackedSource {
 public:
  PackedSource(const Tensor& operand, DType cast, DType reads, std::int64_t capacity,
               Scratch& scratch)
      : source_({operand.dtype(), operand.byte_swapped(), cast, reads}, capacity, scratch),
        packed_(scratch.take(capacity * 8)) {}

  const std::byte* read(const Region& region) {
    const Rows rows = source_.read(region);
    if (region.rows == 1 || rows.stride == region.columns * 8) return rows.data;
    kernels().gather({rows.data, region.rows, region.columns, rows.stride, 8}, 8, packed_);
    return packed_;
  }

 private:
  TileSource source_;
  std::byte* packed_;
};

// One thread's states for every group of a batch of outputs. Its pieces are spans of positions.
// See Note [Tiles].
class ScatterWorker {
 public:
  using Job = ScatterJob;

  explicit ScatterWorker(const ScatterJob& job)
      : job_(job),
        groups_(job.groups),
        capacity_(job.spans.longest() * job.width),
        labels_(groups_, job.spans.longest(), scratch_),
        mask_(groups_.mask_inverted, capacity_, scratch_),
        slots_(scratch_.take<std::int64_t>(capacity_ + kSlotPadding)),
        row_labels_(job.width == 1 ? slots_ : scratch_.take<std::int64_t>(job.spans.longest())) {
    const auto source = [&](Role role, DType cast, DType reads) {
      return PackedSource(*groups_.operands[role], cast, reads, capacity_, scratch_);
    };
    for (const Recipe& recipe : job.recipes) {
      if (recipe.statistic.merge == Merge::kCells) continue;
      picks_.emplace_back(recipe, job.slots);
      pick_sources_.push_back(source(kInput, recipe.input, GroupPicks::reads(recipe)));
    }
    if (job.layout.planes == 0) return;
    sums_.emplace(job.grid, job.reading, job.layout, job.slots, capacity_, scratch_);
    for (const Role role : {kInput, kSecond}) {
      if (groups_.operands[role] == nullptr || (role == kSecond && !has_weights())) continue;
      const DType cast = role == kInput ? job.reading.input : job.reading.second;
      reals_[role].emplace(source(role, cast, DType::kFloat64));
      if (is_wide_integer(cast)) integers_[role].emplace(source(role, cast, cast));
    }
  }

  void compute(const Piece& outputs, Team<ScatterWorker>& team) {
    start(outputs);
    team.read(job_.spans.count());
    if (!is_cleared_) clear();
  }

  void join(const ScatterWorker& leader) { start(leader.outputs_); }

  void add(std::int64_t piece) {
    if (!is_cleared_) clear();
    const PositionSpans::Span span = job_.spans[piece];
    const Piece positions{locate(groups_.plan.reduced, span.first), span.length};
    for (const Role role : {kInput, kMask, kSecond}) {
      const Tensor* operand = groups_.operands[role];
      regions_[role] = region_of(groups_.plan, role, operand != nullptr ? operand->data() : nullptr,
                                 outputs_, positions, /*along=*/outputs_.length == 1);
    }
    find_slots(span);
    const std::int64_t step = groups_.plan.reduced.main.stride.bytes[kInput];
    const NextTile next{
        {regions_[kInput].data + span.length * step, labels_.stored(span.first + span.length)},
        {step / job_.width, groups_.labels.strides()[0] / job_.width}};
    for (std::size_t i = 0; i < picks_.size(); ++i) {
      picks_[i].add({pick_sources_[i].read(regions_[kInput]), slots_, span.length, outputs_.length,
                     span.first, next});
    }
    if (sums_) add_sums(span.length * outputs_.length, next);
  }

  // Many states merge faster on all threads, as they are finished.
  void merge(ScatterWorker& helper) {
    if (helper.is_cleared_) helpers_.push_back(&helper);
  }

 private:
  friend class SlotFinisher;

  bool has_weights() const { return job_.reading.statistic.takes_pairs(); }

  void start(const Piece& outputs) {
    outputs_ = outputs;
    helpers_.clear();
    is_cleared_ = false;
  }

  void clear() {
    if (sums_) sums_->clear();
    for (GroupPicks& picks : picks_) picks.clear();
    is_cleared_ = true;
  }

  void find_slots(PositionSpans::Span span) {
    const std::int64_t size = groups_.size;
    const std::int64_t nowhere = job_.slots;
    const std::int64_t greatest =
        kernels().records->place(labels_.read(span), span.length, size, row_labels_);
    if (greatest >= size) groups_.refuse_label(greatest);
    const std::int64_t columns = outputs_.length;
    std::int64_t* const slots = slots_;
    for (std::int64_t row = 0; job_.width > 1 && row < span.length; ++row) {
      const std::int64_t label = row_labels_[row];
      const std::int64_t step = label == size ? 0 : job_.lines_are_groups ? 1 : size;
      std::int64_t slot = label == size           ? nowhere
                          : job_.lines_are_groups ? label * job_.width
                                                  : label;
      for (std::int64_t i = 0; i < columns; ++i, slot += step) slots[row * columns + i] = slot;
    }
    const std::int64_t count = span.length * columns;
    if (groups_.operands[kMask] != nullptr) {
      const std::byte* const kept = mask_.read(regions_[kMask]).data;
      for (std::int64_t i = 0; i < count; ++i) {
        slots[i] += (nowhere - slots[i]) & -std::int64_t{kept[i] == std::byte{0}};
      }
    }
    std::fill_n(slots + count, kSlotPadding, nowhere);
  }

  void add_sums(std::int64_t count, const NextTile& next) {
    std::array<const std::byte*, kRoles> read{};
    for (const Role role : {kInput, kSecond}) {
      if (reals_[role]) read[role] = reals_[role]->read(regions_[role]);
    }
    const std::span strays = sums_->add({{read[kInput]},
                                         {read[kSecond]},
                                         slots_,
                                         count,
                                         job_.slots,
                                         next,
                                         job_.slots * job_.grid.words * 8 > kCachedRecordBytes});
    if (strays.empty()) return;
    for (const Role role : {kInput, kSecond}) {
      if (integers_[role]) read[role] = integers_[role]->read(regions_[role]);
    }
    sums_->add_strays({strays, slots_, read[kInput], read[kSecond]});
  }

  const ScatterJob& job_;
  const Groups& groups_;
  std::int64_t capacity_;
  Scratch scratch_;
  LabelReader labels_;
  MaskSource mask_;
  std::int64_t* slots_;
  std::int64_t* row_labels_;
  // By role. Wide integers are read again as such for the strays, since they may have rounded.
  std::array<std::optional<PackedSource>, kRoles> reals_;
  std::array<std::optional<PackedSource>, kRoles> integers_;
  std::optional<GroupSums> sums_;
  std::vector<GroupPicks> picks_;
  std::vector<PackedSource> pick_sources_;
  std::vector<ScatterWorker*> helpers_;
  Piece outputs_;
  bool is_cleared_ = false;
  std::array<Region, kRoles> regions_;  // Of the tile in hand.
};

// One thread's buffers for turning a team's slots into results.
class SlotFinisher {
 public:
  struct Job {
    ScatterWorker& leader;
    std::mutex& spilling;
  };

  explicit SlotFinisher(const Job& job)
      : leader_(job.leader),
        job_(leader_.job_),
        spilling_(job.spilling),
        cells_(job_.layout, kFinishedCells) {
    if (!leader_.sums_) return;
    sums_.push_back(&*leader_.sums_);
    for (ScatterWorker* helper : leader_.helpers_) sums_.push_back(&*helper->sums_);
  }

  void finish(std::int64_t first) {
    const std::int64_t count = std::min(kFinishedCells, job_.slots - first);
    if (!sums_.empty()) GroupSums::total(sums_, first, cells_);
    if (!sums_.empty() && job_.cells != nullptr) add_to_cells(first, count);
    for (std::size_t i = 0, pick = 0; i < job_.recipes.size(); ++i) {
      const Recipe& recipe = job_.recipes[i];
      if (recipe.statistic.merge == Merge::kCells) {
        finish_cells(cells_, recipe, 0, count, results_);
      } else {
        GroupPicks& picks = leader_.picks_[pick];
        for (ScatterWorker* helper : leader_.helpers_)
          picks.merge(helper->picks_[pick], first, count);
        picks.finish(first, count, results_);
        ++pick;
      }
      const Tensor& out = job_.outputs[i];
      const int size = itemsize(out.dtype());
      for_each_line(first, count, [&](std::int64_t skipped, std::int64_t length, cells::Run place) {
        writer_.write(results_ + skipped, recipe.result_lanes(), out.dtype(),
                      {nullptr, 1, length, 0, place.stride * size},
                      out.mutable_data() + place.first * size);
      });
    }
  }

 private:
  // Calls visit(skipped, length, place) for each stretch of these slots whose results are evenly
  // spaced. A last batch may have fewer columns than slots.
  template <class Visit>
  void for_each_line(std::int64_t first, std::int64_t count, const Visit& visit) const {
    const Groups& groups = job_.groups;
    const Piece& outputs = leader_.outputs_;
    Dim along{groups.size, {.index = groups.result_stride}};
    Dim between{outputs.length, {.index = groups.plan.kept.main.stride.bytes[kResultPlace]}};
    if (job_.lines_are_groups) std::swap(along, between);
    const std::int64_t pitch = job_.lines_are_groups ? job_.width : groups.size;
    for (std::int64_t line = first / pitch; line * pitch < first + count; ++line) {
      const std::int64_t begin = std::max(first, line * pitch);
      const std::int64_t end = std::min(first + count, line * pitch + along.extent);
      if (line >= between.extent || begin >= end) continue;
      visit(begin - first, end - begin,
            cells::Run{outputs.start.bytes[kResultPlace] + line * between.stride.index +
                           (begin - line * pitch) * along.stride.index,
                       along.stride.index});
    }
  }

  void add_to_cells(std::int64_t first, std::int64_t count) {
    // Adding words may spill too, so that is done here, beside what the state has.
    for_each_line(first, count, [&](std::int64_t skipped, std::int64_t length, cells::Run place) {
      cells_.add_words({skipped}, *job_.cells, place, length);
      job_.cells->copy_words(place, cells_, {skipped}, length);
      const auto end = cells_.spills().lower_bound({skipped + length, kSumX});
      for (auto spill = cells_.spills().lower_bound({skipped, kSumX}); spill != end; ++spill) {
        const auto [cell, sum] = spill->first;
        const std::lock_guard lock(spilling_);
        job_.cells->spills()[{place[cell - skipped], sum}].merge(spill->second);
      }
    });
  }

  ScatterWorker& leader_;
  const ScatterJob& job_;
  std::mutex& spilling_;
  cells::Cells cells_;
  std::vector<GroupSums*> sums_;
  Scratch scratch_;
  TileWriter writer_{scratch_};
  std::int64_t* results_ = scratch_.take<std::int64_t>(kFinishedCells);
};

}  // namespace

void scatter_groups(const Scattering& scattering) {
  // Finishing a slot costs about as much as reading so many elements.
  constexpr std::int64_t kCost = 8;
  const Groups& groups = scattering.groups;
  if (groups.plan.kept.size == 0) return;
  const ScatterJob job(scattering);
  const Tiling batches(groups.plan.kept, job.width);
  Sharing sharing = Sharing::choose(batches.count(), job.spans.count(), groups.elements());
  if (sharing.shares_pieces) {
    // Each member has states of its own, so it needs more positions than there are groups.
    sharing.threads = static_cast<int>(
        std::clamp<std::int64_t>(groups.positions() / (2 * groups.size + 1), 1, sharing.threads));
  }
  std::mutex spilling;
  run_tiles<ScatterWorker>(
      job, batches, sharing, [&](Team<ScatterWorker>& team, const Piece& outputs) {
        team.leader().compute(outputs, team);
        share_tasks<SlotFinisher>(
            SlotFinisher::Job{team.leader(), spilling}, divide_up(job.slots, kFinishedCells),
            threads_for(job.slots * kCost),
            [](SlotFinisher& own, std::int64_t task) { own.finish(task * kFinishedCells); });
      });
}

}  // namespace ndfold::cpu
