#include "cpu/softmax/gradients.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "cpu/runtime/tasks.h"
#include "cpu/softmax/gradient_kernels.h"
#include "cpu/tiles/tile_source.h"

namespace ndfold::cpu {
namespace {

// Some neighbouring rows.
struct RowRange {
  std::int64_t number;  // Of the task.
  std::int64_t first;
  std::int64_t end;
};

std::int64_t padded_length(const GradientRows& rows) {
  return round_up<std::int64_t>(rows.x.shape()[1], kGradientStrands);
}

// One thread's buffers.
class RowWorker {
 public:
  explicit RowWorker(const GradientRows& rows)
      : rows_(rows),
        length_(rows.x.shape()[1]),
        batch_(std::max<std::int64_t>(1, tuning::kSliceBatch / length_)),
        x_(source_of(rows.x)),
        cotangent_(rows.cotangent != nullptr ? source_of(*rows.cotangent) : TileSource()) {}

  // Room for one row.
  double* terms() {
    if (terms_ == nullptr) terms_ = scratch_.take<double>(padded_length(rows_));
    return terms_;
  }

  // Calls kernel(tile, written, first row) for each batch of the rows.
  template <class Kernel>
  void sweep(RowRange range, const Kernel& kernel) {
    const Tensor& result = rows_.result;
    const std::int64_t stride = result.strides()[0];
    Tile tile;
    tile.columns = length_;
    for (std::int64_t row = range.first; row < range.end; row += batch_) {
      poll_interrupt();
      tile.rows = std::min(batch_, range.end - row);
      tile.values = read(x_, rows_.x, row, tile.rows);
      if (rows_.cotangent != nullptr)
        tile.second = read(cotangent_, *rows_.cotangent, row, tile.rows);
      kernel(tile, WrittenRows{result.mutable_data() + row * stride, stride, result.dtype()}, row);
    }
  }

 private:
  TileSource source_of(const Tensor& operand) {
    return {{operand.dtype(), operand.byte_swapped(), DType::kFloat32, DType::kFloat32},
            batch_ * length_,
            scratch_};
  }

  // The kernel fetches the next batch from the operand, even while it reads a copy.
  Rows read(TileSource& source, const Tensor& operand, std::int64_t row, std::int64_t count) const {
    const Strides& strides = operand.strides();
    const std::byte* first = operand.data() + row * strides[0];
    Rows rows = source.read({first, count, length_, strides[0], strides[1]});
    if (strides[1] == itemsize(operand.dtype())) {
      rows.lookahead.distance = bytes_between(rows.data, first) + count * strides[0];
    }
    return rows;
  }

  const GradientRows& rows_;
  std::int64_t length_;
  std::int64_t batch_;
  Scratch scratch_;
  TileSource x_;
  TileSource cotangent_;
  double* terms_ = nullptr;
};

std::int64_t tasks_for(const GradientRows& rows) {
  const int threads = threads_for(rows.x.size());
  return threads == 1 ? 1 : std::min(rows.x.shape()[0], threads * tuning::kTilesPerThread);
}

// Cuts the rows into so many ranges, and calls run(worker, range) for each.
template <class Run>
void share_rows(const GradientRows& rows, std::int64_t tasks, const Run& run) {
  const std::int64_t count = rows.x.shape()[0];
  const std::int64_t share = divide_up(count, tasks);
  share_tasks<RowWorker>(
      rows, tasks, threads_for(rows.x.size()), [&](RowWorker& worker, std::int64_t task) {
        run(worker, RowRange{task, task * share, std::min(count, (task + 1) * share)});
      });
}

// The first `count` rows of `sums`, without their padding.
Tensor leading_rows(const Tensor& sums, std::int64_t count, std::int64_t length) {
  return Tensor::borrow(sums.data(), DType::kFloat64, {count, length}, sums.strides(),
                        {.owner = sums.owner()});
}

}  // namespace

void softmax_gradient(const GradientRows& rows) {
  const auto kernel = kernels().gradients->softmax;
  share_rows(rows, tasks_for(rows), [&](RowWorker& worker, RowRange range) {
    worker.sweep(range, [&](const Tile& tile, const WrittenRows& written, std::int64_t /*row*/) {
      kernel(tile, written, worker.terms());
    });
  });
}

void class_loss_gradient(const GradientRows& rows, std::span<const std::int64_t> classes,
                         std::span<const double> factors) {
  const auto kernel = kernels().gradients->class_loss;
  share_rows(rows, tasks_for(rows), [&](RowWorker& worker, RowRange range) {
    worker.sweep(range, [&](const Tile& tile, const WrittenRows& written, std::int64_t row) {
      kernel(tile, written, worker.terms(), &classes[row], &factors[row]);
    });
  });
}

Tensor normalization_gradient(const NormalizationGradient& job) {
  const auto kernel = kernels().gradients->normalization;
  const std::int64_t length = job.rows.x.shape()[1];
  const std::int64_t pitch = padded_length(job.rows);
  Scratch scratch;
  auto* const weights = scratch.take<double>(pitch);
  TileSource weight(
      {job.weight.dtype(), job.weight.byte_swapped(), DType::kFloat64, DType::kFloat64}, length,
      scratch);
  const Rows given = weight.read({job.weight.data(), 1, length, 0, job.weight.strides()[0]});
  std::memcpy(weights, given.data, length * sizeof(double));
  std::fill(weights + length, weights + pitch, 0);

  // Each task has a row of high parts, and further down one of low parts.
  Tensor sums;
  const auto is_exact_in = [&](std::int64_t tasks) {
    if (job.by_weight) sums = Tensor::empty({2 * tasks, pitch}, DType::kFloat64);
    std::atomic<bool> is_exact = true;
    share_rows(job.rows, tasks, [&](RowWorker& worker, RowRange range) {
      ColumnSums own;
      if (job.by_weight) {
        own.high = reinterpret_cast<double*>(sums.mutable_data()) + range.number * pitch;
        own.low = own.high + tasks * pitch;
        std::fill_n(own.high, pitch, 0);
        std::fill_n(own.low, pitch, 0);
      }
      worker.sweep(range, [&](Tile& tile, const WrittenRows& written, std::int64_t /*row*/) {
        tile.third.data = reinterpret_cast<const std::byte*>(weights);
        if (!kernel(tile, written, job.is_centred, job.eps, own)) is_exact = false;
      });
      if (job.by_weight) std::replace_if(own.low, own.low + length, is_nan<double>, 0);
    });
    return is_exact.load();
  };
  const std::int64_t tasks = tasks_for(job.rows);
  if (is_exact_in(tasks)) return job.by_weight ? leading_rows(sums, 2 * tasks, length) : Tensor();
  // Some terms lie too far apart for two float64. With a task for each row, the
  // high parts are the terms themselves.
  const std::int64_t rows = job.rows.x.shape()[0];
  is_exact_in(rows);
  return leading_rows(sums, rows, length);
}

}  // namespace ndfold::cpu
