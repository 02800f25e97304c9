#include "core/fail.h"
#include "graph/fusion.h"

namespace ndfold {
namespace {

std::string type_of(const TensorSpec& spec) {
  return std::string(name(spec.dtype)) + to_string(spec.shape);
}

std::string name_of(const Graph& graph, int number) {
  const Tensor& constant = graph.values[number].constant;
  if (!constant.weak_kind()) return std::string("%").append(std::to_string(number));
  const auto value = constant.item<Complex<double>>();
  const std::string real = Phrase(value.real).text();
  return is_complex(constant.dtype()) ? "complex(" + real + ", " + Phrase(value.imag).text() + ")"
                                      : real;
}

std::string names_of(const Graph& graph, const std::vector<int>& numbers) {
  std::string text;
  for (const int number : numbers) text += (text.empty() ? "" : ", ") + name_of(graph, number);
  return text;
}

std::string line_of(const Graph& graph, int number) {
  const Graph::Call& call = graph.calls[number];
  const Axes& axes = call.attributes.axis;
  return names_of(graph, call.outputs) + " = " + std::string(call.op->name()) + "(" +
         names_of(graph, call.inputs) + (axes.is_all() ? "" : ", axis=" + to_string(axes.list())) +
         ") : " + type_of(graph.values[call.outputs[0]].spec) + "\n";
}

}  // namespace

std::string FusedGraph::text() const {
  std::string text;
  for (int number = 0; std::cmp_less(number, graph_.values.size()); ++number) {
    const Graph::Value& value = graph_.values[number];
    if (value.call != Graph::kNone || value.constant.weak_kind()) continue;
    text += name_of(graph_, number) +
            (number < graph_.arguments ? " = argument : " : " = constant : ") +
            type_of(value.spec) + "\n";
  }
  for (const Group& group : groups_) {
    const bool is_fused = group.chain.size() + group.calls.size() > 1;
    const std::string indent = is_fused ? "  " : "";
    if (is_fused) text += "fused, one pass over " + to_string(group.shape) + ":\n";
    for (const int call : group.chain) text += indent + line_of(graph_, call);
    for (auto call = group.calls.rbegin(); call != group.calls.rend(); ++call)
      text += indent + line_of(graph_, *call);
  }
  return text + "return " + names_of(graph_, graph_.results) + "\n";
}

}  // namespace ndfold
