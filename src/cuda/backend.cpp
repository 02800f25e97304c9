#include "cuda/backend.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/fail.h"
#include "core/storage.h"
#include "cuda/kernels/entries.h"
#include "cuda/memory.h"
#include "cuda/runtime.h"
#include "reducers/choice.h"
#include "reducers/summary.h"

namespace ndfold::cuda {
namespace {

// From this length on, a few threads on each run read it better than one.
constexpr std::int64_t kSharedRunLength = 24;
// A block's share of one redo, below which splitting it costs more than it gains.
constexpr std::int64_t kRedoShare = 16 << 10;
// With more outputs than this, a block redoes each alone.
constexpr std::int64_t kMostSharedRedos = 256;
constexpr int kRedoBlocksPerMultiprocessor = 4;

void require_plain(const Tensor& tensor) {
  if (tensor.byte_swapped() || !is_aligned(tensor)) {
    fail(ErrorKind::kValue, "a tensor on ", tensor.device(),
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

// The results of one pass over the input.
using Pass = SmallVector<Result, kMaxResults>;

// Statistics that one Summary can serve share a pass. Each other one has its own.
std::vector<Pass> group_into_passes(const Reduction& reduction) {
  std::vector<Pass> passes;
  for (std::size_t i = 0; i < reduction.recipes.size(); ++i) {
    const Recipe& recipe = reduction.recipes[i];
    auto pass = std::ranges::find_if(passes, [&](const Pass& candidate) {
      const Recipe& first = candidate[0].recipe;
      return is_summarised(recipe) && is_summarised(first) && first.input == recipe.input &&
             first.skip == recipe.skip && candidate.size() < kMaxResults;
    });
    Pass& joined = pass != passes.end() ? *pass : passes.emplace_back();
    joined.push_back({recipe, reduction.outputs[i].mutable_data(), itemsize(recipe.result)});
  }
  return passes;
}

FastPassKernels kernels_for(const Reduction& reduction, const Pass& pass) {
  const DType stored = reduction.input.dtype();
  const Recipe& recipe = pass[0].recipe;
  const KernelRequest request{.along = is_along(reduction.plan),
                              .plain = reduction.mask == nullptr && stored == recipe.input,
                              .wide = allows_wide_loads(reduction)};
  if (pass.size() == 1) {
    return visit_reducer<ScalarLanes>(recipe, [&]<class R>(std::type_identity<R>) {
      return fast_pass_kernels<R>(stored, request);
    });
  }
  const bool narrow = std::ranges::all_of(pass, &Recipe::is_narrow, &Result::recipe);
  return narrow ? fast_pass_kernels<NarrowSummary<ScalarLanes>>(stored, request)
                : fast_pass_kernels<WideSummary<ScalarLanes>>(stored, request);
}

void run_pass(const Reduction& reduction, const Pass& pass) {
  const Plan& plan = reduction.plan;
  const Tensor& input = reduction.input;
  const FastPassKernels kernels = kernels_for(reduction, pass);
  const Deal deal = (is_along(plan) ? deal_along : deal_across)(
      plan, kernels.width,
      resident_blocks(kernels.reduce, launch_shape().block_threads, input.device()));
  const RedoLaunch redo = plan_redo(plan, multiprocessors(input.device()));

  // The workspace: the flag and the shared redos, which start as zeros, then the partial states.
  constexpr std::int64_t kFlagBytes = 16;
  const std::int64_t redos = std::ranges::count_if(pass, &Recipe::may_be_unproven, &Result::recipe);
  const std::int64_t shared_per_redo = redo.splits > 1 ? plan.kept.size : 0;
  const std::int64_t zeroed_bytes =
      redos > 0 ? kFlagBytes + redos * shared_per_redo * std::int64_t{sizeof(SharedRedo)} : 0;
  const std::int64_t partial_bytes =
      deal.splits > 1 ? deal.splits * plan.kept.size * kernels.state_bytes : 0;
  const Workspace workspace(zeroed_bytes + partial_bytes, input.device());
  if (zeroed_bytes > 0) {
    check(cudaMemsetAsync(workspace.data(), 0, zeroed_bytes, stream()), "clearing a workspace");
  }

  Job job{.results = {},
          .result_count = static_cast<int>(pass.size()),
          .operands = {.input = input.data(),
                       .mask = reduction.mask != nullptr ? reduction.mask->data() : nullptr,
                       .stored = input.dtype(),
                       .stored_size = itemsize(input.dtype()),
                       .mask_inverted = reduction.mask_inverted},
          .deal = deal,
          .first_task = 0,
          .partial_states = workspace.data() + zeroed_bytes,
          .any_unproven = reinterpret_cast<unsigned*>(workspace.data()),
          .layout = Layout::of(plan)};
  std::ranges::copy(pass, job.results);
  launch_tasks(kernels.reduce, job);
  if (deal.splits > 1) {
    job.deal = deal_merging(plan.kept.size, deal.splits);
    launch_tasks(kernels.merge_splits, job);
  }
  std::int64_t shared_used = 0;
  for (const Result& result : pass) {
    if (!result.recipe.may_be_unproven()) continue;
    job.results[0] = result;
    auto* shared = reinterpret_cast<SharedRedo*>(workspace.data() + kFlagBytes) + shared_used;
    launch(redo_kernel(), redo.grid, {job, redo.splits, redo.outputs_per_task, shared});
    shared_used += shared_per_redo;
  }
}

}  // namespace

void reduce(const Reduction& reduction) {
  require_plain(reduction.input);
  const DeviceScope scope(reduction.input.device());
  for (const Pass& pass : group_into_passes(reduction)) run_pass(reduction, pass);
}

void copy(const Tensor& from, const Tensor& to) {
  require_plain(from);
  require_plain(to);
  const DeviceScope scope(from.device());
  const std::array operands{&from.strides(), &to.strides()};
  const Plan plan = make_plan(from.shape(), AxisSet{}, operands, false);
  const int threads = launch_shape().block_threads;
  launch(copy_kernel(), grid_for(divide_up<std::int64_t>(from.size(), threads), threads),
         {from.data(), to.mutable_data(), from.dtype(), to.dtype(), itemsize(from.dtype()),
          itemsize(to.dtype()), Layout::of(plan)});
}

}  // namespace ndfold::cuda
