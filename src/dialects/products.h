#pragma once

// The compounds of matrix products. Each lines up operands for "matmul" or "tensordot".

#include "ndfold/op.h"

namespace ndfold::dialects {

// Of operands with just these numbers of axes, which do not broadcast.
Outputs product_of_ranks(int left, int right, Inputs inputs, const Attributes& attributes);

// alpha a b + beta c, of {a, b, c, alpha, beta}. A beta of zero leaves out c, and any NaN in it.
Outputs scaled_product(Inputs inputs, const Attributes& attributes);
Outputs scaled_product_of_matrices(Inputs inputs, const Attributes& attributes);

// Over the last axis of each.
Outputs inner_product(Inputs inputs, const Attributes& attributes);

// Over all elements, with those of the first operand conjugated.
Outputs flat_product(Inputs inputs, const Attributes& attributes);

// `tensordot`, where a summed axis of length one stretches to fit its partner.
Outputs stretching_contraction(Inputs inputs, const Attributes& attributes);

}  // namespace ndfold::dialects
