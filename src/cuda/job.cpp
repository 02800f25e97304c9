#include "cuda/job.h"

#include <algorithm>
#include <bit>

namespace ndfold::cuda {
namespace {

// Fewer threads on a run would read less than two 32-byte sectors at a time.
constexpr std::int64_t kFewestRunSharers = 4;

std::int64_t power_of_two_below(std::int64_t x) {
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(x)));
}

std::int64_t lines_of(const DimGroup& group) {
  return group.size == 0 ? 0 : group.size / group.main.extent;
}

// Cuts the pieces and splits the outputs, given `unsplit_tasks` for outputs that are not split.
void cut_and_split(Deal& deal, const DimGroup& reduced, int elements_per_load,
                   std::int64_t unsplit_tasks, std::int64_t resident_blocks) {
  const LaunchShape& shape = launch_shape();
  const std::int64_t wanted_splits =
      std::max<std::int64_t>(resident_blocks * shape.waves / unsplit_tasks, 1);
  // A sweep is one load by each sharer. Pieces are equal parts of a split's sweeps.
  const std::int64_t sweep = std::int64_t{deal.sharers} * elements_per_load;
  const std::int64_t sweeps_per_split = std::max<std::int64_t>(
      divide_up(reduced.size, wanted_splits * sweep), shape.loads_per_thread);
  const std::int64_t most_sweeps = shape.steps_per_piece / elements_per_load;
  const std::int64_t sweeps = std::min(
      round_up<std::int64_t>(divide_up(sweeps_per_split, divide_up(sweeps_per_split, most_sweeps)),
                             kColumnLoadsInFlight),
      most_sweeps);
  deal.piece_length = sweeps * sweep;
  deal.pieces_per_line =
      std::max<std::int64_t>(divide_up(reduced.main.extent, deal.piece_length), 1);
  deal.pieces = deal.pieces_per_line * lines_of(reduced);
  // No more shares than keep the longest one as short as it can be.
  deal.splits =
      deal.pieces == 0 ? 1 : divide_up(deal.pieces, divide_up(deal.pieces, wanted_splits));
  deal.tasks = unsplit_tasks * deal.splits;
}

}  // namespace

LaunchShape& launch_shape() {
  static LaunchShape shape;
  return shape;
}

Layout Layout::of(const Plan& plan) {
  Layout layout{};
  int used = 0;
  const auto flatten = [&](const DimGroup& group) {
    const int first = used;
    for (const Dim& dim : group.others) layout.others[used++] = dim;
    return Group{group.main, group.origin, group.size, lines_of(group), first, used - first};
  };
  layout.kept = flatten(plan.kept);
  layout.reduced = flatten(plan.reduced);
  return layout;
}

Deal deal_along(const Plan& plan, int width, std::int64_t resident_blocks) {
  const LaunchShape& shape = launch_shape();
  const std::int64_t most = plan.reduced.main.extent / width / shape.loads_per_thread;
  const std::int64_t to_fill = resident_blocks * shape.waves * shape.block_threads / plan.kept.size;
  Deal deal{};
  deal.sharers = static_cast<int>(power_of_two_below(std::clamp<std::int64_t>(
      std::min(most, std::max<std::int64_t>(2 * to_fill, shape.run_threads)), kFewestRunSharers,
      shape.block_threads)));
  deal.columns = shape.block_threads / deal.sharers;
  cut_and_split(deal, plan.reduced, width, divide_up<std::int64_t>(plan.kept.size, deal.columns),
                resident_blocks);
  return deal;
}

Deal deal_across(const Plan& plan, int width, std::int64_t resident_blocks) {
  const LaunchShape& shape = launch_shape();
  const std::int64_t loads_per_row = plan.kept.main.extent / width;
  const std::int64_t useful_sharers = power_of_two_below(std::max<std::int64_t>(
      plan.reduced.main.extent / (4 * std::int64_t{shape.loads_per_thread}), 1));
  const std::int64_t widest = std::min<std::int64_t>(
      std::max<std::int64_t>(shape.column_threads, shape.block_threads / useful_sharers),
      shape.block_threads);
  Deal deal{};
  // Rows narrower than a block lie end to end in it, so that its reads stay adjacent.
  deal.columns = static_cast<int>(std::min(loads_per_row, widest));
  deal.sharers = static_cast<int>(std::min<std::int64_t>(
      shape.block_threads / deal.columns, std::max<std::int64_t>(plan.reduced.main.extent, 1)));
  deal.column_tiles = divide_up<std::int64_t>(loads_per_row, deal.columns);
  cut_and_split(deal, plan.reduced, 1, deal.column_tiles * lines_of(plan.kept), resident_blocks);
  return deal;
}

Deal deal_merging(std::int64_t outputs, std::int64_t splits) {
  const int threads = launch_shape().block_threads;
  Deal deal{};
  deal.sharers =
      static_cast<int>(power_of_two_below(std::clamp<std::int64_t>(splits / 4, 1, threads)));
  deal.columns = threads / deal.sharers;
  deal.splits = splits;
  deal.tasks = divide_up<std::int64_t>(outputs, deal.columns);
  return deal;
}

}  // namespace ndfold::cuda
