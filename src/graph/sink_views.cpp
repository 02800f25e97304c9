#include <algorithm>
#include <utility>

#include "graph/fusion.h"
#include "ndfold/views.h"
#include "ops/core/elementwise_op.h"
#include "ops/core/op_forms.h"

namespace ndfold {
namespace {

// How many ops deep a view sinks, and how many views in a row do.
constexpr int kDeepest = 32;
constexpr int kMostRounds = 4;

Shape without_ones(const Shape& shape) {
  Shape rest;
  for (const std::int64_t extent : shape) {
    if (extent != 1) rest.push_back(extent);
  }
  return rest;
}

class ViewSinker {
 public:
  explicit ViewSinker(const Graph& graph)
      : graph_(graph), readers_(graph.values.size()), exposures_(count_exposures(graph)) {
    for (const int result : graph.results) ++readers_[result];
    std::vector<const Graph::Call*> last_reader(graph.values.size());
    for (const Graph::Call& call : graph.calls) {
      for (const int input : call.inputs) {
        if (std::exchange(last_reader[input], &call) != &call) ++readers_[input];
      }
    }
  }

  bool can_sink(const Graph::Call& call) const {
    const std::string_view name = call.op->name();
    const bool is_view = name == "permute_dims" || name == "index" || name == "diagonal" ||
                         (name == "reshape" && without_ones(shape_of(call.inputs[0])) ==
                                                   without_ones(shape_of(call.outputs[0])));
    // Sinking changes the strides, which decide whether two results share their storage.
    return is_view && is_private_step(call.inputs[0]) && exposures_[call.inputs[0]] < 2;
  }

  Tensors replay_sunk(const Tensors& arguments) const {
    Tensors values = starting_values(graph_, arguments);
    for (const Graph::Call& call : graph_.calls) {
      if (can_sink(call)) {
        values[call.outputs[0]] = viewed(call, call.inputs[0], values, 0);
      } else {
        replay(call, values);
      }
    }
    return pick(values, graph_.results);
  }

 private:
  const Shape& shape_of(int value) const { return graph_.values[value].spec.shape; }

  // An elementwise result with one reader, which may thus have it in another form.
  bool is_private_step(int value) const {
    const int call = graph_.values[value].call;
    return call != Graph::kNone && readers_[value] == 1 &&
           dynamic_cast<const ElementwiseOp*>(graph_.calls[call].op) != nullptr;
  }

  Tensor viewed(const Graph::Call& view, int value, const Tensors& values, int depth) const {
    const Shape& shape = shape_of(view.inputs[0]);
    if (values[value].weak_kind()) return values[value];
    if (!is_private_step(value) || shape_of(value) != shape || depth == kDeepest) {
      return call(*view.op,
                  {shape_of(value) == shape ? values[value] : broadcast_to(values[value], shape)},
                  view.attributes);
    }
    const Graph::Call& step = graph_.calls[graph_.values[value].call];
    Tensors operands;
    for (auto input = step.inputs.begin(); input != step.inputs.end(); ++input) {
      const auto first = std::find(step.inputs.begin(), input, *input);
      operands.push_back(first != input ? operands[first - step.inputs.begin()]
                                        : viewed(view, *input, values, depth + 1));
    }
    return apply(*step.op, operands, step.attributes)[0];
  }

  const Graph& graph_;
  std::vector<int> readers_;
  std::vector<int> exposures_;
};

// Drops the calls that no result depends on, which would count as readers.
void drop_dead_calls(Graph& graph) {
  std::vector<bool> is_live(graph.values.size());
  for (const int result : graph.results) is_live[result] = true;
  std::vector<Graph::Call> live;
  for (auto call = graph.calls.rbegin(); call != graph.calls.rend(); ++call) {
    if (std::ranges::none_of(call->outputs, [&](int output) { return is_live[output]; })) continue;
    for (const int input : call->inputs) is_live[input] = true;
    live.push_back(std::move(*call));
  }
  std::ranges::reverse(live);
  graph.calls = std::move(live);
  for (std::size_t number = 0; number < graph.calls.size(); ++number) {
    for (const int output : graph.calls[number].outputs)
      graph.values[output].call = static_cast<int>(number);
  }
}

}  // namespace

Graph sink_views(Graph graph) {
  for (int round = 0;; ++round) {
    drop_dead_calls(graph);
    const ViewSinker sinker(graph);
    const auto can_sink = [&](const Graph::Call& call) { return sinker.can_sink(call); };
    if (round == kMostRounds || std::ranges::none_of(graph.calls, can_sink)) return graph;
    std::vector<TensorSpec> signature;
    signature.reserve(graph.arguments);
    for (int i = 0; i < graph.arguments; ++i) signature.push_back(graph.values[i].spec);
    graph = record([&](const Tensors& arguments) { return sinker.replay_sunk(arguments); },
                   signature, Capture::kShare);
  }
}

}  // namespace ndfold
