#include "cpu/softmax/sweep.h"

#include <algorithm>
#include <utility>

#include "cpu/softmax/sweep_schedule.h"
#include "cpu/tiles/tile_source.h"
#include "cpu/tiles/writer.h"

namespace ndfold::cpu {
namespace {

bool is_dense(const Region& region, DType dtype) {
  return region.is_packed(itemsize(dtype)) || region.transposed().is_packed(itemsize(dtype));
}

// One thread's buffers and states. See Note [Tiles].
class Sweeper {
 public:
  using Job = SweepSchedule;

  explicit Sweeper(const SweepSchedule& schedule)
      : schedule_(schedule),
        job_(schedule.job),
        source_({job_.x.dtype(), job_.x.byte_swapped(), job_.cast, schedule.reads},
                schedule.capacity(), scratch_) {
    states_.pitch = round_up(schedule.batches.length(), kVectorPadding / std::int64_t{8});
    states_.words = scratch_.take<std::int64_t>(kSliceStateWords * states_.pitch);
    std::fill_n(states_.words, kSliceStateWords * states_.pitch, 0);
    for (int i = 0; i < 2; ++i) {
      if (const Tensor* given = job_.parameters[i]) {
        tile_.is_float32[i] = is_read_as_float32(i);
        const DType reads = tile_.is_float32[i] ? DType::kFloat32 : DType::kFloat64;
        parameter_sources_[i] = TileSource({given->dtype(), given->byte_swapped(), reads, reads},
                                           schedule.capacity(), scratch_);
      } else {
        parameter_rows(i).data = reinterpret_cast<const std::byte*>(&job_.fallbacks[i]);
        tile_.one_per_row[i] = true;
      }
    }
  }

  // The team reads the batch once for each stage.
  void compute(const Piece& batch, Team<Sweeper>& team) {
    const SliceNumbers numbers{static_cast<double>(schedule_.plan.reduced.size), job_.eps};
    for (int number = 0; number < schedule_.program.length; ++number) {
      start(batch, number);
      team.read(schedule_.pieces.count());
      if (stage().settle != nullptr) stage().settle(states_, batch.length, numbers);
    }
    for (std::size_t word = 0; word < job_.constants.size(); ++word) {
      if (const Tensor* target = job_.constants[word]) {
        writer_.write_batch(states_.words + word * states_.pitch, DType::kFloat64,
                            schedule_.plan.kept, batch, *target);
      }
    }
  }

  void join(const Sweeper& leader) {
    constexpr std::int64_t kConstantWords = sizeof(SliceConstants<double>) / sizeof(double);
    std::copy_n(leader.states_.words, kConstantWords * states_.pitch, states_.words);
    start(leader.batch_, leader.stage_number_);
  }

  void add(std::int64_t number) {
    const Piece piece = schedule_.pieces[number];
    const StageKernels& stage = this->stage();
    const Region region = schedule_.region(kInput, job_.x, batch_, piece);
    // A batch that is one tile is gathered and cast only once.
    if (stage_number_ == 0 || schedule_.pieces.count() > 1) tile_.values = source_.read(region);
    tile_.rows = region.rows;
    tile_.columns = region.columns;
    tile_.values.lookahead = lookahead(region, piece);
    for (int i = 0; i < 2 && stage.takes_parameters; ++i) read_parameter(i, piece);
    if (!stage.writes) return stage.sweep(tile_, {}, states_);
    if (stage.settle == nullptr) return write_results(piece);
    const WrittenRows kept{buffer(kept_), tile_.columns * std::int64_t{sizeof(double)}};
    stage.sweep(tile_, kept, states_);
    tile_.values = {kept.data, kept.stride, kept.data + tile_.rows * kept.stride + kVectorPadding};
  }

  void merge(const Sweeper& helper) const {
    if (stage().merge != nullptr) stage().merge(states_, helper.states_, batch_.length);
  }

 private:
  const StageKernels& stage() const { return schedule_.program.stages[stage_number_]; }
  Rows& parameter_rows(int which) { return which == 0 ? tile_.second : tile_.third; }

  // Widening a parameter beforehand pays only if several slices then use it.
  bool is_read_as_float32(int which) const {
    const Plan& plan = schedule_.plan;
    const DType dtype = job_.parameters[which]->dtype();
    const int role = kSecond + which;
    const bool is_reused = plan.kept.size >= tuning::kFewRows && schedule_.pieces.count() == 1 &&
                           plan.kept.main.stride.bytes[role] == 0;
    return schedule_.reads == DType::kFloat32 && is_floating(dtype) && itemsize(dtype) <= 4 &&
           schedule_.along && plan.reduced.main.stride.bytes[role] != 0 && !is_reused;
  }

