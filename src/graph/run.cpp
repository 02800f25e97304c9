#include <algorithm>

#include "core/fail.h"
#include "core/float_environment.h"
#include "core/storage.h"
#include "graph/fusion.h"
#include "ndfold/elementwise.h"
#include "ndfold/views.h"
#include "ops/core/copy.h"
#include "ops/reductions/reduce_call.h"

namespace ndfold {
namespace {

bool is_recorded(const Tensor& tensor) { return tensor.node() != nullptr; }

// Storage for a map's result: that of an input which ends here and has no other user, or else new.
Tensor room_for(const TensorSpec& spec, const Group& group, const Tensors& values) {
  for (const int number : group.last_reads) {
    const Tensor& input = values[number];
    const bool is_spare = input.owner().use_count() == 1 && input.writable() &&
                          is_row_major(input) && !input.byte_swapped();
    if (is_spare && input.spec() == spec) return input;
  }
  return Tensor::empty(spec.shape, spec.dtype);
}

void run_map(const Graph& graph, const Group& group, Tensors& values) {
  const Tensor out = room_for(graph.values[group.outputs[0]].spec, group, values);
  store_expression(group.expression, group.result, pick(values, group.inputs), out);
  values[group.outputs[0]] = out;
}

void run_reduction(const Graph& graph, const Group& group, Tensors& values) {
  for (const int output : group.outputs) {
    const TensorSpec& spec = graph.values[output].spec;
    values[output] = Tensor::empty(spec.shape, spec.dtype);
  }
  const Tensors inputs = pick(values, group.inputs);
  // The input with the most bytes of its own decides the order of reading.
  const Tensor& leader = *std::ranges::max_element(inputs, {}, [](const Tensor& input) {
    const ByteRange range = byte_range(input);
    return range.end - range.begin;
  });
  const Fusion fusion{group.expression, group.result, inputs};
  const Tensor* mask = group.mask != Graph::kNone ? &values[group.mask] : nullptr;
  ReduceCall{
      {broadcast_to(leader, group.shape), {{kMask, mask}}}, group.reduced, group.mask_inverted}
      .run(group.recipes, pick(values, group.outputs), group.chain.empty() ? nullptr : &fusion);
}

[[gnu::noinline]] void run_group(const Graph& graph, const Group& group, Tensors& values) {
  if (group.kind == Group::Kind::kCall) return replay(graph.calls[group.calls[0]], values);
  const Graph::Call& last = graph.calls[group.calls.empty() ? group.chain.back() : group.calls[0]];
  on_behalf_of(last.op->name(), [&] {
    (group.kind == Group::Kind::kMap ? run_map : run_reduction)(graph, group, values);
  });
}

void check_signature(const Graph& graph, const Tensors& arguments) {
  const std::vector<TensorSpec> given = signature_of(arguments);
  if (std::cmp_not_equal(given.size(), graph.arguments)) {
    fail(ErrorKind::kType, "the program takes ", graph.arguments, " argument(s), got ",
         std::uint64_t{given.size()});
  }
  for (int i = 0; i < graph.arguments; ++i) {
    const TensorSpec& wanted = graph.values[i].spec;
    if (given[i] != wanted) {
      fail(ErrorKind::kValue, "argument ", i, " must be ", wanted.dtype, " of shape ", wanted.shape,
           " on ", wanted.device, ", got ", given[i].dtype, " of shape ", given[i].shape, " on ",
           given[i].device);
    }
  }
}

}  // namespace

bool FusedGraph::has_recorded_constant() const {
  return std::ranges::any_of(graph_.values, is_recorded, &Graph::Value::constant);
}

Tensors FusedGraph::run(const Tensors& arguments) const {
  check_signature(graph_, arguments);
  for (const Tensor& argument : arguments) {
    if (is_recorded(argument) && !is_being_recorded(argument)) refuse_escaped_tensor();
  }
  Tensors values;
  if (std::ranges::any_of(arguments, is_recorded) || has_recorded_constant()) {
    values = replay(graph_, arguments);
  } else {
    const DefaultFloatEnvironment environment;
    values = starting_values(graph_, arguments);
    for (const Group& group : groups_) {
      run_group(graph_, group, values);
      for (const int number : group.last_reads) values[number] = {};
    }
  }

  // The caller may write to results, and the next call needs the constants as they are.
  Tensors results;
  for (const int number : graph_.results) {
    const Tensor& constant = graph_.values[number].constant;
    results.push_back(constant.defined() && !is_recorded(constant) ? copy(constant)
                                                                   : values[number]);
  }
  return results;
}

}  // namespace ndfold
