// From an accumulator's statistics to recipes, and to the sums and picks that it keeps.

#include <algorithm>
#include <tuple>

#include "core/fail.h"
#include "ops/groups/grouping.h"
#include "ops/reductions/declarations.h"
#include "ops/reductions/weighting.h"
#include "streams/state.h"

namespace ndfold {
namespace {

Recipe streamed_recipe(const StatisticDeclaration& row, const Attributes& attributes,
                       const ChunkForm& form) {
  if (row.statistic.takes_pairs()) {
    return make_weighted_recipe(row, form.input, *form.weights, attributes);
  }
  return make_recipe(row, form.input, result_dtype(row, form.input, attributes), attributes);
}

// The row that names a statistic with nothing skipped.
const StatisticDeclaration& plain_row(const Statistic& statistic) {
  return *std::ranges::find_if(kDeclarations, [&](const StatisticDeclaration& row) {
    return row.statistic == statistic && row.skip == Skip::kNothing;
  });
}

PickPlan plan_pick(const StatisticDeclaration& row, Attributes attributes, const ChunkForm& form) {
  attributes.initial.reset();
  if (row.statistic.finds_extreme()) {
    attributes.skip = Skip::kNonFinite;
    return {plain_row(row.statistic).name, streamed_recipe(row, attributes, form)};
  }
  const Recipe own = streamed_recipe(row, attributes, form);
  if (row.statistic.finds_end()) {
    Recipe position = own;
    position.statistic.finish = Finish::kPositionOfEnd;
    position.result = DType::kInt64;
    return {row.name, own, position};
  }
  if (!row.statistic.finds_position()) return {row.name, own};
  attributes.skip = own.skip;
  const Statistic& extreme =
      row.statistic.merge == Merge::kLeast ? statistics::kMin : statistics::kMax;
  return {row.name, streamed_recipe(plain_row(extreme), attributes, form), own};
}

auto place_in_saved_state(const PickPlan& pick) {
  return std::tuple(pick.name != "min", pick.name != "max", pick.name);
}

}  // namespace

void check_request(const std::vector<std::string>& statistics, const AccumulatorOptions& options) {
  for (const StatisticDeclaration* row : find_statistics(statistics, kInStreams)) {
    if (options.initial && (row->accepts & kInitial) == 0) {
      fail(ErrorKind::kType, "'", row->name, "' takes no initial");
    }
    if (row->needs_labels() && !options.size) {
      fail(ErrorKind::kValue, "'", row->name, "' is a statistic of groups, and needs size");
    }
  }
  check_rounding_options({.round_to = options.round_to, .ddof = options.ddof});
  if (options.size) check_group_count(*options.size);
  if (options.size && options.keepdims) fail(ErrorKind::kValue, "groups cannot have keepdims");
  if (options.initial && is_complex(options.initial->dtype())) {
    fail(ErrorKind::kType, "initial must be real, got ", options.initial->dtype());
  }
}

StreamPlan plan_stream(const std::vector<std::string>& statistics,
                       const AccumulatorOptions& options, const ChunkForm& form) {
  if (is_complex(form.input)) {
    fail(ErrorKind::kType, "unsupported dtype ", form.input,
         ": accumulate the real and imaginary parts apart");
  }
  const Attributes attributes{.dtype = options.dtype,
                              .round_to = options.round_to,
                              .initial = options.initial,
                              .ddof = options.ddof,
                              .skip = options.skip,
                              .bias = options.bias,
                              .fisher = options.fisher};
  check_weights_are_taken(find_statistics(statistics, kInStreams), form.weights.has_value());
  StreamPlan plan;
  SumSet sums;
  bool needs_cells = false;
  std::vector<std::string_view> pick_names;
  for (const std::string& name : statistics) {
    const StatisticDeclaration& row = find_statistic(name, kInStreams);
    plan.results.push_back({streamed_recipe(row, attributes, form)});
    sums.add(row.statistic.sums);
    needs_cells |= row.statistic.merge == Merge::kCells || row.statistic.finds_extreme();
    if (row.statistic.merge != Merge::kCells)
      plan.picks.push_back(plan_pick(row, attributes, form));
    pick_names.push_back(row.statistic.merge != Merge::kCells ? plan.picks.back().name : "");
  }
  if (needs_cells) plan.layout = cells::Layout::of(sums, form.input, form.weights);
  std::ranges::sort(plan.picks, {}, place_in_saved_state);
  const auto is_same = [](const PickPlan& a, const PickPlan& b) { return a.name == b.name; };
  plan.picks.erase(std::unique(plan.picks.begin(), plan.picks.end(), is_same), plan.picks.end());
  for (std::size_t i = 0; i < pick_names.size(); ++i) {
    plan.results[i].pick =
        std::ranges::find(plan.picks, pick_names[i], &PickPlan::name) - plan.picks.begin();
  }
  return plan;
}

}  // namespace ndfold
