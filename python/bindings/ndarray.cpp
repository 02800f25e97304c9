#include "ndarray.h"

#include <cstddef>
#include <cstring>
#include <utility>

#include "dtype.h"
#include "errors.h"
#include "loans.h"
#include "ndfold/error.h"
#include "ndfold/op.h"
#include "numpy_api.h"

namespace ndfold::python {
namespace {

using Owner = std::shared_ptr<void>;

/// The name of the base that `to_ndarray` gives an array.
constexpr const char* kOwnerCapsule = "ndfold.owner";

bool owns_data(nb::handle object) {
  return PyArray_Check(object.ptr()) &&
         PyArray_CHKFLAGS(reinterpret_cast<PyArrayObject*>(object.ptr()), NPY_ARRAY_OWNDATA);
}

/// The object whose memory an array or a memoryview shows, if there is one.
nb::handle base_of(nb::handle view) {
  // The view keeps it alive. One that has been released raises, and so gives None.
  if (PyMemoryView_Check(view.ptr())) return nb::getattr(view, "obj", nb::none());
  if (!PyArray_Check(view.ptr()) || owns_data(view)) return {};
  return PyArray_BASE(reinterpret_cast<PyArrayObject*>(view.ptr()));
}

PyArray_Descr* as_descr(nb::handle dtype) { return reinterpret_cast<PyArray_Descr*>(dtype.ptr()); }

/// The C API has no pointers to const. Arrays over read-only tensors are flagged instead.
void* address(const Tensor& tensor) { return const_cast<std::byte*>(tensor.data()); }

template <class Object>
nb::object scalar(PyTypeObject& type, const void* element) {
  nb::object result = checked(type.tp_alloc(&type, 0));
  auto& value = reinterpret_cast<Object*>(result.ptr())->obval;
  std::memcpy(&value, element, sizeof value);
  return result;
}

nb::object to_numpy_scalar(const void* element, DType dtype) {
  // The general constructor is a tenth of a small call.
  if (dtype == DType::kFloat64) return scalar<PyDoubleScalarObject>(PyDoubleArrType_Type, element);
  if (dtype == DType::kFloat32) return scalar<PyFloatScalarObject>(PyFloatArrType_Type, element);
  return checked(
      PyArray_Scalar(const_cast<void*>(element), as_descr(dtype_to_numpy(dtype)), nullptr));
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

bool holds_times(nb::handle array) {
  return PyArray_ISDATETIME(reinterpret_cast<PyArrayObject*>(array.ptr()));
}

std::shared_ptr<void> owner_of(nb::handle array) {
  nb::handle holder = array;
  for (nb::handle base = base_of(holder); base.is_valid(); base = base_of(holder)) holder = base;
  if (PyCapsule_IsValid(holder.ptr(), kOwnerCapsule) == 0) return share(array);
  return *static_cast<const Owner*>(PyCapsule_GetPointer(holder.ptr(), kOwnerCapsule));
}

bool is_only_way_to_its_memory(nb::handle array) {
  for (; array.is_valid() && Py_REFCNT(array.ptr()) == 1; array = base_of(array)) {
    if (owns_data(array)) return true;
  }
  return false;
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

  nb::capsule base(new Owner(tensor.owner()), kOwnerCapsule,
                   [](void* owner) noexcept { delete static_cast<Owner*>(owner); });
  if (PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(array.ptr()), base.release().ptr())) {
    throw nb::python_error();
  }
  return array;
}

nb::object to_numpy_result(const Tensor& tensor) {
  require_elements(tensor);
  return tensor.ndim() > 0 ? to_ndarray(tensor) : to_numpy_scalar(tensor.data(), tensor.dtype());
}

}  // namespace ndfold::python
