#pragma once

/// Gradients and graph mode. Both call a function once on recorded tensors, which have a shape and
/// a dtype but no elements, and then work from the ops that it called. They nest in any order, and
/// any number of threads may use them at once. docs/transforms.md has the details.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "ndfold/op.h"

namespace ndfold {

using Tensors = std::vector<Tensor>;
using TensorFunction = std::function<Tensors(const Tensors&)>;

struct Graph;

/// For the ops whose own attributes do not say.
struct GradientRules {
  Ties ties = Ties::kShared;
  AtZero at_zero = AtZero::kZero;
};

struct ValuesAndGradients {
  Tensors values;
  Tensors gradients;  ///< One per argument, of its shape and dtype.
};

/// A function at one point, from which any of its derivatives can be had. The arguments must be
/// floating or complex, and are shared. The tensors that the function captured are copied.
class Linearization {
 public:
  Linearization(const TensorFunction& function, Tensors arguments, GradientRules rules = {});

  Tensors values() const;

  /// The gradients of a loss by the arguments, given those by the results: the vector-Jacobian
  /// product. An undefined cotangent is zero. What it needs of the values it computes again.
  Tensors pull_back(const Tensors& cotangents) const;

  /// The values, and the gradients of the first, which must be a real scalar.
  ValuesAndGradients value_and_grad() const;

 private:
  std::shared_ptr<const Graph> graph_;
  Tensors arguments_;
  GradientRules rules_;
};

inline Linearization vjp(const TensorFunction& function, const Tensors& arguments,
                         GradientRules rules = {}) {
  return {function, arguments, rules};
}

/// The function that gives the gradients of `function`'s first result.
TensorFunction grad(TensorFunction function, GradientRules rules = {});
std::function<ValuesAndGradients(const Tensors&)> value_and_grad(TensorFunction function,
                                                                 GradientRules rules = {});

/// A function recorded for one signature, and fused. Its results have the bits of an eager call's.
/// The tensors that the function captured are copied.
class Program {
 public:
  Program(const TensorFunction& function, const std::vector<TensorSpec>& signature);

  Tensors operator()(const Tensors& arguments) const;

  /// False if it captured a tensor of an enclosing recording, and so will not outlast that.
  bool is_reusable() const;

  /// The graph, as the groups of ops that run in one pass each.
  std::string text() const;

 private:
  struct Steps;
  std::shared_ptr<const Steps> steps_;
};

/// A function that keeps a Program for each of the signatures that it met last.
class Compiled {
 public:
  static constexpr std::size_t kCapacity = 64;

  explicit Compiled(TensorFunction function);

  Tensors operator()(const Tensors& arguments) const { return program(arguments)(arguments); }
  Program program(const Tensors& arguments) const;

 private:
  struct Cache;
  std::shared_ptr<Cache> cache_;
};

inline Compiled compile(TensorFunction function) { return Compiled(std::move(function)); }

}  // namespace ndfold
