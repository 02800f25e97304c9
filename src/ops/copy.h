#pragma once

#include "ndfold/op.h"
#include "plan/expression.h"

namespace ndfold {

// Casts `result` into each element of `out`, a CPU tensor to whose shape the inputs broadcast. They
// may overlap it.
void store_expression(Expression& expression, Expression::Value result, Inputs inputs,
                      const Tensor& out);

// Casts each element of `from` into `to`: a tensor of the same shape and device, which may overlap
// it.
void copy_elements(const Tensor& from, const Tensor& to);

}  // namespace ndfold
