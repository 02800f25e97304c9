#pragma once

#include "module.h"
#include "ndfold/tensor.h"

namespace ndfold::python {

/// Whether `value` is exactly a Python bool, int, float or complex. Subclasses, such as NumPy's
/// float64, have a dtype of their own.
bool is_number(nb::handle value);

Tensor weak_tensor(nb::handle number);

/// For an op that reads its operands as arrays and casts them to `dtype`. An integer past 64 bits
/// becomes a float64 that rounds to that dtype as the integer does.
void prepare_for_cast(Tensor& operand, DType dtype);

/// A real number of any precision, given the float64 nearest to it. Any cast of it rounds once.
Scalar with_side(nb::handle number, double nearest);

/// A number of Python or NumPy, cast once. A Python integer must fit, and a complex number must
/// stay complex or become a bool.
Scalar number_as(nb::handle number, DType dtype);

}  // namespace ndfold::python
