#pragma once

#include "module.h"
#include "ndfold/tensor.h"

namespace ndfold::python {

/// Whether `value` is exactly a Python bool, int, float or complex. Subclasses, such as NumPy's
/// float64, have a dtype of their own.
bool is_number(nb::handle value);

Tensor weak_tensor(nb::handle number);

/// A number of Python or NumPy, cast once. A Python integer must fit, and a complex number must
/// stay complex or become a bool.
Scalar number_as(nb::handle number, DType dtype);

}  // namespace ndfold::python
