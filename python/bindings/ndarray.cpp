#include "ndarray.h"

#include <cstddef>
#include <cstring>
#include <utility>

#include "dtype.h"
#include "errors.h"
#include "ndfold/error.h"
#include "ndfold/op.h"
#include "numpy_api.h"

namespace ndfold::python {
namespace {

PyArray_Descr* as_descr(nb::handle dtype) { return reinterpret_cast<PyArray_Descr*>(dtype.ptr()); }

/// The C API has no pointers to const. Arrays over read-only tensors are flagged instead.
void* address(const Tensor& tensor) { return const_cast<std::byte*>(tensor.data()); }

template <class Object>
nb::object scalar(PyTypeObject& type, const Tensor& tensor) {
  nb::object result = checked(type.tp_alloc(&type, 0));
  auto& value = reinterpret_cast<Object*>(result.ptr())->obval;
  std::memcpy(&value, tensor.data(), sizeof value);
  return result;
}

}  // namespace

Tensor view_of_ndarray(nb::handle array, std::shared_ptr<void> owner) {
  auto* source = reinterpret_cast<PyArrayObject*>(array.ptr());
  const int ndim = PyArray_NDIM(source);
  const npy_intp* shape = PyArray_DIMS(source);
  const npy_intp* strides = PyArray_STRIDES(source);
  return Tensor::borrow(PyArray_DATA(source), dtype_from_numpy(PyArray_DESCR(source)),
                        Shape(shape, shape + ndim), Strides(strides, strides + ndim),
                        {.owner = std::move(owner),
                         .writable = PyArray_ISWRITEABLE(source) != 0,
                         .byte_swapped = PyArray_ISBYTESWAPPED(source)});
}

std::shared_ptr<void> share(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* shared) {
            if (!nb::is_alive()) return;
            if (const nb::gil_scoped_acquire gil; gil) Py_DECREF(shared);
          }};
}

void require_elements(const Tensor& tensor) {
  if (!tensor.node()) return;
  throw Error(ErrorKind::kType,
              is_being_recorded(tensor)
                  ? "a recorded tensor has no elements to branch on or convert; choose with "
                    "ndfold.where, compute with ndfold's functions, or return it"
                  : "a recorded tensor has escaped its function or its thread, and has no "
                    "elements; return it from the function instead");
}

nb::object to_ndarray(const Tensor& tensor) {
  require_elements(tensor);
  if (!tensor.device().is_cpu()) {
    throw Error(ErrorKind::kType, "NumPy cannot read a tensor on " + to_string(tensor.device()) +
                                      "; copy it with .to('cpu') first");
  }
  nb::object dtype = dtype_to_numpy(tensor.dtype());
  if (tensor.byte_swapped()) dtype = dtype.attr("newbyteorder")();
  const SmallVector<npy_intp, 6> shape(tensor.shape().begin(), tensor.shape().end());
  const SmallVector<npy_intp, 6> strides(tensor.strides().begin(), tensor.strides().end());
  nb::object array = checked(PyArray_NewFromDescr(
      &PyArray_Type, as_descr(dtype.release()), tensor.ndim(), shape.data(), strides.data(),
      address(tensor), tensor.writable() ? NPY_ARRAY_WRITEABLE : 0, nullptr));

  using Owner = std::shared_ptr<void>;
  nb::capsule base(new Owner(tensor.owner()),
                   [](void* owner) noexcept { delete static_cast<Owner*>(owner); });
  if (PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(array.ptr()), base.release().ptr())) {
    throw nb::python_error();
  }
  return array;
}

nb::object to_numpy_result(const Tensor& tensor) {
  require_elements(tensor);
  if (tensor.ndim() > 0) return to_ndarray(tensor);
  // The general constructor is a tenth of a small call.
  if (tensor.dtype() == DType::kFloat64)
    return scalar<PyDoubleScalarObject>(PyDoubleArrType_Type, tensor);
  if (tensor.dtype() == DType::kFloat32)
    return scalar<PyFloatScalarObject>(PyFloatArrType_Type, tensor);
  const nb::object dtype = dtype_to_numpy(tensor.dtype());
  return checked(PyArray_Scalar(address(tensor), as_descr(dtype), nullptr));
}

}  // namespace ndfold::python
