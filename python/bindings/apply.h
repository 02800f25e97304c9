#pragma once

#include <nanobind/nanobind.h>

#include "ndfold/op.h"

namespace ndfold::python {

namespace nb = nanobind;

/// What `find_op` gives Python.
struct OpHandle {
  const Op* op;
  /// Whether a 0-d result for NumPy is a scalar, as those of its reductions and ufuncs are.
  bool gives_scalars;
  bool of_dialect = false;
};

/// `apply(op, array, axis=axis)` for a reduction of an exact ndarray, with no arguments to sort.
nb::object apply_to_ndarray(const Op& op, nb::handle array, nb::handle axis);

}  // namespace ndfold::python
