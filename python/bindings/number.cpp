#include "number.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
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
  if (PyErr_Occurred() == nullptr) return rounded;
  PyErr_Clear();
  throw Error(ErrorKind::kOverflow, "a Python integer is too large for any dtype");
}

/// Rounding to odd first leaves a narrower format the result of a single rounding.
double rounded_to_odd(nb::handle integer, double nearest) {
  const nb::float_ rounded(nearest);
  if (std::bit_cast<std::uint64_t>(nearest) % 2 == 1 || integer.equal(rounded)) return nearest;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return std::nextafter(nearest, integer > rounded ? kInfinity : -kInfinity);
}

Scalar integer_as(nb::handle integer, DType dtype) {
  const Scalar value = integer_value(integer);
  const bool is_huge = is_floating(value.dtype());
  if (is_huge && is_inexact(dtype) && real_dtype(dtype) != DType::kFloat64) {
    return Scalar(rounded_to_odd(integer, value.as<double>())).cast(dtype);
  }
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
