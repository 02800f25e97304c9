#include "cpu/slices.h"

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "cpu/slice_schedule.h"
#include "cpu/store.h"
#include "cpu/thread_pool.h"
#include "cpu/tile_source.h"

namespace ndfold::cpu {
namespace {

std::int64_t distance(const std::byte* from, const std::byte* to) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(to) -
                                   reinterpret_cast<std::uintptr_t>(from));
}

// One thread's buffers and states.
class Sweeper {
 public:
  explicit Sweeper(const SliceSchedule& schedule)
      : schedule_(schedule),
        job_(schedule.job),
        source_({job_.x.dtype(), job_.x.byte_swapped(), job_.cast, schedule.reads},
                schedule.capacity(), scratch_) {
    states_.pitch = round_up(schedule.batches.length(), kVectorPadding / std::int64_t{8});
    states_.words = scratch_.take<std::int64_t>(kSliceStateWords * states_.pitch);
    std::fill_n(states_.words, kSliceStateWords * states_.pitch, 0);
    for (int i = 0; i < 2; ++i) {
      if (const Tensor* given = job_.parameters[i]) {
        parameter_sources_[i] =
            TileSource({given->dtype(), given->byte_swapped(), DType::kFloat64, DType::kFloat64},
                       schedule.capacity(), scratch_);
      }
    }
  }

  States states() const { return states_; }

  void copy_states(const Sweeper& other) const {
    std::copy_n(other.states_.words, kSliceStateWords * states_.pitch, states_.words);
  }

  // Runs the stages on a batch. `sweep_all(stage)` takes every piece into this sweeper's states.
  template <class SweepAll>
  void run(const Piece& batch, const SweepAll& sweep_all) {
    const SliceNumbers numbers{static_cast<double>(schedule_.plan.reduced.size), job_.eps};
    for (int number = 0; number < schedule_.program.length; ++number) {
      const StageKernels& stage = schedule_.program.stages[number];
      if (stage.clear != nullptr) stage.clear(states_, batch.length);
      sweep_all(number);
      if (stage.settle != nullptr) stage.settle(states_, batch.length, numbers);
    }
    for (std::size_t word = 0; word < job_.constants.size(); ++word) {
      const Tensor* target = job_.constants[word];
      if (target == nullptr) continue;
      const int size = itemsize(target->dtype());
      store_values(reinterpret_cast<const std::byte*>(states_.words + word * states_.pitch),
                   DType::kFloat64, batch.length, *target, batch.start.index * size,
                   schedule_.plan.kept.main.stride.index * size);
    }
  }

  void sweep(int number, const Piece& batch, const Piece& piece) {
    const StageKernels& stage = schedule_.program.stages[number];
    const Region region = schedule_.region(job_.x.data(), 0, batch, piece);
    // A batch that is one tile is gathered and cast only once.
    if (number == 0 || schedule_.pieces.count() > 1) values_ = source_.read(region);
    SliceTile tile{values_, region.rows, region.columns};
    if (values_.data == region.data) look_ahead(number, batch, piece, tile);
    for (int i = 0; i < 2 && stage.takes_parameters; ++i) {
      tile.parameters[i] = read_parameter(i, batch, piece);
    }
    if (stage.writes && stage.settle == nullptr) return sweep_writing(stage, batch, piece, tile);
    if (stage.writes) {
      tile.written = buffer(0);
      tile.written_stride = tile.columns * std::int64_t{sizeof(double)};
      values_ = {tile.written, tile.written_stride,
                 tile.written + tile.rows * tile.written_stride + kVectorPadding};
    }
    stage.sweep(tile, states_);
  }

 private:
  std::byte* buffer(int which) {
    std::byte*& memory = buffers_[which];
    if (memory == nullptr) memory = scratch_.take(schedule_.capacity() * std::int64_t{8});
    return memory;
  }

  // A batch that stays in cache has the next one, and its own results, fetched while the later
  // stages compute: by the exponentials, or else by one stage each. A larger one fetches its own
  // next piece.
  void look_ahead(int number, const Piece& batch, const Piece& piece, SliceTile& tile) const {
    const Plan& plan = schedule_.plan;
    const int last_number = schedule_.program.length - 1;
    const StageKernels& last = schedule_.program.stages[last_number];
    const std::int64_t bytes = batch.length * plan.reduced.size * itemsize(schedule_.reads);
    if (bytes > tuning::kCachedSliceBytes) {
      tile.ahead[0] = schedule_.along ? tuning::kPage : tile.rows * tile.values.stride;
    } else if (number == (last.writes && last.takes_parameters ? last_number : 1)) {
      tile.ahead[0] = batch.length * plan.kept.main.stride.bytes[0];
    }
    const Tensor* out = job_.elements;
    if (number == last_number - 1 && bytes <= tuning::kCachedSliceBytes && out != nullptr &&
        out->dtype() == schedule_.reads) {
      tile.ahead[1] = distance(tile.values.data, target_of(batch, piece).data);
    }
  }

