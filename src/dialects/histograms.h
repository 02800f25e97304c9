#pragma once

// Histograms in the forms that some frameworks give them. Each takes the inputs of `histogram`.

#include "ndfold/op.h"

namespace ndfold::dialects {

// Only the counts, or densities in float32.
Outputs histogram_counts(Inputs inputs, const Attributes& attributes);

// Only the edges.
Outputs histogram_edges(Inputs inputs, const Attributes& attributes);

// Counts and edges, both in float32.
Outputs narrow_histogram(Inputs inputs, const Attributes& attributes);

// Of {x, both ends of the range}. Values beyond it count in the outer bins. `dtype` is the counts'.
Outputs clamped_histogram(Inputs inputs, const Attributes& attributes);

}  // namespace ndfold::dialects
