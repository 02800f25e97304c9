#include "number.h"

#include <cstdint>

#include "errors.h"
#include "ndfold/error.h"

namespace ndfold::python {
namespace {

Scalar integer_value(nb::handle integer) {
  int overflow = 0;
  const std::int64_t narrow = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow == 0) return narrow;
  const std::uint64_t wide = PyLong_AsUnsignedLongLong(integer.ptr());
  if (PyErr_Occurred() == nullptr) return wide;
  PyErr_Clear();
  const double rounded = PyLong_AsDouble(integer.ptr());
  if (PyErr_Occurred() == nullptr) return rounded;
  PyErr_Clear();
  throw Error(ErrorKind::kOverflow, "a Python integer is too large for any dtype");
}

}  // namespace

bool is_number(nb::handle value) {
  PyObject* object = value.ptr();
  return PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyBool_Check(object) ||
         PyComplex_CheckExact(object);
}

Tensor weak_tensor(nb::handle number) {
  PyObject* object = number.ptr();
  if (PyFloat_Check(object)) return Tensor::weak(PyFloat_AS_DOUBLE(object));
  if (PyBool_Check(object)) return Tensor::weak(object == Py_True);
  if (PyLong_Check(object)) return Tensor::weak(integer_value(number), DTypeKind::kSigned);
  return Tensor::weak(
      Complex<double>{PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object)});
}

}  // namespace ndfold::python
