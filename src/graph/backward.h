#pragma once

#include "graph/graph.h"

namespace ndfold {

// The gradients by the graph's arguments, given all its `values` and the cotangents of its first
// results. It only calls ops, so it can be recorded.
Tensors run_backward(const Graph& graph, const Tensors& values, Inputs cotangents,
                     GradientRules rules);

// The number 1 in `dtype`, recorded wherever `model` is. Were it a constant, the steps that
// broadcast it would run at once and be stored.
Tensor seed_beside(const Tensor& model, DType dtype);

}  // namespace ndfold
