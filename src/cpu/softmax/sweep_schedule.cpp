#include "cpu/softmax/sweep_schedule.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "cpu/runtime/tasks.h"
#include "ndfold/runtime.h"

namespace ndfold::cpu {
namespace {

bool writes_across(const Plan& plan, const SweepJob& job) {
  const auto stride = [](const DimGroup& group) {
    return std::abs(group.main.stride.bytes[kWritten]);
  };
  return job.elements != nullptr && plan.kept.size > 1 && stride(plan.kept) < stride(plan.reduced);
}

}  // namespace

SweepSchedule::SweepSchedule(const SweepJob& whole_job) : job(whole_job) {
  const Strides none = Strides::filled(job.x.ndim(), 0);
  std::array strides{&job.x.strides(), &none, &none, &none};
  if (job.elements != nullptr) strides[kWritten] = &job.elements->strides();
  for (int i = 0; i < 2; ++i) {
    if (job.parameters[i] != nullptr) strides[kSecond + i] = &job.parameters[i]->strides();
  }
  plan = make_plan(job.x.shape(), job.axes, strides, false);

  const Dim& kept = plan.kept.main;
  const Dim& reduced = plan.reduced.main;
  along = plan.pattern == Pattern::kAlong ||
          (plan.pattern == Pattern::kFolded && kept.extent < kMaxLanes);
  std::int64_t length = std::max<std::int64_t>(reduced.extent, 1);
  std::int64_t slices = 0;
  if (!along) {
    if (length > tuning::kWholeSliceRows) {
      length = std::max(tuning::kSliceRows, tuning::kSliceBatch / kept.extent);
    }
    const bool is_whole = length == plan.reduced.size;
    slices =
        is_whole ? round_up(tuning::kSliceBatch / length, 4 * kMaxLanes) : tuning::kSliceColumns;
    slices = std::min(slices, tuning::kSliceColumns);
  } else if (plan.pattern == Pattern::kFolded || writes_across(plan, job)) {
    // Neighbouring slices share cache lines.
    slices = std::min(kept.extent, kMaxLanes);
    length = std::min(length, round_up(tuning::kSliceBatch / slices, 2 * kMaxLanes));
  } else {
    const bool keeps_terms =
        job.function == SweepFunction::kSoftmax && plan.reduced.size <= 2 * tuning::kSweptTile;
    if (!keeps_terms) length = std::min(length, tuning::kSweptTile);
    const std::int64_t share = job.x.size() / (4 * tuning::kTilesPerThread * num_threads());
    const std::int64_t batch = std::clamp(share, tuning::kSliceBatch, tuning::kLargestSliceBatch);
    slices = std::max<std::int64_t>(1, batch / std::max(length, plan.reduced.size));
  }
  batches = Tiling(plan.kept, std::min(slices, kept.extent));
  pieces = Tiling(plan.reduced, length);

  const Precision precision = job.precision(plan.reduced.size);
  reads = precision == Precision::kWide ? DType::kFloat64 : DType::kFloat32;
  program = kernels().sweeps->program({job.function, precision, along, pieces.count() == 1});

  sharing = Sharing::choose(batches.count(), pieces.count(), job.x.size());
}

}  // namespace ndfold::cpu
