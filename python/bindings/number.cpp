#include "number.h"

#include <cmath>
#include <cstdint>
#include <string>

#include "errors.h"
#include "ndarray.h"
#include "ndfold/elementwise.h"
#include "ndfold/error.h"
#include "numpy_api.h"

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
  if (PyErr_Occurred() == nullptr) return with_side(integer, rounded);
  PyErr_Clear();
  throw Error(ErrorKind::kOverflow, "a Python integer is too large for any dtype");
}

Scalar integer_as(nb::handle integer, DType dtype) {
  const Scalar value = integer_value(integer);
  const bool is_huge = is_floating(value.dtype());
  const Scalar result = value.cast(dtype);
  if (dtype == DType::kBool || is_inexact(dtype)) return result;
  // A cast that wraps changes the low 64 bits, or else the sign.
  if (is_huge || result.as<std::int64_t>() != value.as<std::int64_t>() ||
      (result.as<double>() < 0) != (value.as<double>() < 0)) {
    throw Error(ErrorKind::kOverflow, "Python integer " + quoted(integer) + " out of bounds for " +
                                          std::string(name(dtype)));
  }
  return result;
}

Scalar typed_value(nb::handle number) {
  PyObject* object = number.ptr();
  if (PyFloat_Check(object)) return PyFloat_AS_DOUBLE(object);
  if (PyComplex_Check(object)) {
    return Complex<double>{PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object)};
  }
  return view_of_ndarray(checked(PyArray_FromScalar(object, nullptr))).at();
}

}  // namespace

Scalar with_side(nb::handle number, double nearest) {
  const nb::float_ rounded(nearest);
  const auto is = [&](int relation) {
    const int truth = PyObject_RichCompareBool(number.ptr(), rounded.ptr(), relation);
    if (truth < 0) PyErr_Clear();  // An object with no order is only its float.
    return truth > 0;
  };
  return Scalar::beside(nearest, is(Py_GT) ? 1 : is(Py_LT) ? -1 : 0);
}

void prepare_for_cast(Tensor& operand, DType dtype) {
  if (operand.weak_kind() != DTypeKind::kSigned || !is_inexact(dtype)) return;
  const Scalar value = operand.at();
  const auto nearest = value.as<double>();
  if (Scalar(nearest).cast(dtype) == value.cast(dtype) || value.side() == 0) return;
  operand = Tensor::weak(std::nextafter(nearest, value.side() * HUGE_VAL), DTypeKind::kSigned);
}

Scalar number_as(nb::handle number, DType dtype) {
  if (PyLong_Check(number.ptr())) return integer_as(number, dtype);
  const Scalar value = typed_value(number);
  if (is_complex(value.dtype()) && !is_complex(dtype) && dtype != DType::kBool) {
    throw Error(ErrorKind::kType, "the complex number " + quoted(number) + " cannot become " +
                                      std::string(name(dtype)));
  }
  const auto [real, imaginary] = value.as<Complex<double>>();
  if (!std::isnan(real) && !std::isnan(imaginary)) return value.cast(dtype);
  // Only the cast of a tensor keeps a NaN's sign.
  return astype(Tensor::borrow(value.data(), value.dtype(), {}, {}), dtype).at();
}

bool is_number(nb::handle value) {
  PyObject* object = value.ptr();
  return PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyBool_Check(object) ||
         PyComplex_CheckExact(object);
}

Tensor weak_tensor(nb::handle number) {
  PyObject* object = number.ptr();
  if (PyBool_Check(object)) return Tensor::weak(object == Py_True);
  if (PyLong_Check(object)) return Tensor::weak(integer_value(number), DTypeKind::kSigned);
  return Tensor::weak(typed_value(number));
}

}  // namespace ndfold::python
