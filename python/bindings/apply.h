#pragma once

#include <nanobind/nanobind.h>

#include "ndfold/op.h"

namespace ndfold::python {

namespace nb = nanobind;

/// What `find_op` gives Python.
struct OpHandle {
  const Op* op;
};

/// `apply(op, array, axis=axis)` for an exact ndarray, with no arguments to sort.
nb::object apply_to_ndarray(const Op& op, nb::handle array, nb::handle axis);

}  // namespace ndfold::python
