#pragma once

#include "cpu/groups/groups.h"
#include "ndfold/tensor.h"

namespace ndfold::cpu {

// The `edges` are at least two, row-major and in order. They are float64, or int64 or uint64 if the
// values are too. Values outside them are in no bin. Nor are 64-bit integers outside [least, most],
// which may round onto an edge.
struct BinEdges {
  Tensor edges;
  Scalar least;
  Scalar most;
};

// Fills the int64 `counts` with the number of x's elements in each bin.
void count_in_bins(const Tensor& x, const BinEdges& edges, const Tensor& counts);

// Gives each value of this dtype its bin as a label. It refers to the edges' elements.
Labeller label_by_bins(DType values, const BinEdges& edges);

}  // namespace ndfold::cpu