  void start(const Piece& batch, int stage_number) {
    batch_ = batch;
    stage_number_ = stage_number;
    if (stage().clear != nullptr) stage().clear(states_, batch.length);
  }

  std::byte* buffer(std::byte*& memory) {
    if (memory == nullptr) memory = scratch_.take(schedule_.capacity() * std::int64_t{8});
    return memory;
  }

  // A batch that stays in cache has the next one, and its own results, fetched while the later
  // stages compute: by the exponentials, or else by one stage each. A larger one fetches its own
  // next piece.
  Lookahead lookahead(const Region& source, const Piece& piece) const {
    // Kernels fetch at a distance from what they read, which may be a copy of the source.
    const std::int64_t to_source = bytes_between(tile_.values.data, source.data);
    const bool is_mirrored = to_source == 0 || is_dense(source, job_.x.dtype());
    if (!is_mirrored) return {};
    const Plan& plan = schedule_.plan;
    const int last_number = schedule_.program.length - 1;
    const StageKernels& last = schedule_.program.stages[last_number];
    const std::int64_t bytes = batch_.length * plan.reduced.size * itemsize(schedule_.reads);
    if (bytes > tuning::kCachedSliceBytes) {
      if (to_source != 0) return {.distance = to_source + source.rows * source.row_stride};
      return {.distance = schedule_.along ? tuning::kPage : tile_.rows * tile_.values.stride};
    }
    Lookahead ahead;
    if (stage_number_ == (last.writes && last.takes_parameters ? last_number : 1)) {
      ahead.distance = to_source + batch_.length * plan.kept.main.stride.bytes[kInput];
    }
    const Tensor* out = job_.elements;
    if (stage_number_ == last_number - 1 && out != nullptr) {
      const Region target = schedule_.region(kWritten, *out, batch_, piece);
      if (out->dtype() == schedule_.reads || is_dense(target, out->dtype())) {
        ahead.to_results = bytes_between(tile_.values.data, target.data);
      }
    }
    return ahead;
  }

  void read_parameter(int which, const Piece& piece) {
    const Tensor* given = job_.parameters[which];
    if (given == nullptr) return;
    Region region = schedule_.region(kSecond + which, *given, batch_, piece);
    tile_.one_per_row[which] = region.column_stride == 0;
    const bool same_rows = region.row_stride == 0;
    if (tile_.one_per_row[which]) region.columns = 1;
    if (same_rows) region.rows = 1;
    // Weights are usually the same for every batch, and are then cast only once.
    if (region.has_elements_of(std::exchange(parameter_regions_[which], region))) return;
    Rows& rows = parameter_rows(which);
    rows = parameter_sources_[which].read(region);
    if (same_rows) rows.stride = 0;
  }

  // Kernels round to the result's dtype, and write in place if its rows are adjacent.
  void write_results(const Piece& piece) {
    const Tensor& out = *job_.elements;
    const Region target = schedule_.region(kWritten, out, batch_, piece);
    std::byte* first = out.mutable_data() + (target.data - out.data());
    const DType dtype = out.dtype();
    if (target.column_stride == itemsize(dtype)) {
      return stage().sweep(tile_, {first, target.row_stride, dtype}, states_);
    }
    stage().sweep(tile_, {buffer(results_), tile_.columns * itemsize(dtype), dtype}, states_);
    writer_.write(results_, dtype, dtype, target, first);
  }

  const SweepSchedule& schedule_;
  const SweepJob& job_;
  Scratch scratch_;
  TileSource source_;
  TileSource parameter_sources_[2];
  Region parameter_regions_[2];  // Those last read.
  TileWriter writer_{scratch_};
  States states_;
  Piece batch_;
  int stage_number_ = 0;
  Tile tile_;  // Changed in place, since building one costs as much as sweeping a short slice.
  std::byte* kept_ = nullptr;  // One stage's values, for the next.
  std::byte* results_ = nullptr;
};

}  // namespace

void sweep_slices(const SweepJob& job) {
  const SweepSchedule schedule(job);
  run_tiles<Sweeper>(
      schedule, schedule.batches, schedule.sharing,
      [](Team<Sweeper>& team, const Piece& batch) { team.leader().compute(batch, team); });
}

}  // namespace ndfold::cpu
