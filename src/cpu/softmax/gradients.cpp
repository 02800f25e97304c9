#include "cpu/softmax/gradients.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "cpu/runtime/tasks.h"
#include "cpu/softmax/gradient_kernels.h"
#include "cpu/tiles/tile_source.h"
#include "exact/ball.h"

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
  double* scratch_row(std::size_t number) {
    double*& row = scratch_rows_.at(number);
    if (row == nullptr) row = scratch_.take<double>(padded_length(rows_));
    return row;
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
  std::array<double*, 4> scratch_rows_ = {};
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

// The gradient by a normalisation's weight, as a ball for each column. Terms are added in blocks of
// rows, blocks within their task, and then the tasks.
class WeightGradient {
 public:
  static constexpr std::int64_t kBlockRows = 64;

  WeightGradient(const GradientRows& rows, std::int64_t tasks)
      : length_(rows.x.shape()[1]),
        tasks_(tasks),
        additions_(kBlockRows + divide_up(rows.x.shape()[0], tasks * kBlockRows) + tasks),
        sums_(tasks * length_),
        magnitudes_(tasks * length_) {}

  void add_block(std::int64_t task, const NormalizationPass& pass) {
    add(task * length_, pass.sums, pass.magnitudes);
  }

  // Stores the results, and gives the columns that it could not prove. A term passes through so
  // many additions, each of which rounds by at most u times the sum of the magnitudes. That sum
  // cannot overflow, so a total that is not finite is IEEE 754's answer.
  std::vector<std::int64_t> finish(const Tensor& result) {
    for (std::int64_t task = 1; task < tasks_; ++task) {
      add(0, &sums_[task * length_], &magnitudes_[task * length_]);
    }
    const double relative = kRoundoff * static_cast<double>(additions_);
    const FloatFormat format = format_of(result.dtype());
    std::vector<std::int64_t> open;
    for (std::int64_t column = 0; column < length_; ++column) {
      double& sum = sums_[column];
      const Ball<ScalarLanes> ball{sum, relative * magnitudes_[column]};
      if (magnitude(sum) < kInfinity && !ball.round(format).proven) open.push_back(column);
      if (is_nan(sum)) sum = kNan;
    }
    kernels().converter(DType::kFloat64, result.dtype())(
        reinterpret_cast<const std::byte*>(sums_.data()), result.mutable_data(), length_);
    return open;
  }

 private:
  void add(std::int64_t first, const double* sums, const double* magnitudes) {
    for (std::int64_t column = 0; column < length_; ++column) sums_[first + column] += sums[column];
    for (std::int64_t column = 0; column < length_; ++column) {
      magnitudes_[first + column] += magnitudes[column];
    }
  }

  std::int64_t length_;
  std::int64_t tasks_;
  std::int64_t additions_;
  std::vector<double> sums_;
  std::vector<double> magnitudes_;
};

}  // namespace

void softmax_gradient(const GradientRows& rows) {
  const auto kernel = kernels().gradients->softmax;
  share_rows(rows, tasks_for(rows), [&](RowWorker& worker, RowRange range) {
    worker.sweep(range, [&](const Tile& tile, const WrittenRows& written, std::int64_t /*row*/) {
      kernel(tile, written, worker.scratch_row(0));
    });
  });
}

void class_loss_gradient(const GradientRows& rows, std::span<const std::int64_t> classes,
                         std::span<const double> factors) {
  const auto kernel = kernels().gradients->class_loss;
  share_rows(rows, tasks_for(rows), [&](RowWorker& worker, RowRange range) {
    worker.sweep(range, [&](const Tile& tile, const WrittenRows& written, std::int64_t row) {
      kernel(tile, written, worker.scratch_row(0), &classes[row], &factors[row]);
    });
  });
}

OpenColumns normalization_gradient(const NormalizationGradient& job) {
  const auto kernel = kernels().gradients->normalization;
  const std::int64_t length = job.rows.x.shape()[1];
  const std::int64_t pitch = padded_length(job.rows);
  Scratch scratch;
  auto* const weights = scratch.take<double>(pitch);
  TileSource weight(
      {job.weight.dtype(), job.weight.byte_swapped(), DType::kFloat64, DType::kFloat64}, length,
      scratch);
  const Rows given = weight.read({job.weight.data(), 1, length, 0, job.weight.strides()[1]});
  std::memcpy(weights, given.data, length * sizeof(double));
  std::fill(weights + length, weights + pitch, 0);

  const std::int64_t tasks = tasks_for(job.rows);
  std::optional<WeightGradient> by_weight;
  Tensor scales;
  if (job.by_weight != nullptr) {
    by_weight.emplace(job.rows, tasks);
    scales = Tensor::empty({job.rows.x.shape()[0], 3}, DType::kFloat64);
  }
  share_rows(job.rows, tasks, [&](RowWorker& worker, RowRange range) {
    NormalizationPass pass{
        job.is_centred, job.eps, weights, {worker.scratch_row(0), worker.scratch_row(1)}};
    for (; range.first < range.end; range.first += WeightGradient::kBlockRows) {
      if (by_weight) {
        std::fill_n(pass.sums = worker.scratch_row(2), pitch, 0);
        std::fill_n(pass.magnitudes = worker.scratch_row(3), pitch, 0);
      }
      const std::int64_t end = std::min(range.end, range.first + WeightGradient::kBlockRows);
      worker.sweep({range.number, range.first, end},
                   [&](const Tile& tile, const WrittenRows& written, std::int64_t row) {
                     if (by_weight)
                       pass.scales = reinterpret_cast<RowScale*>(scales.mutable_data()) + row;
                     kernel(tile, written, pass);
                   });
      if (by_weight) by_weight->add_block(range.number, pass);
    }
  });
  if (!by_weight) return {};
  return {by_weight->finish(*job.by_weight), scales};
}

}  // namespace ndfold::cpu
