// Reverse mode: each call's derivative, from the last call to the first.

#include "graph/backward.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/fail.h"
#include "ndfold/creation.h"
#include "ndfold/elementwise.h"
#include "ndfold/joining.h"
#include "ndfold/views.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/derivatives/tools.h"

namespace ndfold {
namespace {

// Adding an element at its position costs about as much as so many in a plain pass.
constexpr double kCostOfScattering = 32;

// A tensor that depends on no elements, but is recorded wherever its input is.
class Generated final : public Op {
 public:
  using Generator = Tensor (*)(const TensorSpec&);

  constexpr Generated(std::string_view name, Generator generator)
      : Op(name, {1}, no_gradient), generator_(generator) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    return {{*attributes.shape, *attributes.dtype, inputs[0].device()}};
  }

  Outputs evaluate(Inputs inputs, const Attributes& attributes) const override {
    return {generator_(infer(inputs, attributes)[0])};
  }

 private:
  Generator generator_;
};

constexpr Generated kSeed("one", [](const TensorSpec& spec) {
  return ones(spec.shape, {spec.dtype, spec.device});
});
constexpr Generated kPositions("positions",
                               [](const TensorSpec& spec) { return positions_in(spec.shape); });

// Gives what a derivative returned the shape and dtype of its input, with one rounding.
Tensor fit(Tensor part, const TensorSpec& input) {
  if (is_complex(part.dtype()) && !is_complex(input.dtype)) part = real(part);
  const int extra = part.ndim() - static_cast<int>(input.shape.size());
  Dims repeated;
  Shape shape;
  for (int axis = 0; axis < part.ndim(); ++axis) {
    const bool is_summed =
        axis < extra || (input.shape[axis - extra] == 1 && part.shape()[axis] != 1);
    if (is_summed) repeated.push_back(axis);
    if (axis >= extra) shape.push_back(is_summed ? 1 : part.shape()[axis]);
  }
  if (!repeated.empty()) {
    part = reshape(
        call(find_op("sum"), {part}, {.axis = Axes(repeated), .round_to = real_dtype(input.dtype)}),
        shape);
  }
  if (part.dtype() != input.dtype) part = astype(part, input.dtype);
  return part.shape() == input.shape ? part : broadcast_to(part, input.shape);
}

// The values that vary with the arguments, and smoothly so.
std::vector<bool> find_varying(const Graph& graph) {
  std::vector<bool> varies(graph.values.size());
  std::fill_n(varies.begin(), graph.arguments, true);
  for (const Graph::Call& call : graph.calls) {
    if (std::ranges::none_of(call.inputs, [&](int input) { return varies[input]; })) continue;
    for (const int output : call.outputs)
      varies[output] = is_inexact(graph.values[output].spec.dtype);
  }
  return varies;
}

// The values from which many calls pick a few elements each, as a loop over rows does. A gradient
// of the value's whole size for each such call would take quadratic time.
std::vector<bool> find_sparsely_picked(const Graph& graph) {
  const auto size = [&](std::size_t number) {
    return static_cast<double>(size_of(graph.values[number].spec.shape));
  };
  std::vector<double> savings(graph.values.size());
  for (const Graph::Call& call : graph.calls) {
    if (!call.op->picks_elements()) continue;
    savings[call.inputs[0]] += size(call.inputs[0]) - kCostOfScattering * size(call.outputs[0]);
  }
  std::vector<bool> is_sparse(graph.values.size());
  for (std::size_t number = 0; number < is_sparse.size(); ++number) {
    is_sparse[number] = graph.values[number].spec.device.is_cpu() &&
                        savings[number] > kCostOfScattering * size(number);
  }
  return is_sparse;
}

Outputs through_definition(const DefinedOp& op, const Backward& call,
                           const std::vector<std::size_t>& varied, GradientRules rules) {
  Tensors arguments;
  for (const std::size_t input : varied) arguments.push_back(call.inputs[input]);
  const auto definition = [&](const Tensors& recorded) {
    Tensors inputs(call.inputs.begin(), call.inputs.end());
    for (std::size_t i = 0; i < varied.size(); ++i) inputs[varied[i]] = recorded[i];
    const Outputs results = op.define(inputs, call.attributes);
    return Tensors(results.begin(), results.end());
  };
  const Graph graph = record(definition, signature_of(arguments), Capture::kShare);
  const Tensors gradients = run_backward(graph, replay(graph, arguments), call.cotangents, rules);
  return {gradients.begin(), gradients.end()};
}

class BackwardPass {
 public:
  BackwardPass(const Graph& graph, const Tensors& values, GradientRules rules)
      : graph_(graph),
        values_(values),
        rules_(rules),
        varies_(find_varying(graph)),
        is_sparsely_picked_(find_sparsely_picked(graph)),
        gradients_(values.size()) {}

