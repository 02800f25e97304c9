// Decides which calls run together, from the results backwards: an elementwise value is stored only
// if the groups that want it cannot compute it themselves.

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "graph/fusion.h"
#include "ops/core/dimensions.h"
#include "ops/core/elementwise_op.h"
#include "ops/reductions/reduction_op.h"

namespace ndfold {
namespace {

// Each step has a buffer, and all of them should stay in cache.
constexpr std::size_t kLongestChain = 48;
// So many cheap steps are computed twice sooner than their result is stored.
constexpr int kMostRepeatedSteps = 4;

class Grouper {
 public:
  explicit Grouper(const Graph& graph) : graph_(graph), demands_(graph.values.size()) {
    const auto node = std::make_shared<Node>();
    for (const Graph::Value& value : graph.values) {
      stand_ins_.push_back(value.constant.weak_kind() ? value.constant
                                                      : Tensor::recorded(value.spec, node));
    }
    for (const int result : graph.results) demands_[result].is_stored = true;
  }

  std::vector<Group> run() {
    for (int call = static_cast<int>(graph_.calls.size()); call-- > 0;) place(call);
    for (Group& group : groups_) {
      std::ranges::reverse(group.chain);
      if (group.kind != Group::Kind::kCall) express(group);
    }
    // Sibling reductions run where the first of them stood.
    std::ranges::sort(groups_, {}, [](const Group& group) {
      return group.calls.empty() ? group.chain.back() : group.calls.back();
    });
    mark_last_reads();
    return std::move(groups_);
  }

 private:
  struct Demand {
    bool is_stored = false;
    std::set<std::size_t> groups;  // Those that could compute it.
    int repeated_steps = 0;        // That follow it, in several groups.
  };

  void place(int number) {
    const Graph::Call& call = graph_.calls[number];
    const auto is_wanted = [&](int value) {
      return demands_[value].is_stored || !demands_[value].groups.empty();
    };
    if (std::ranges::none_of(call.outputs, is_wanted)) return;
    if (graph_.values[call.outputs[0]].spec.device.is_cpu()) {
      if (dynamic_cast<const ElementwiseOp*>(call.op) != nullptr) return place_elementwise(number);
      if (place_reduction(number)) return;
    }
    groups_.push_back({.kind = Group::Kind::kCall,
                       .calls = {number},
                       .inputs = call.inputs,
                       .outputs = call.outputs});
    for (const int input : call.inputs) demands_[input].is_stored = true;
  }

  void offer(int value, std::size_t group) { demands_[value].groups.insert(group); }

  bool can_inline(const Graph::Call& call) const {
    const Demand& demand = demands_[call.outputs[0]];
    const std::int64_t size = size_of(graph_.values[call.outputs[0]].spec.shape);
    // A group that broadcasts the value would compute each element many times.
    const auto has_room = [&](std::size_t group) {
      return size_of(groups_[group].shape) == size && groups_[group].chain.size() < kLongestChain;
    };
    if (demand.is_stored || !std::ranges::all_of(demand.groups, has_room)) return false;
    if (demand.groups.size() == 1) return true;
    Expression alone;
    static_cast<const ElementwiseOp*>(call.op)->express(alone, pick(stand_ins_, call.inputs),
                                                        call.attributes);
    return demand.repeated_steps < kMostRepeatedSteps &&
           std::ranges::none_of(alone.steps(), is_costly, &Expression::Step::function);
  }

  void place_elementwise(int number) {
    const Graph::Call& call = graph_.calls[number];
    Demand& demand = demands_[call.outputs[0]];
    if (!can_inline(call)) {
      demand.groups = {groups_.size()};
      groups_.push_back({.kind = Group::Kind::kMap,
                         .shape = graph_.values[call.outputs[0]].spec.shape,
                         .outputs = call.outputs});
    }
    const int repeated_steps = demand.groups.size() > 1 ? demand.repeated_steps + 1 : 0;
    for (const std::size_t group : demand.groups) {
      groups_[group].chain.push_back(number);
      for (const int input : call.inputs) {
        offer(input, group);
        demands_[input].repeated_steps = std::max(demands_[input].repeated_steps, repeated_steps);
      }
    }
  }

  bool place_reduction(int number) {
    const Graph::Call& call = graph_.calls[number];
    const auto* op = dynamic_cast<const ReductionOp*>(call.op);
    if (op == nullptr) return false;
    const auto shared = op->as_shared_pass(pick(stand_ins_, call.inputs), call.attributes);
    if (!shared) return false;

    const int input = call.inputs[0];
    const int mask = call.inputs.size() > 1 ? call.inputs[1] : Graph::kNone;
    const auto [sibling, is_first] = passes_.try_emplace(
        {input, shared->reduced, mask, call.attributes.where_inverted}, groups_.size());
    if (is_first) {
      groups_.push_back({.kind = Group::Kind::kReduction,
                         .shape = graph_.values[input].spec.shape,
                         .reduced = shared->reduced,
                         .mask = mask,
                         .mask_inverted = call.attributes.where_inverted});
      offer(input, sibling->second);
      if (mask != Graph::kNone) demands_[mask].is_stored = true;
    }
    Group& group = groups_[sibling->second];
    group.calls.push_back(number);
    group.outputs.insert(group.outputs.end(), call.outputs.begin(), call.outputs.end());
    group.recipes.insert(group.recipes.end(), shared->recipes.begin(), shared->recipes.end());
    return true;
  }

  // Finds the group's inputs, and turns its chain into an expression of them.
  void express(Group& group) const {
    std::map<int, Expression::Value> steps;
    const auto step_of = [&](int value) {
      if (const auto known = steps.find(value); known != steps.end()) return known->second;
      group.inputs.push_back(value);
      return steps[value] = group.expression.input(static_cast<int>(group.inputs.size()) - 1,
                                                   stand_ins_[value].dtype());
    };
    for (const int number : group.chain) {
      const Graph::Call& call = graph_.calls[number];
      std::vector<Expression::Value> operands;
      for (const int input : call.inputs)
        operands.push_back(stand_ins_[input].weak_kind() ? Expression::kNone : step_of(input));
      const auto result = static_cast<const ElementwiseOp*>(call.op)->append_to(
          group.expression, pick(stand_ins_, call.inputs), operands, call.attributes);
      steps[call.outputs[0]] = result;
    }
    group.result =
        step_of(group.calls.empty() ? group.outputs[0] : graph_.calls[group.calls[0]].inputs[0]);
  }

  void mark_last_reads() {
    std::vector<bool> is_needed(graph_.values.size());
    for (const int result : graph_.results) is_needed[result] = true;
    for (auto group = groups_.rbegin(); group != groups_.rend(); ++group) {
      const auto read = [&](int value) {
        if (value != Graph::kNone && !is_needed[value]) group->last_reads.push_back(value);
        if (value != Graph::kNone) is_needed[value] = true;
      };
      std::ranges::for_each(group->inputs, read);
      read(group->mask);
    }
  }

  const Graph& graph_;
  Tensors stand_ins_;  // For each value, what an op needs to check it.
  std::vector<Demand> demands_;
  std::vector<Group> groups_;
  std::map<std::tuple<int, AxisSet, int, bool>, std::size_t> passes_;
};

}  // namespace

std::vector<Group> form_groups(const Graph& graph) { return Grouper(graph).run(); }

}  // namespace ndfold
