#include "ndfold/accumulator.h"

#include <algorithm>

#include "core/fail.h"
#include "core/float_environment.h"
#include "cpu/exact/accumulate.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/groups/grouping.h"
#include "ops/reductions/weighting.h"
#include "streams/state.h"

namespace ndfold {
namespace {

using State = AccumulatorState;

template <class Call>
auto guarded(std::string_view method, const Call& call) {
  const DefaultFloatEnvironment environment;
  return on_behalf_of(method, call);
}

void require_readable(const Tensor& tensor, const char* role) {
  if (!tensor.defined()) fail(ErrorKind::kValue, role, " is an undefined tensor");
  if (tensor.node()) fail(ErrorKind::kValue, role, " is being recorded, and has no elements yet");
  require_cpu(tensor);
}

void require_same(const ChunkForm& held, const ChunkForm& given) {
  if (given.shape != held.shape) {
    fail(ErrorKind::kValue, "the results have shape ", held.shape, ", but the new data gives ",
         given.shape);
  }
  if (given.input != held.input) {
    fail(ErrorKind::kType, "the data so far is ", held.input, ", but the new data is ", given.input,
         "; cast it, or give the accumulator a dtype");
  }
  if (given.weights != held.weights) {
    fail(ErrorKind::kType, "the weights so far are ", *held.weights, ", but the new ones are ",
         *given.weights);
  }
}

void require_same_extents(const Dims& held, const Dims& given) {
  if (given == held) return;
  fail(ErrorKind::kValue, "positions so far count in a whole whose extents after the first are ",
       held, ", but the new data has ", given);
}

// Axes that count from the end are compared as such, unless a state tells how many there are.
bool are_same_axes(const AccumulatorOptions& a, const AccumulatorOptions& b, const State* state) {
  if (a.axis == b.axis) return true;
  const auto count = static_cast<int>(a.axis.list().size());
  if (state == nullptr || a.axis.is_all() || b.axis.is_all() ||
      count != std::ssize(b.axis.list())) {
    return false;
  }
  const int ndim =
      static_cast<int>(state->form.shape.size()) + (a.keepdims ? 0 : count) - (a.size ? 1 : 0);
  return resolve_axes(a.axis, ndim) == resolve_axes(b.axis, ndim);
}

void require_same(const Accumulator& a, const Accumulator& b, const State* state) {
  const auto require = [](bool same, const char* what) {
    if (!same) fail(ErrorKind::kValue, "the accumulators differ in their ", what);
  };
  const AccumulatorOptions& ours = a.options();
  const AccumulatorOptions& theirs = b.options();
  require(std::ranges::is_permutation(a.statistics(), b.statistics()), "statistics");
  require(ours.keepdims == theirs.keepdims, "keepdims");
  require(ours.size == theirs.size, "size");
  require(are_same_axes(ours, theirs, state), "axis");
  require(ours.dtype == theirs.dtype, "dtype");
  require(ours.round_to == theirs.round_to, "round_to");
  require(ours.initial == theirs.initial, "initial");
  require(ours.ddof == theirs.ddof, "ddof");
  require(ours.skip == theirs.skip, "skip");
  require(ours.bias == theirs.bias && ours.fisher == theirs.fisher, "bias or fisher");
}

std::int64_t seen_together(std::int64_t a, std::int64_t b) {
  if (b > cells::kMostTerms - a) fail(ErrorKind::kOverflow, "a result would have over 2^62 values");
  return a + b;
}

Shape result_shape(const Tensor& chunk, AxisSet reduced, const AccumulatorOptions& options,
                   const UpdateOptions& given) {
  if (given.labels.has_value() != options.size.has_value()) {
    fail(ErrorKind::kValue, options.size
                                ? "an accumulator of groups needs labels with every chunk"
                                : "labels need an accumulator with a size, the number of groups");
  }
  if (!given.labels) return reduced_shape(chunk.shape(), reduced, options.keepdims);
  require_readable(*given.labels, "labels");
  return grouped_shape(chunk.shape(), options.axis, *given.labels, *options.size);
}

cells::Cells empty_cells(const cells::Layout& layout, const Shape& shape) {
  cells::Cells cells(layout, size_of(shape));
  cells.clear();
  return cells;
}

}  // namespace

Accumulator::Accumulator(std::vector<std::string> statistics, AccumulatorOptions options)
    : statistics_(std::move(statistics)), options_(std::move(options)) {
  on_behalf_of("Accumulator", [&] { check_request(statistics_, options_); });
}

Accumulator& Accumulator::update(const Tensor& chunk, const UpdateOptions& given) {
  state_ = guarded("Accumulator.update", [&] {
    require_readable(chunk, "the chunk");
    const AxisSet reduced = resolve_axes(options_.axis, chunk.ndim());
    ChunkForm form{result_shape(chunk, reduced, options_, given),
                   options_.dtype.value_or(chunk.dtype()), std::nullopt};
    if (is_complex(chunk.dtype())) form.input = chunk.dtype();

    if (given.where) {
      require_readable(*given.where, "where");
      strides_of_mask(*given.where, chunk.shape());
    }
    Tensor weights;
    if (given.weights) {
      require_readable(*given.weights, "weights");
      weights = place_weights(*given.weights, chunk, options_.axis);
      form.weights = weights.dtype();
    }
    const StreamPlan stream = plan_stream(statistics_, options_, form);
    if (state_) require_same(state_->form, form);

    const Tensor* mask = given.where ? &*given.where : nullptr;
    const ReduceCall pairs{{chunk, {{kMask, mask}, {kSecond, given.weights ? &weights : nullptr}}},
                           reduced};
    const Plan plan = pairs.plan(/*positions_matter=*/false);
    const std::int64_t seen = seen_together(state_ ? state_->seen : 0, plan.reduced.size);
    Dims inner_extents;
    if (stream.finds_positions() && given.extents && !given.extents->empty()) {
      inner_extents = Dims(given.extents->begin() + 1, given.extents->end());
    }
    const Recipe reading = reading_recipe(form.input, form.weights, options_.skip);
    std::optional<cells::Cells> cells;
    if (!state_) cells = empty_cells(stream.layout, form.shape);
    const auto read_slices = [&](std::span<const Recipe> recipes, std::span<const Tensor> outputs) {
      if (!recipes.empty()) ReduceCall{{chunk, {{kMask, mask}}}, reduced}.run(recipes, outputs);
      cells = cpu::accumulate(state_ ? state_->cells : *cells,
                              {plan, pairs.operands, false, {&reading, 1}, {}});
    };
    const auto read_groups = [&](std::span<const Recipe> recipes, std::span<const Tensor> outputs) {
      if (state_) cells.emplace(state_->cells);
      const Tensor labels = label_vector(*given.labels, *options_.size);
      cpu::scatter_groups({plan_groups(pairs, labels, *options_.size), reading, stream.layout,
                           recipes, outputs, &*cells});
    };
    const std::vector<Pick> picks = find_picks(stream.picks, pairs, form.shape, given,
                                               options_.size ? PickPass(read_groups) : read_slices);
    if (state_) require_same_extents(state_->inner_extents, inner_extents);
    State next{form, seen, std::move(*cells),
               state_ ? merge_picks(stream.picks, state_->picks, picks) : picks, inner_extents};
    return std::make_shared<const State>(std::move(next));
  });
  return *this;
}

Accumulator& Accumulator::merge(const Accumulator& other) {
  state_ = guarded("Accumulator.merge", [&] {
    const State* theirs = other.state_.get();
    require_same(*this, other, state_ ? state_.get() : theirs);
    if (!state_ || theirs == nullptr) return state_ ? state_ : other.state_;
    require_same(state_->form, theirs->form);
    require_same_extents(state_->inner_extents, theirs->inner_extents);
    const StreamPlan stream = plan_stream(statistics_, options_, state_->form);
    State next{state_->form, seen_together(state_->seen, theirs->seen), state_->cells,
               merge_picks(stream.picks, state_->picks, theirs->picks), state_->inner_extents};
    next.cells.merge(theirs->cells, next.cells.size());
    return std::make_shared<const State>(std::move(next));
  });
  return *this;
}

std::vector<std::pair<std::string, Tensor>> Accumulator::result() const {
  return guarded("Accumulator.result", [&] {
    if (!state_) {
      fail(ErrorKind::kValue, "there has been no chunk, so the results have no shape or dtype");
    }
    std::vector<std::pair<std::string, Tensor>> results;
    for (const auto& [recipe, pick] : plan_stream(statistics_, options_, state_->form).results) {
      Tensor result;
      if (recipe.statistic.merge == Merge::kCells) {
        result = Tensor::empty(state_->form.shape, recipe.result);
        cpu::store_results(state_->cells, recipe, result);
      } else {
        result = result_of(state_->picks[pick], state_->cells, recipe, options_.initial);
      }
      results.emplace_back(statistics_[results.size()], std::move(result));
    }
    return results;
  });
}

Tensor Accumulator::counts() const {
  return guarded("Accumulator.counts", [&] {
    if (!state_ || state_->cells.layout().counts == 0) fail(ErrorKind::kValue, "none are kept");
    Tensor counts = Tensor::empty(state_->form.shape, DType::kInt64);
    const Recipe counting = make_recipe(find_statistic("count"), state_->form.input, DType::kInt64,
                                        {.skip = options_.skip});
    cpu::store_results(state_->cells, counting, counts);
    return counts;
  });
}

std::int64_t Accumulator::nbytes() const {
  if (!state_) return 0;
  std::int64_t per_cell = 0;
  for (const auto& [value, position] : state_->picks) {
    per_cell += itemsize(value.dtype()) + (position.defined() ? itemsize(position.dtype()) : 0);
  }
  return state_->cells.nbytes() + per_cell * state_->cells.size();
}

}  // namespace ndfold