  Region target_of(const Piece& batch, const Piece& piece) const {
    return schedule_.region(job_.elements->data(), SliceSchedule::kWrittenOperand, batch, piece);
  }

  ParameterRows read_parameter(int which, const Piece& batch, const Piece& piece) {
    const Tensor* given = job_.parameters[which];
    if (given == nullptr) {
      return {{reinterpret_cast<const std::byte*>(&job_.fallbacks[which])}, true};
    }
    Region region = schedule_.region(given->data(), schedule_.operand_of(which), batch, piece);
    const bool one_per_row = region.column_stride == 0;
    const bool same_rows = region.row_stride == 0;
    if (one_per_row) region.columns = 1;
    if (same_rows) region.rows = 1;
    Rows rows = parameter_sources_[which].read(region);
    if (same_rows) rows.stride = 0;
    return {rows, one_per_row};
  }

  void sweep_writing(const StageKernels& stage, const Piece& batch, const Piece& piece,
                     SliceTile& tile) {
    const Tensor& out = *job_.elements;
    const Region target = target_of(batch, piece);
    std::byte* first = out.mutable_data() + (target.data - out.data());
    const int size = itemsize(out.dtype());
    const bool is_half = size < 4;
    tile.writes_float32 = out.dtype() == DType::kFloat32;
    if (!is_half && target.column_stride == size) {
      tile.written = first;
      tile.written_stride = target.row_stride;
      return stage.sweep(tile, states_);
    }
    tile.written = buffer(1);
    tile.written_stride = tile.columns * (tile.writes_float32 ? 4 : 8);
    stage.sweep(tile, states_);
    const std::byte* packed = tile.written;
    if (is_half) {
      std::byte* halves = target.is_packed(size) ? first : buffer(0);
      kernels().converter(DType::kFloat64, out.dtype())(packed, halves, tile.rows * tile.columns);
      if (halves == first) return;
      packed = halves;
    }
    if (target.row_stride != size || target.column_stride == size) {
      return scatter(packed, size, target, first);
    }
    // The result's neighbours lie down the tile's columns, and gathering transposes in vectors.
    const Region turned{nullptr, tile.columns, tile.rows, target.column_stride, size};
    std::byte* to = turned.is_packed(size) ? first : buffer(2);
    kernels().gather({packed, tile.columns, tile.rows, size, tile.columns * size}, size, to);
    if (to != first) scatter(to, size, turned, first);
  }

  const SliceSchedule& schedule_;
  const SliceJob& job_;
  Scratch scratch_;
  TileSource source_;
  TileSource parameter_sources_[2];
  States states_;
  Rows values_;
  std::byte* buffers_[3] = {};
};

void share_batches(const SliceSchedule& schedule) {
  TaskQueue queue(schedule.batches.count(), schedule.threads);
  run_on_threads(schedule.threads, [&](int /*thread*/) {
    Sweeper sweeper(schedule);
    queue.drain([&](std::int64_t number) {
      const Piece batch = schedule.batches[number];
      sweeper.run(batch, [&](int stage) {
        for (std::int64_t piece = 0; piece < schedule.pieces.count(); ++piece) {
          sweeper.sweep(stage, batch, schedule.pieces[piece]);
        }
      });
    });
  });
}

void share_pieces(const SliceSchedule& schedule) {
  std::vector<std::unique_ptr<Sweeper>> sweepers(schedule.threads);
  for (auto& sweeper : sweepers) sweeper = std::make_unique<Sweeper>(schedule);
  Sweeper& leader = *sweepers[0];
  const std::span others = std::span(sweepers).subspan(1);
  for (std::int64_t number = 0; number < schedule.batches.count(); ++number) {
    const Piece batch = schedule.batches[number];
    leader.run(batch, [&](int stage) {
      for (const auto& other : others) other->copy_states(leader);
      TaskQueue queue(schedule.pieces.count(), schedule.threads);
      run_on_threads(schedule.threads, [&](int thread) {
        queue.drain([&](std::int64_t piece) {
          sweepers[thread]->sweep(stage, batch, schedule.pieces[piece]);
        });
      });
      if (const auto merge = schedule.program.stages[stage].merge) {
        for (const auto& other : others) merge(leader.states(), other->states(), batch.length);
      }
    });
  }
}

}  // namespace

void sweep_slices(const SliceJob& job) {
  const SliceSchedule schedule(job);
  schedule.shares_pieces ? share_pieces(schedule) : share_batches(schedule);
}

}  // namespace ndfold::cpu
