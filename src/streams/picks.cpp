#include "streams/picks.h"

#include <utility>

#include "core/fail.h"
#include "ndfold/elementwise.h"
#include "ndfold/joining.h"
#include "ndfold/reductions.h"
#include "ops/core/dimensions.h"
#include "statistics/reducers/reducer.h"

namespace ndfold {
namespace {

// Where a chunk lies in the whole, along the reduced axes.
class Placement {
 public:
  Placement(const ReduceCall& chunk, const UpdateOptions& given) {
    const Shape& shape = chunk.input().shape();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (contains(chunk.reduced, axis)) lengths_.push_back(shape[axis]);
    }
    offset_ = given.offset.value_or(Dims());
    extents_ = given.extents.value_or(Dims::filled(lengths_.size(), INT64_MAX));
    require_one_per_axis(offset_, "offset");
    if (lengths_.size() > 1 || given.extents) {
      require_one_per_axis(given.extents.value_or(Dims()), "extents");
    }
    std::int64_t size = 1;
    for (std::size_t i = 0; i < lengths_.size(); ++i) {
      if (offset_[i] < 0 || extents_[i] < 0 || offset_[i] > extents_[i] - lengths_[i]) {
        fail(ErrorKind::kValue, "a chunk with reduced extents ", lengths_,
             " does not fit at offset ", offset_, given.extents ? " of the whole" : "");
      }
      if (__builtin_mul_overflow(size, extents_[i], &size)) {
        fail(ErrorKind::kOverflow, "positions among extents ", extents_, " do not fit int64");
      }
    }
  }

  // From row-major positions in the chunk to those in the whole. -1 stays.
  void move_into_whole(const Tensor& positions) const {
    auto* const first = reinterpret_cast<std::int64_t*>(positions.mutable_data());
    for (std::int64_t& position : std::span(first, positions.size())) {
      if (position < 0) continue;
      std::int64_t left = std::exchange(position, 0);
      std::int64_t step = 1;
      for (std::size_t i = lengths_.size(); i-- > 0; step *= extents_[i]) {
        position += (offset_[i] + left % lengths_[i]) * step;
        left /= lengths_[i];
      }
    }
  }

 private:
  void require_one_per_axis(const Dims& given, const char* name) const {
    if (given.size() == lengths_.size()) return;
    fail(ErrorKind::kValue, "positions need the chunk's ", name, ", one for each of its ",
         std::uint64_t{lengths_.size()}, " reduced axes, but got ", std::uint64_t{given.size()});
  }

  Dims lengths_;
  Dims offset_;
  Dims extents_;
};

// The better extreme wins, a NaN that counts is better than any, and the first position wins a tie.
Pick first_of_extremes(const Pick& a, const Pick& b, Merge rule) {
  const Tensor a_is_nan = isnan(a.value);
  const Tensor b_is_nan = isnan(b.value);
  const Tensor is_better =
      (rule == Merge::kLeast ? b.value < a.value : b.value > a.value) | (b_is_nan & ~a_is_nan);
  const Tensor is_tied = (a.value == b.value) | (a_is_nan & b_is_nan);
  const Tensor b_wins =
      (b.position >= 0) & ((a.position < 0) | is_better | (is_tied & (b.position < a.position)));
  return {where(b_wins, b.value, a.value), where(b_wins, b.position, a.position)};
}

Pick nearer_end(const Pick& a, const Pick& b, Merge rule) {
  const Tensor is_nearer =
      rule == Merge::kLeast ? b.position < a.position : b.position > a.position;
  const Tensor b_wins = (b.position >= 0) & ((a.position < 0) | is_nearer);
  return {where(b_wins, b.value, a.value), where(b_wins, b.position, a.position)};
}

// NaN stands for no values here, so it loses.
Tensor merged_values(const Tensor& a, const Tensor& b, Merge rule) {
  switch (rule) {
    case Merge::kAdd:
      return a + b;
    case Merge::kLeast:
      return nanmin(stack({a, b}), {.axis = 0});
    case Merge::kGreatest:
      return nanmax(stack({a, b}), {.axis = 0});
    case Merge::kCells:
    case Merge::kNever:
      break;
  }
  refuse_recipe();
}

// The extreme of the finite values, joined by the others that count.
Tensor extreme_of(Tensor value, const cells::Cells& cells, const Recipe& recipe,
                  const std::optional<Scalar>& initial) {
  const bool lowest = recipe.statistic.merge == Merge::kLeast;
  const auto has = [&](cells::Counted which) {
    return Tensor::borrow(cells.plane(which), value.shape()) != 0;
  };
  Tensor exists = has(cells::kFinite);
  const auto admit = [&](cells::Counted which, double special) {
    const bool wins = is_nan(special) || (special < 0) == lowest;
    value = where(wins ? has(which) : has(which) & ~exists, special, value);
    exists = exists | has(which);
  };
  if (is_floating(value.dtype()) && recipe.skip != Skip::kNonFinite) {
    admit(cells::kPositiveInfinities, kInfinity);
    admit(cells::kNegativeInfinities, recipe.statistic.takes_magnitudes() ? kInfinity : -kInfinity);
    if (recipe.skip == Skip::kNothing) admit(cells::kNans, kNan);
  }
  if (!initial || !recipe.has_initial) return copy(value);
  return (lowest ? min : max)(value, {.axis = Axes::none(), .where = exists, .initial = initial});
}

}  // namespace

std::vector<Pick> find_picks(std::span<const PickPlan> plans, const ReduceCall& chunk,
                             const Shape& result_shape, const UpdateOptions& given,
                             const PickPass& pass) {
  std::vector<Recipe> recipes;
  std::vector<Tensor> outputs;
  const auto output_for = [&](const Recipe& recipe) {
    recipes.push_back(recipe);
    return outputs.emplace_back(Tensor::empty(result_shape, recipe.result));
  };
  std::vector<Pick> picks;
  std::optional<Placement> placement;
  for (const PickPlan& plan : plans) {
    picks.push_back(
        {output_for(plan.value), plan.position ? output_for(*plan.position) : Tensor()});
    if (plan.position && !placement) placement.emplace(chunk, given);
  }
  pass(recipes, outputs);
  for (const Pick& pick : picks) {
    if (pick.position.defined()) placement->move_into_whole(pick.position);
  }
  return picks;
}

std::vector<Pick> merge_picks(std::span<const PickPlan> plans, std::span<const Pick> ours,
                              std::span<const Pick> theirs) {
  std::vector<Pick> merged;
  for (std::size_t i = 0; i < plans.size(); ++i) {
    const Merge rule = plans[i].value.statistic.merge;
    const auto choose = plans[i].value.statistic.finds_end() ? nearer_end : first_of_extremes;
    merged.push_back(plans[i].position ? choose(ours[i], theirs[i], rule)
                                       : Pick{merged_values(ours[i].value, theirs[i].value, rule)});
  }
  return merged;
}

Tensor result_of(const Pick& pick, const cells::Cells& cells, const Recipe& recipe,
                 const std::optional<Scalar>& initial) {
  if (recipe.statistic.finds_extreme()) return extreme_of(pick.value, cells, recipe, initial);
  return copy(recipe.statistic.finds_position() ? pick.position : pick.value);
}

}  // namespace ndfold
