#include "cuda/backend.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "core/storage.h"
#include "cuda/kernels/entries.h"
#include "cuda/memory.h"
#include "cuda/runtime.h"
#include "reducers/choice.h"

namespace ndfold::cuda {
namespace {

// From this length on, a few threads on each run read it better than one.
constexpr std::int64_t kSharedRunLength = 24;
// A block's share of one redo, below which splitting it costs more than it gains.
constexpr std::int64_t kRedoShare = 16 << 10;
// With more outputs than this, a block redoes each alone.
constexpr std::int64_t kMostSharedRedos = 256;
constexpr int kRedoBlocksPerMultiprocessor = 4;

void require_plain(std::string_view op, const Tensor& tensor) {
  if (tensor.byte_swapped() || !is_aligned(tensor)) {
    fail(ErrorKind::kValue, op, ": a tensor on ", tensor.device(),
         " must be aligned and in native byte order");
  }
}

bool is_along(const Plan& plan) {
  return plan.pattern == Pattern::kAlong ||
         (plan.pattern == Pattern::kShortRuns && plan.reduced.main.extent >= kSharedRunLength);
}

// Runs find their own alignment. Across columns, every row must start on a whole load.
bool allows_wide_loads(const Reduction& reduction) {
  const Plan& plan = reduction.plan;
  const std::int64_t size = itemsize(reduction.input.dtype());
  if (is_along(plan)) return plan.reduced.main.stride.bytes[kInput] == size;

  auto offsets =
      static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(reduction.input.data()));
  offsets += plan.kept.origin.bytes[kInput] + plan.reduced.origin.bytes[kInput];
  offsets |= plan.reduced.main.stride.bytes[kInput] | plan.kept.main.extent * size;
  for (const DimGroup* group : {&plan.kept, &plan.reduced}) {
    for (const Dim& dim : group->others) offsets |= dim.stride.bytes[kInput];
  }
  return plan.kept.main.stride.bytes[kInput] == size && offsets % (kWideColumns * size) == 0;
}

Grid grid_for(std::int64_t tasks, int threads) {
  return {std::min(tasks, launch_shape().max_blocks), threads};
}

void launch_tasks(Kernel<Job> kernel, Job& job) {
  const LaunchShape& shape = launch_shape();
  for (job.first_task = 0; job.first_task < job.deal.tasks; job.first_task += shape.max_blocks) {
    launch(kernel, grid_for(job.deal.tasks - job.first_task, shape.block_threads), job);
  }
}

struct RedoLaunch {
  Grid grid;
  std::int64_t splits = 1;
  std::int64_t outputs_per_task = 1;
};

RedoLaunch plan_redo(const Plan& plan, int multiprocessors) {
  const int block = launch_shape().block_threads;
  const int threads = plan.reduced.size > 4 * std::int64_t{block} ? block : kWarp;
  const std::int64_t blocks =
      std::int64_t{multiprocessors} * kRedoBlocksPerMultiprocessor * (block / threads);
  RedoLaunch launch{};
  if (plan.kept.size <= kMostSharedRedos) {
    launch.splits = std::clamp<std::int64_t>(plan.reduced.size / kRedoShare, 1, blocks);
  }
  launch.outputs_per_task = std::clamp<std::int64_t>(plan.kept.size / blocks, 1, threads);
  const std::int64_t tasks = divide_up(plan.kept.size, launch.outputs_per_task) * launch.splits;
  launch.grid = grid_for(std::min(tasks, blocks), threads);
  return launch;
}

void reduce_one(const Reduction& reduction, const Recipe& recipe, const Tensor& output) {
  const Plan& plan = reduction.plan;
  const Tensor& input = reduction.input;
  const int threads = launch_shape().block_threads;
  const bool plain = reduction.mask == nullptr && input.dtype() == recipe.input;
  const KernelRequest request{is_along(plan), plain, allows_wide_loads(reduction)};
  const FastPassKernels kernels = visit_reducer<ScalarLanes>(
      recipe,
      [&]<class R>(std::type_identity<R>) { return fast_pass_kernels<R>(input.dtype(), request); });
  const Deal deal = (request.along ? deal_along : deal_across)(
      plan, kernels.width, resident_blocks(kernels.reduce, threads, input.device()));
  const RedoLaunch redo = plan_redo(plan, multiprocessors(input.device()));

  // The workspace: the flag and the shared redos, which start as zeros, then the partial states.
  constexpr std::int64_t kFlagBytes = 16;
  const std::int64_t shared_redos = redo.splits > 1 ? plan.kept.size : 0;
  const std::int64_t zeroed_bytes =
      recipe.may_be_unproven() ? kFlagBytes + shared_redos * std::int64_t{sizeof(SharedRedo)} : 0;
  const std::int64_t partial_bytes =
      deal.splits > 1 ? deal.splits * plan.kept.size * kernels.state_bytes : 0;
  const Workspace workspace(zeroed_bytes + partial_bytes, input.device());
  if (zeroed_bytes > 0) {
    check(cudaMemsetAsync(workspace.data(), 0, zeroed_bytes, stream()), "clearing a workspace");
  }

  Job job{.recipe = recipe,
          .operands = {.input = input.data(),
                       .mask = reduction.mask != nullptr ? reduction.mask->data() : nullptr,
                       .output = output.mutable_data(),
                       .stored = input.dtype(),
                       .stored_size = itemsize(input.dtype()),
                       .result_size = itemsize(recipe.result),
                       .mask_inverted = reduction.mask_inverted},
          .deal = deal,
          .first_task = 0,
          .partial_states = workspace.data() + zeroed_bytes,
          .any_unproven = reinterpret_cast<unsigned*>(workspace.data()),
          .layout = Layout::of(plan)};
  launch_tasks(kernels.reduce, job);
  if (deal.splits > 1) {
    job.deal = deal_merging(plan.kept.size, deal.splits);
    launch_tasks(kernels.merge_splits, job);
  }
  if (recipe.may_be_unproven()) {
    auto* shared = reinterpret_cast<SharedRedo*>(workspace.data() + kFlagBytes);
    launch(redo_kernel(), redo.grid, {job, redo.splits, redo.outputs_per_task, shared});
  }
}

}  // namespace

void reduce(std::string_view op, const Reduction& reduction) {
  require_plain(op, reduction.input);
  try {
    const DeviceScope scope(reduction.input.device());
    for (std::size_t i = 0; i < reduction.recipes.size(); ++i) {
      reduce_one(reduction, reduction.recipes[i], reduction.outputs[i]);
    }
  } catch (const Error& error) {
    fail(error.kind(), op, ": ", error.what());
  }
}

void copy(const Tensor& from, const Tensor& to) {
  require_plain("copy", from);
  require_plain("copy", to);
  const DeviceScope scope(from.device());
  const std::array operands{&from.strides(), &to.strides()};
  const Plan plan = make_plan(from.shape(), AxisSet{}, operands, false);
  const int threads = launch_shape().block_threads;
  launch(copy_kernel(), grid_for(divide_up<std::int64_t>(from.size(), threads), threads),
         {from.data(), to.mutable_data(), from.dtype(), to.dtype(), itemsize(from.dtype()),
          itemsize(to.dtype()), Layout::of(plan)});
}

}  // namespace ndfold::cuda
