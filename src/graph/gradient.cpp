// Gradients. The backward pass is itself recorded and fused, so it takes few temporaries, and an
// enclosing recording can differentiate it again.

#include <utility>

#include "core/fail.h"
#include "graph/backward.h"
#include "graph/fusion.h"

namespace ndfold {
namespace {

Tensors run_fused(const TensorFunction& function, const Tensors& arguments) {
  return FusedGraph(record(function, signature_of(arguments), Capture::kShare)).run(arguments);
}

}  // namespace

Linearization::Linearization(const TensorFunction& function, Tensors arguments, GradientRules rules)
    : arguments_(std::move(arguments)), rules_(rules) {
  const std::vector<TensorSpec> signature = signature_of(arguments_);
  for (const TensorSpec& spec : signature) {
    if (!is_inexact(spec.dtype)) {
      fail(ErrorKind::kType, "there is no gradient by an argument of ", spec.dtype,
           "; cast it to a floating dtype, or leave it out of those to differentiate by");
    }
  }
  graph_ = std::make_shared<Graph>(record(function, signature, Capture::kCopy));
}

Tensors Linearization::values() const { return FusedGraph(*graph_).run(arguments_); }

Tensors Linearization::pull_back(const Tensors& cotangents) const {
  if (cotangents.size() != graph_->results.size()) {
    fail(ErrorKind::kValue, "the function has ", std::uint64_t{graph_->results.size()},
         " result(s), but there are ", std::uint64_t{cotangents.size()}, " cotangent(s)");
  }
  Tensors arguments = arguments_;
  for (std::size_t i = 0; i < cotangents.size(); ++i) {
    if (!cotangents[i].defined()) continue;
    const Shape& shape = graph_->values[graph_->results[i]].spec.shape;
    if (cotangents[i].shape() != shape) {
      fail(ErrorKind::kValue, "a cotangent has shape ", cotangents[i].shape(),
           ", but its result has shape ", shape);
    }
    arguments.push_back(cotangents[i]);
  }
  return run_fused(
      [&](const Tensors& recorded) {
        auto next = recorded.begin() + graph_->arguments;
        Tensors seeds;
        for (const Tensor& cotangent : cotangents)
          seeds.push_back(cotangent.defined() ? *next++ : Tensor());
        return run_backward(*graph_, replay(*graph_, Inputs(recorded).first(graph_->arguments)),
                            seeds, rules_);
      },
      arguments);
}

ValuesAndGradients Linearization::value_and_grad() const {
  if (graph_->results.empty())
    fail(ErrorKind::kType, "the function gave no result to differentiate");
  const TensorSpec& loss = graph_->values[graph_->results[0]].spec;
  if (!loss.shape.empty() || !is_floating(loss.dtype)) {
    fail(ErrorKind::kType, "a gradient needs a real floating scalar, but the function gave shape ",
         loss.shape, " of ", loss.dtype, "; reduce it, as with sum, or use vjp");
  }
  Tensors both = run_fused(
      [&](const Tensors& recorded) {
        const Tensors values = replay(*graph_, recorded);
        const Tensor one = seed_beside(values[0], loss.dtype);
        Tensors results = run_backward(*graph_, values, {&one, 1}, rules_);
        for (const int result : graph_->results) results.push_back(values[result]);
        return results;
      },
      arguments_);
  const auto values = both.begin() + graph_->arguments;
  return {{values, both.end()}, {both.begin(), values}};
}

std::function<ValuesAndGradients(const Tensors&)> value_and_grad(TensorFunction function,
                                                                 GradientRules rules) {
  return [function = std::move(function), rules](const Tensors& arguments) {
    return Linearization(function, arguments, rules).value_and_grad();
  };
}

TensorFunction grad(TensorFunction function, GradientRules rules) {
  return [both = value_and_grad(std::move(function), rules)](const Tensors& arguments) {
    return both(arguments).gradients;
  };
}

}  // namespace ndfold
