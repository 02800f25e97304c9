/// The Python class `ndfold.Tensor`: its properties and exports. `_tensor/` adds what calls ops.

#include "ndfold/tensor.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/storage.h"
#include "dlpack.h"
#include "dtype.h"
#include "errors.h"
#include "loans.h"
#include "ndarray.h"
#include "ndfold/error.h"
#include "ndfold/op.h"
#include "numpy_api.h"
#include "stream.h"
#include "unlocked.h"

namespace ndfold::python {
namespace {

using namespace nb::literals;

Tensor copy_to(const Tensor& tensor, Device device) {
  const Unlocked unlocked;
  return tensor.to(device);
}

Tensor row_major_copy(const Tensor& tensor, Device device) {
  const Unlocked unlocked;
  return apply(find_op("copy"), {&tensor, 1}, {})[0].to(device);
}

/// NumPy's kind of error depends on the conversion.
template <ErrorKind kError>
nb::object only_element(const Tensor& self) {
  require_elements(self);
  if (self.size() != 1) {
    throw Error(kError, "only a tensor of one element is a scalar, not one of shape " +
                            to_string(self.shape()));
  }
  return to_ndarray(self.device().is_cpu() ? self : copy_to(self, Device::cpu())).attr("item")();
}

constexpr auto item = &only_element<ErrorKind::kValue>;
constexpr auto number = &only_element<ErrorKind::kType>;

nb::object round_element(const Tensor& self, nb::handle ndigits) {
  return nb::builtins()["round"](number(self), ndigits);
}

/// Anything more would pass for an integer where it is meant as an array of indices, or as a mask.
nb::object as_index(const Tensor& self) {
  if (self.ndim() > 0 || self.dtype() == DType::kBool || is_inexact(self.dtype())) {
    throw Error(ErrorKind::kType, "only a 0-d integer tensor is an index, not one of shape " +
                                      to_string(self.shape()) + " and dtype " +
                                      std::string(name(self.dtype())));
  }
  return item(self);
}

std::int64_t length(const Tensor& self) {
  if (self.ndim() == 0) throw Error(ErrorKind::kType, "a 0-d tensor has no length and no items");
  return self.shape()[0];
}

nb::object export_array(const Tensor& self, nb::handle dtype, nb::handle copy) {
  return nb::module_::import_("numpy").attr("asarray")(to_ndarray(self), dtype, "copy"_a = copy);
}

nb::object export_dlpack(const Tensor& self, std::optional<std::intptr_t> stream,
                         std::optional<std::pair<int, int>> max_version,
                         std::optional<DLPackDevice> dl_device, std::optional<bool> copy) {
  require_elements(self);
  const Device device = dl_device ? device_from_dlpack(*dl_device) : self.device();
  if (dl_device && dl_device->first != device_to_dlpack(device).first) {
    throw nb::buffer_error("a tensor cannot be exported as pinned or managed memory");
  }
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

nb::tuple as_tuple(const Dims& values) {
  nb::list items;
  for (const std::int64_t value : values) items.append(value);
  return nb::tuple(items);
}

nb::object format(nb::handle self, const nb::str& specification) {
  if (nb::len(specification) == 0) return nb::repr(self);
  return checked(PyObject_Format(item(nb::cast<const Tensor&>(self)).ptr(), specification.ptr()));
}

/// Whether every library can take this memory as it is.
bool is_portable(const Tensor& tensor) {
  const int size = itemsize(tensor.dtype());
  const auto is_plain = [&](std::int64_t step) { return step >= 0 && step % size == 0; };
  return tensor.writable() && !tensor.byte_swapped() &&
         reinterpret_cast<std::uintptr_t>(tensor.data()) % size == 0 &&
         std::ranges::all_of(tensor.strides(), is_plain);
}

/// Whether it is as a new tensor is: row-major, and the only view on storage of our own.
bool owns_storage(const Tensor& tensor) {
  return tensor.owner().use_count() == 1 && !is_on_loan(tensor) && is_portable(tensor) &&
         tensor.strides() == Tensor::row_major_strides(tensor.shape(), tensor.dtype());
}

/// The same view, kept alive by the owner of `earlier` if it lies within the bytes of that.
Tensor with_owner_of(const Tensor& view, const Tensor& earlier) {
  const ByteRange inner = byte_range(view);
  const ByteRange outer = byte_range(earlier);
  const std::less<> precedes;
  if (view.device() != earlier.device() ||
      precedes(view.data() + inner.begin, earlier.data() + outer.begin) ||
      precedes(earlier.data() + outer.end, view.data() + inner.end)) {
    return view;
  }
  return Tensor::borrow(view.data(), view.dtype(), view.shape(), view.strides(),
                        {earlier.owner(), view.writable(), view.byte_swapped(), view.device()});
}

/// A tensor with no elements, good only for its shape, dtype and device.
Tensor placeholder(const std::vector<std::int64_t>& lengths, nb::handle dtype,
                   const std::string& device) {
  Shape shape;
  for (const std::int64_t length : lengths) shape.push_back(length);
  return Tensor::recorded({shape, parse_dtype(dtype), Device::parse(device)},
                          std::make_shared<Node>());
}

Tensor from_numpy(nb::handle array) {
  if (!PyArray_Check(array.ptr())) {
    throw Error(ErrorKind::kType, "expected a NumPy array, got " + quoted(array));
  }
  return view_of_ndarray(array, owner_of(array));
}

}  // namespace

void bind_tensor(nb::module_& module) {
  static std::array<PyType_Slot, 2> slots{
      {{Py_bf_getbuffer, reinterpret_cast<void*>(&export_buffer)}, {0, nullptr}}};

  nb::class_<Tensor>(module, "Tensor", nb::type_slots(slots.data()), nb::is_weak_referenceable(),
                     "A strided view on memory, on the CPU or a GPU. `ndfold.asarray` makes one.")
      .def_prop_ro(
          "shape", [](const Tensor& self) { return as_tuple(self.shape()); },
          "The length of each axis.")
      .def_prop_ro(
          "strides", [](const Tensor& self) { return as_tuple(self.strides()); },
          "The step along each axis, in bytes.")
      .def_prop_ro("dtype", &Tensor::dtype, "The element type.")
      .def_prop_ro("ndim", &Tensor::ndim, "The number of axes.")
      .def_prop_ro("size", &Tensor::size, "The number of elements.")
      .def_prop_ro(
          "itemsize", [](const Tensor& self) { return itemsize(self.dtype()); },
          "The size of one element, in bytes.")
      .def_prop_ro(
          "nbytes", [](const Tensor& self) { return self.size() * itemsize(self.dtype()); },
          "The size of all elements, in bytes.")
      .def_prop_ro("writable", &Tensor::writable, "Whether the elements may be assigned to.")
      .def_prop_ro(
          "device", [](const Tensor& self) { return to_string(self.device()); },
          "Where the elements live: 'cpu' or 'cuda:N'.")
      .def(
          "to",
          [](nb::pointer_and_handle<Tensor> self, const std::string& name) {
            const Device device = Device::parse(name);
            return device == self.p->device() ? nb::borrow(self.h)
                                              : nb::cast(copy_to(*self.p, device));
          },
          "device"_a, "These elements on `device`, copied only if they are elsewhere.")
      .def("item", item, "The only element, as a Python number.")
      .def("__bool__", [](const Tensor& self) { return nb::bool_(item(self)); })
      .def("__int__", [](const Tensor& self) { return checked(PyNumber_Long(number(self).ptr())); })
      .def("__float__", [](const Tensor& self) { return nb::float_(number(self)); })
      .def("__complex__",
           [](const Tensor& self) { return nb::handle(&PyComplex_Type)(number(self)); })
      .def("__round__", &round_element, "ndigits"_a = nb::none())
      .def("__index__", &as_index)
      .def("__len__", &length)
      .def("__format__", &format)
      .def("__array__", &export_array, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack__", &export_dlpack, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", [](const Tensor& self) { return device_to_dlpack(self.device()); })
      .attr("__module__") = "ndfold";

  module.def("is_portable", &is_portable);
  module.def("owns_storage", &owns_storage);
  module.def("is_on_loan", &is_on_loan);
  module.def("with_owner_of", &with_owner_of);
  module.def("placeholder", &placeholder);
  module.def(
      "is_recorded",
      [](nb::handle value) {
        return nb::isinstance<Tensor>(value) && nb::cast<const Tensor&>(value).node() != nullptr;
      },
      nb::arg().none());
  module.def("dlpack_device",
             [](const std::string& name) { return device_to_dlpack(Device::parse(name)); });
  module.def("is_read_on_gpu",
             [](DLPackDevice device) { return !device_from_dlpack(device).is_cpu(); });
  module.def("from_numpy", &from_numpy);
  module.def("from_dlpack_capsule", &from_dlpack_capsule, nb::arg(),
             nb::arg("always_writable") = false);
}

}  // namespace ndfold::python
