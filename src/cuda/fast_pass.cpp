#include "cuda/fast_pass.h"

#include <algorithm>

#include "core/fail.h"
#include "core/storage.h"
#include "cuda/memory.h"

namespace ndfold::cuda {
namespace {

// From this length on, a few threads on each run read it better than one.
constexpr std::int64_t kSharedRunLength = 24;

bool is_along(const Plan& plan) {
  return plan.pattern == Pattern::kAlong ||
         (plan.pattern == Pattern::kShortRuns && plan.reduced.main.extent >= kSharedRunLength);
}

// Runs find their own alignment. Across columns, every row must start on a whole load.
bool allows_wide_loads(const Plan& plan, const Tensor& input) {
  const std::int64_t size = itemsize(input.dtype());
  if (is_along(plan)) return plan.reduced.main.stride.bytes[kInput] == size;

  auto offsets = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(input.data()));
  offsets += plan.kept.origin.bytes[kInput] + plan.reduced.origin.bytes[kInput];
  offsets |= plan.reduced.main.stride.bytes[kInput] | plan.kept.main.extent * size;
  for (const DimGroup* group : {&plan.kept, &plan.reduced}) {
    for (const Dim& dim : group->others) offsets |= dim.stride.bytes[kInput];
  }
  return plan.kept.main.stride.bytes[kInput] == size && offsets % (kWideColumns * size) == 0;
}

void launch_tasks(Kernel<Job> kernel, Job& job) {
  const LaunchShape& shape = launch_shape();
  for (job.first_task = 0; job.first_task < job.deal.tasks; job.first_task += shape.max_blocks) {
    launch(kernel, grid_for(job.deal.tasks - job.first_task, shape.block_threads), job);
  }
}

}  // namespace

void require_plain(const Tensor& tensor) {
  if (tensor.byte_swapped() || !is_aligned(tensor)) {
    fail(ErrorKind::kValue, "a tensor on ", tensor.device(),
         " must be aligned and in native byte order");
  }
}

Grid grid_for(std::int64_t tasks, int threads) {
  return {std::min(tasks, launch_shape().max_blocks), threads};
}

Grid grid_for_items(std::int64_t count) {
  const int threads = launch_shape().block_threads;
  return grid_for(divide_up<std::int64_t>(count, threads), threads);
}

Stored stored_of(const Tensor& tensor) {
  require_plain(tensor);
  return {tensor.data(), tensor.dtype(), itemsize(tensor.dtype())};
}

KernelRequest request_for(const Plan& plan, const Tensor& input, bool plain) {
  return {.along = is_along(plan), .plain = plain, .wide = allows_wide_loads(plan, input)};
}

void run_fast_pass(const FastPassKernels& kernels, const Plan& plan, Job job, Device device) {
  job.deal = (is_along(plan) ? deal_along : deal_across)(
      plan, kernels.width, resident_blocks(kernels.reduce, launch_shape().block_threads, device));
  const std::int64_t splits = job.deal.splits;
  const Workspace partial_states(splits > 1 ? splits * plan.kept.size * kernels.state_bytes : 0,
                                 device);
  job.partial_states = partial_states.data();
  launch_tasks(kernels.reduce, job);
  if (splits == 1) return;
  job.deal = deal_merging(plan.kept.size, splits);
  launch_tasks(kernels.merge_splits, job);
}

}  // namespace ndfold::cuda
