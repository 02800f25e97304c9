#include "cuda/backend.h"

#include <algorithm>
#include <array>
#include <vector>

#include "cuda/call_scope.h"
#include "cuda/fast_pass.h"
#include "cuda/memory.h"
#include "statistics/reducers/choice.h"
#include "statistics/reducers/summary.h"

namespace ndfold::cuda {
namespace {

// A block's share of one redo, below which splitting it costs more than it gains.
constexpr std::int64_t kRedoShare = 16 << 10;
// With more outputs than this, a block redoes each alone.
constexpr std::int64_t kMostSharedRedos = 256;
constexpr int kRedoBlocksPerMultiprocessor = 4;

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
using ResultGroup = SmallVector<Result, kMaxResults>;

// Statistics that one Summary can serve share a pass. Each other one has its own.
std::vector<ResultGroup> group_results(const Reduction& reduction) {
  std::vector<ResultGroup> groups;
  for (std::size_t i = 0; i < reduction.recipes.size(); ++i) {
    const Recipe& recipe = reduction.recipes[i];
    auto group = std::ranges::find_if(groups, [&](const ResultGroup& candidate) {
      const Recipe& first = candidate[0].recipe;
      return is_summarised(recipe) && is_summarised(first) && first.input == recipe.input &&
             first.skip == recipe.skip && candidate.size() < kMaxResults;
    });
    ResultGroup& joined = group != groups.end() ? *group : groups.emplace_back();
    joined.push_back({recipe, reduction.outputs[i].mutable_data(), itemsize(recipe.result)});
  }
  return groups;
}

FastPassKernels kernels_for(const Reduction& reduction, const ResultGroup& group) {
  const DType stored = reduction.input().dtype();
  const Recipe& recipe = group[0].recipe;
  const KernelRequest request = request_for(reduction.plan, reduction.input(),
                                            reduction.mask() == nullptr && stored == recipe.input);
  if (group.size() == 1) {
    return visit_reducer<ScalarLanes>(recipe, [&]<class R>(std::type_identity<R>) {
      return fast_pass_kernels<R>(stored, request);
    });
  }
  const bool narrow = std::ranges::all_of(group, &Recipe::is_narrow, &Result::recipe);
  return narrow ? fast_pass_kernels<NarrowSummary<ScalarLanes>>(stored, request)
                : fast_pass_kernels<WideSummary<ScalarLanes>>(stored, request);
}

void compute_group(const Reduction& reduction, const ResultGroup& group) {
  const Plan& plan = reduction.plan;
  const Tensor& input = reduction.input();
  const RedoLaunch redo = plan_redo(plan, multiprocessors(input.device()));

  // The workspace: the flag and the shared redos, which start as zeros.
  constexpr std::int64_t kFlagBytes = 16;
  const std::int64_t redos = std::ranges::count_if(
      group, [](const Result& result) { return result.recipe.statistic.may_be_unproven(); });
  const std::int64_t shared_per_redo = redo.splits > 1 ? plan.kept.size : 0;
  const std::int64_t zeroed_bytes =
      redos > 0 ? kFlagBytes + redos * shared_per_redo * std::int64_t{sizeof(SharedRedo)} : 0;
  const Workspace workspace(zeroed_bytes, input.device());
  if (zeroed_bytes > 0) {
    check(cudaMemsetAsync(workspace.data(), 0, zeroed_bytes, stream()), "clearing a workspace");
  }

  Job job{.result_count = static_cast<int>(group.size()),
          .operands = {.input = stored_of(input),
                       .mask = reduction.mask() != nullptr ? reduction.mask()->data() : nullptr,
                       .mask_inverted = reduction.mask_inverted},
          .any_unproven = reinterpret_cast<unsigned*>(workspace.data()),
          .layout = Layout::of(plan)};
  std::ranges::copy(group, job.results);
  run_fast_pass(kernels_for(reduction, group), plan, job, input.device());
  std::int64_t shared_used = 0;
  for (const Result& result : group) {
    if (!result.recipe.statistic.may_be_unproven()) continue;
    job.results[0] = result;
    auto* shared = reinterpret_cast<SharedRedo*>(workspace.data() + kFlagBytes) + shared_used;
    launch(redo_kernel(), redo.grid, {job, redo.splits, redo.outputs_per_task, shared});
    shared_used += shared_per_redo;
  }
}

}  // namespace

void reduce(const Reduction& reduction) {
  const Tensor& input = reduction.input();
  const CallScope scope(input.device(), {&input, reduction.mask()}, reduction.outputs);
  for (const ResultGroup& group : group_results(reduction)) compute_group(reduction, group);
}

void count_equal(const Tensor& a, const Tensor& b, AxisSet reduced, DType compared,
                 const Tensor& out) {
  const CallScope scope(out.device(), {&a, &b, &out});
  const std::array strides{&a.strides(), &a.strides(), &b.strides()};
  const Plan plan = make_plan(a.shape(), reduced, strides, false);
  KernelRequest request = request_for(plan, a, a.dtype() == compared && b.dtype() == compared);
  // Loads are aligned to the first operand, so the second must keep step with it.
  const auto address = [](const Tensor& x) { return reinterpret_cast<std::uintptr_t>(x.data()); };
  request.wide &= a.strides() == b.strides() && (address(a) - address(b)) % kWideRunBytes == 0;
  const Recipe recipe{
      .statistic = statistics::kCountNonzero, .input = compared, .result = out.dtype()};
  run_fast_pass(equality_kernels(compared, request), plan,
                {.results = {{recipe, out.mutable_data(), itemsize(out.dtype())}},
                 .result_count = 1,
                 .operands = {.input = stored_of(a), .second = stored_of(b)},
                 .layout = Layout::of(plan)},
                out.device());
}

void copy(const Tensor& from, const Tensor& to) {
  require_plain(to);
  const CallScope scope(from.device(), {&from, &to});
  const std::array operands{&from.strides(), &to.strides()};
  const Plan plan = make_plan(from.shape(), AxisSet{}, operands, false);
  launch(copy_kernel(), grid_for_items(from.size()),
         {stored_of(from), to.mutable_data(), to.dtype(), itemsize(to.dtype()), Layout::of(plan)});
}

}  // namespace ndfold::cuda
