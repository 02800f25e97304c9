#pragma once

#include <string>

#include "module.h"

namespace ndfold::python {

/// Makes nanobind's functions raise the Python exception that each ErrorKind names.
void translate_errors();

/// Turns the C++ exception in flight into the pending Python one, for functions outside nanobind.
void restore_current_exception() noexcept;

/// Takes over the new reference that a C API call returned, or throws that call's error.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// An argument's repr, cut to a length that suits a message.
std::string quoted(nb::handle value);

}  // namespace ndfold::python