  Tensors run(Inputs cotangents) {
    for (std::size_t i = 0; i < cotangents.size(); ++i)
      accumulate(graph_.results[i], cotangents[i]);
    for (auto call = graph_.calls.rbegin(); call != graph_.calls.rend(); ++call) pull_back(*call);

    // A gradient may be a broadcast view so far. Where it is not, the copy fuses away.
    Tensors by_arguments;
    for (int i = 0; i < graph_.arguments; ++i) {
      scatter_picks(i);
      by_arguments.push_back(gradients_[i].defined() ? copy(gradients_[i])
                                                     : zeros_like(values_[i]));
    }
    return by_arguments;
  }

 private:
  void accumulate(int number, const Tensor& part) {
    if (!part.defined() || !varies_[number]) return;
    const Tensor fitted = fit(part, graph_.values[number].spec);
    gradients_[number] = gradients_[number].defined() ? gradients_[number] + fitted : fitted;
  }

  void pull_back(const Graph::Call& call) {
    for (const int output : call.outputs) scatter_picks(output);
    const Tensors arriving = pick(gradients_, call.outputs);
    if (std::ranges::none_of(arriving, &Tensor::defined)) return;
    if (call.op->picks_elements() && is_sparsely_picked_[call.inputs[0]]) {
      return picks_[call.inputs[0]].push_back(&call);
    }

    const Tensors inputs = pick(values_, call.inputs);
    const Tensors outputs = pick(values_, call.outputs);
    Attributes attributes = call.attributes;
    attributes.ties = attributes.ties.value_or(rules_.ties);
    attributes.at_zero = attributes.at_zero.value_or(rules_.at_zero);
    std::vector<std::size_t> varied;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (varies_[call.inputs[i]] && inputs[i].size() > 0) varied.push_back(i);
    }
    const Outputs parts = on_behalf_of(call.op->name(), [&] {
      const Backward backward{inputs, attributes, outputs, arriving, 0};
      const auto* defined = dynamic_cast<const DefinedOp*>(call.op);
      return defined != nullptr ? through_definition(*defined, backward, varied, rules_)
                                : call.op->differentiate_by(backward, varied);
    });
    for (std::size_t i = 0; i < varied.size(); ++i) accumulate(call.inputs[varied[i]], parts[i]);
  }

  // The same calls on the positions tell where their gradients go, and one exact sum puts them
  // there.
  void scatter_picks(int number) {
    const auto picks = picks_.extract(number);
    if (picks.empty()) return;
    const Shape& shape = graph_.values[number].spec.shape;
    const Tensor all_positions =
        call(kPositions, {values_[number]}, {.dtype = DType::kInt64, .shape = shape});
    Tensors parts;
    Tensors positions;
    for (const Graph::Call* picking : picks.mapped()) {
      Tensors inputs = pick(values_, picking->inputs);
      inputs[0] = all_positions;
      positions.push_back(apply(*picking->op, inputs, picking->attributes)[0]);
      parts.push_back(gradients_[picking->outputs[0]]);
    }
    accumulate(number,
               call(find_op("sum_at"),
                    {concatenate(parts, std::nullopt), concatenate(positions, std::nullopt)},
                    {.shape = shape}));
  }

  const Graph& graph_;
  const Tensors& values_;
  GradientRules rules_;
  std::vector<bool> varies_;
  std::vector<bool> is_sparsely_picked_;
  Tensors gradients_;
  std::map<int, std::vector<const Graph::Call*>> picks_;  // Those still to scatter, by their input.
};

}  // namespace

Tensors run_backward(const Graph& graph, const Tensors& values, Inputs cotangents,
                     GradientRules rules) {
  return BackwardPass(graph, values, rules).run(cotangents);
}

Tensor seed_beside(const Tensor& model, DType dtype) {
  return call(kSeed, {model}, {.dtype = dtype, .shape = Shape()});
}

}  // namespace ndfold
