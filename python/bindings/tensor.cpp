/// The Python class `ndfold.Tensor`.

#include "ndfold/tensor.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "dlpack.h"
#include "errors.h"
#include "ndarray.h"
#include "ndfold/error.h"
#include "numpy_api.h"
#include "stream.h"

namespace ndfold::python {
namespace {

using namespace nb::literals;

Tensor copy_to(const Tensor& tensor, Device device) {
  const nb::gil_scoped_release unlocked;
  return tensor.to(device);
}

Tensor row_major_copy(const Tensor& tensor, Device device) {
  const Tensor copy = Tensor::empty(tensor.shape(), tensor.dtype());
  to_ndarray(copy)[nb::ellipsis()] = to_ndarray(copy_to(tensor, Device::cpu()));
  return copy_to(copy, device);
}

nb::object item(const Tensor& self) {
  if (self.size() != 1) {
    throw Error(ErrorKind::kValue, "only a tensor of one element is a scalar, not one of shape " +
                                       to_string(self.shape()));
  }
  return to_ndarray(copy_to(self, Device::cpu())).attr("item")();
}

nb::object export_array(const Tensor& self, nb::handle dtype, nb::handle copy) {
  return nb::module_::import_("numpy").attr("asarray")(to_ndarray(self), dtype, "copy"_a = copy);
}

nb::object export_dlpack(const Tensor& self, std::optional<std::intptr_t> stream,
                         std::optional<std::pair<int, int>> max_version,
                         std::optional<DLPackDevice> dl_device, std::optional<bool> copy) {
  const Device device = dl_device ? device_from_dlpack(*dl_device) : self.device();
  const bool copied = copy == true || device != self.device();
  if (copied && copy == false) throw nb::buffer_error("moving to another device needs a copy");
  const Tensor tensor = copied ? row_major_copy(self, device) : self;
  if (!device.is_cpu() && stream != kNoOrdering) {
    cuda::order_streams(device, cuda::current_stream(),
                        stream_from_number(stream.value_or(kLegacyStream)));
  }
  const bool versioned = max_version && max_version->first >= 1;
  return versioned ? to_versioned_capsule(tensor, copied) : to_unversioned_capsule(tensor);
}

/// The buffer belongs to a NumPy array over the same memory, which outlives the tensor if need be.
int export_buffer(PyObject* self, Py_buffer* view, int flags) {
  try {
    return PyObject_GetBuffer(to_ndarray(nb::cast<const Tensor&>(nb::handle(self))).ptr(), view,
                              flags);
  } catch (...) {
    restore_current_exception();
    view->obj = nullptr;
    return -1;
  }
}

nb::tuple shape_of(const Tensor& self) {
  nb::list extents;
  for (const std::int64_t extent : self.shape()) extents.append(extent);
  return nb::tuple(extents);
}

nb::str repr(const Tensor& self) {
  const nb::object values = nb::module_::import_("numpy").attr("array2string")(
      to_ndarray(copy_to(self, Device::cpu())), "separator"_a = ", ", "prefix"_a = "Tensor(");
  const std::string place =
      self.device().is_cpu() ? "" : ", device='" + to_string(self.device()) + "'";
  return nb::str("Tensor({}, dtype={}{})").format(values, self.dtype(), place);
}

nb::object format(const Tensor& self, const nb::str& specification) {
  if (nb::len(specification) == 0) return repr(self);
  return checked(PyObject_Format(item(self).ptr(), specification.ptr()));
}

Tensor from_numpy(nb::handle array) {
  if (!PyArray_Check(array.ptr())) {
    throw Error(ErrorKind::kType, "expected a NumPy array, got " + quoted(array));
  }
  return view_of_ndarray(array, share(array));
}

}  // namespace

void bind_tensor(nb::module_& module) {
  static std::array<PyType_Slot, 2> slots{
      {{Py_bf_getbuffer, reinterpret_cast<void*>(&export_buffer)}, {0, nullptr}}};

  nb::class_<Tensor>(module, "Tensor", nb::type_slots(slots.data()),
                     "A strided view on memory, on the CPU or a GPU. `ndfold.asarray` makes one.")
      .def_prop_ro("shape", &shape_of, "The length of each axis.")
      .def_prop_ro("dtype", &Tensor::dtype, "The element type.")
      .def_prop_ro("ndim", &Tensor::ndim, "The number of axes.")
      .def_prop_ro("size", &Tensor::size, "The number of elements.")
      .def_prop_ro(
          "device", [](const Tensor& self) { return to_string(self.device()); },
          "Where the elements live: 'cpu' or 'cuda:N'.")
      .def(
          "to",
          [](const Tensor& self, const std::string& device) {
            return copy_to(self, Device::parse(device));
          },
          "device"_a, "These elements on `device`, copied only if they are elsewhere.")
      .def("item", &item, "The only element, as a Python number.")
      .def("__float__", [](const Tensor& self) { return nb::float_(item(self)); })
      .def("__int__", [](const Tensor& self) { return nb::int_(item(self)); })
      .def("__bool__", [](const Tensor& self) { return nb::bool_(item(self)); })
      .def("__index__",
           [](const Tensor& self) { return checked(PyNumber_Index(item(self).ptr())); })
      .def("__format__", &format)
      .def("__repr__", &repr)
      .def("__array__", &export_array, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack__", &export_dlpack, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", [](const Tensor& self) { return device_to_dlpack(self.device()); })
      .attr("__module__") = "ndfold";

  module.def("from_numpy", &from_numpy);
  module.def("from_dlpack_capsule", &from_dlpack_capsule);
}

}  // namespace ndfold::python
