#pragma once

// The one recording of a function's ops, which gradients and fusion both work from.

#include <vector>

#include "ndfold/transforms.h"

namespace ndfold {

struct Graph {
  static constexpr int kNone = -1;

  // An argument, a constant, or a result of a call.
  struct Value {
    TensorSpec spec;
    int call = kNone;
    Tensor constant = {};  // It may be a recorded tensor of an enclosing recording.
  };

  // Inputs and outputs are numbers of values.
  struct Call {
    const Op* op;
    std::vector<int> inputs;
    Attributes attributes;
    std::vector<int> outputs;
  };

  int arguments = 0;  // So many of the first values.
  std::vector<Value> values;
  std::vector<Call> calls;  // Each after those that it depends on.
  std::vector<int> results;
};

// What becomes of the tensors that a function uses without being given them. A user's function may
// write to them later, in ways that the dispatcher never sees.
enum class Capture : std::uint8_t { kShare, kCopy };

// Ops that depend on no argument run at once, and their results are constants.
Graph record(const TensorFunction& function, const std::vector<TensorSpec>& signature,
             Capture capture);

// For each value, how many of the results are that value or views of it.
std::vector<int> count_exposures(const Graph& graph);

// The same function, with each repeated call made once. The caller may write to results, so those
// that had storage of their own still have it.
Graph merge_equal_calls(Graph graph);

std::vector<TensorSpec> signature_of(const Tensors& tensors);

// One tensor per value: the arguments, the constants, and undefined ones for the rest.
Tensors starting_values(const Graph& graph, Inputs arguments);

// Makes one call through the dispatcher, and sets its outputs among `values`.
void replay(const Graph::Call& call, Tensors& values);

// Every value, from every call.
Tensors replay(const Graph& graph, Inputs arguments);

inline Tensors pick(const Tensors& values, const std::vector<int>& numbers) {
  Tensors picked;
  picked.reserve(numbers.size());
  for (const int number : numbers) picked.push_back(values[number]);
  return picked;
}

}  // namespace ndfold
