#include "errors.h"

#include <exception>
#include <new>

#include "ndfold/error.h"
#include "shutdown.h"

namespace ndfold::python {
namespace {

nb::object exception_class(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kValue:
      return nb::borrow(PyExc_ValueError);
    case ErrorKind::kType:
      return nb::borrow(PyExc_TypeError);
    case ErrorKind::kAxis:
      return nb::module_::import_("numpy.exceptions").attr("AxisError");
    case ErrorKind::kIndex:
      return nb::borrow(PyExc_IndexError);
    case ErrorKind::kZeroDivision:
      return nb::borrow(PyExc_ZeroDivisionError);
    case ErrorKind::kOverflow:
      return nb::borrow(PyExc_OverflowError);
    case ErrorKind::kMemory:
      return nb::borrow(PyExc_MemoryError);
    case ErrorKind::kNotImplemented:
      return nb::borrow(PyExc_NotImplementedError);
    case ErrorKind::kInvalidArgument:
    case ErrorKind::kRuntime:
    case ErrorKind::kDevice:
      break;
  }
  return nb::borrow(PyExc_RuntimeError);
}

void restore(const Error& error) {
  try {
    if (error.kind() == ErrorKind::kInvalidArgument) {
      // TensorFlow's exception takes more than a message.
      const nb::object exception = nb::module_::import_("ndfold._dialects.tensorflow_errors")
                                       .attr("invalid_argument")(error.what());
      PyErr_SetObject(exception.type().ptr(), exception.ptr());
      return;
    }
    PyErr_SetString(exception_class(error.kind()).ptr(), error.what());
  } catch (nb::python_error& failed_import) {
    failed_import.restore();
  }
}

}  // namespace

void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    sleep_if_thread_is_ending(thrown);
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      restore(error);
    }
  });
}

void restore_current_exception() noexcept {
  sleep_if_thread_is_ending();
  try {
    throw;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const Error& error) {
    restore(error);
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

std::string quoted(nb::handle value) {
  // The whole repr of lists that share their items may take for ever.
  if (PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()) || PyDict_Check(value.ptr())) {
    const nb::object text = nb::module_::import_("reprlib").attr("repr")(value);
    return nb::str(checked(PyUnicode_FromFormat("%.80U", text.ptr()))).c_str();
  }
  return nb::str(checked(PyUnicode_FromFormat("%.80R", value.ptr()))).c_str();
}

}  // namespace ndfold::python
