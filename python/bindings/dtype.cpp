#include "dtype.h"

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "errors.h"
#include "ndfold/error.h"

namespace ndfold::python {
namespace {

/// NumPy's type number for each DType. bfloat16 gets one only when ml_dtypes registers it.
constexpr std::array<int, kDTypes.size()> kTypeNumbers{
    NPY_BOOL,   NPY_INT8,    NPY_INT16,   NPY_INT32,     NPY_INT64,
    NPY_UINT8,  NPY_UINT16,  NPY_UINT32,  NPY_UINT64,    NPY_FLOAT16,
    NPY_NOTYPE, NPY_FLOAT32, NPY_FLOAT64, NPY_COMPLEX64, NPY_COMPLEX128,
};

constexpr auto kByTypeNumber = [] {
  std::array<std::optional<DType>, NPY_NTYPES_LEGACY> table{};
  for (std::size_t i = 0; i < kTypeNumbers.size(); ++i) {
    if (kTypeNumbers[i] != NPY_NOTYPE) table[kTypeNumbers[i]] = static_cast<DType>(i);
  }
  // NumPy has two type numbers for one of the integer widths.
  table[NPY_LONG] = dtype_of<npy_long>();
  table[NPY_ULONG] = dtype_of<npy_ulong>();
  table[NPY_LONGLONG] = dtype_of<npy_longlong>();
  table[NPY_ULONGLONG] = dtype_of<npy_ulonglong>();
  return table;
}();

std::optional<DType> dtype_named(std::string_view text) {
  for (std::size_t i = 0; i < kDTypes.size(); ++i) {
    if (kDTypes[i].name == text) return static_cast<DType>(i);
  }
  return std::nullopt;
}

[[noreturn]] void throw_unsupported(nb::handle dtype) {
  throw Error(ErrorKind::kType, std::string("unsupported dtype ") + nb::str(dtype).c_str());
}

/// torch and Paddle print theirs as "torch.float32" and "paddle.float32".
DType dtype_from_dotted_name(nb::handle value) {
  const nb::str text(value);
  const std::string_view dotted = text.c_str();
  if (const auto dtype = dtype_named(dotted.substr(dotted.find('.') + 1))) return *dtype;
  throw_unsupported(value);
}

/// Whether the class of `value` has this name, and belongs to this package.
bool is_instance_of(nb::handle value, std::string_view package, std::string_view class_name) {
  const nb::str module(nb::getattr(value.type(), "__module__", nb::none()));
  const std::string_view dotted = module.c_str();
  return dotted.substr(0, dotted.find('.')) == package &&
         nb::str(value.type().attr("__name__")).c_str() == class_name;
}

DType dtype_unknown_to_numpy(nb::handle value) {
  if (is_instance_of(value, "paddle", "DataType")) return dtype_from_dotted_name(value);
  if (is_instance_of(value, "tensorflow", "DType")) {
    const nb::str text(value.attr("name"));
    if (const auto dtype = dtype_named(text.c_str())) return *dtype;
    throw_unsupported(text);
  }
  throw Error(ErrorKind::kType, quoted(value) + " is not a dtype");
}

/// Equal to whatever NumPy's dtype is equal to, but for None, which NumPy takes for float64.
nb::object equals(DType self, nb::handle other) {
  if (DType ours{}; nb::try_cast(other, ours, /*convert=*/false)) return nb::bool_(self == ours);
  PyObject* object = other.ptr();
  if (!PyArray_DescrCheck(object) && !PyType_Check(object) && !PyUnicode_Check(object)) {
    return nb::not_implemented();
  }
  return nb::bool_(dtype_to_numpy(self).equal(other));
}

/// NumPy's own letter for bfloat16 is that of raw bytes.
const char* kind_letter(DType dtype) {
  if (is_inexact(dtype)) return is_complex(dtype) ? "c" : "f";
  if (dtype == DType::kBool) return "b";
  return kind(dtype) == DTypeKind::kSigned ? "i" : "u";
}

}  // namespace

DType dtype_from_numpy(PyArray_Descr* descr) {
  const auto number = static_cast<std::size_t>(descr->type_num);
  if (number < kByTypeNumber.size()) {
    if (const auto dtype = kByTypeNumber[number]) return *dtype;
  } else if (descr->typeobj != nullptr &&
             std::string_view(descr->typeobj->tp_name).ends_with("bfloat16")) {
    return DType::kBFloat16;
  }
  throw_unsupported(reinterpret_cast<PyObject*>(descr));
}

nb::object dtype_to_numpy(DType dtype) {
  PyArray_Descr* descr = nullptr;
  if (dtype == DType::kBFloat16) {
    const nb::object scalar_type = nb::module_::import_("ml_dtypes").attr("bfloat16");
    PyArray_DescrConverter(scalar_type.ptr(), &descr);
  } else {
    descr = PyArray_DescrFromType(kTypeNumbers[static_cast<std::size_t>(dtype)]);
  }
  return checked(reinterpret_cast<PyObject*>(descr));
}

DType parse_dtype(nb::handle value) {
  if (DType ours{}; nb::try_cast(value, ours, /*convert=*/false)) return ours;
  if (std::string_view(Py_TYPE(value.ptr())->tp_name) == "torch.dtype") {
    return dtype_from_dotted_name(value);
  }
  // NumPy knows this name only once ml_dtypes is imported.
  if (PyUnicode_Check(value.ptr()) &&
      PyUnicode_CompareWithASCIIString(value.ptr(), "bfloat16") == 0) {
    return DType::kBFloat16;
  }
  if (PyObject_TypeCheck(value.ptr(), &PyArrayDTypeMeta_Type))
    return parse_dtype(value.attr("type"));
  PyArray_Descr* descr = nullptr;
  if (PyArray_DescrConverter(value.ptr(), &descr) == NPY_FAIL) {
    PyErr_Clear();
    return dtype_unknown_to_numpy(value);
  }
  const nb::object owner = nb::steal(reinterpret_cast<PyObject*>(descr));
  return dtype_from_numpy(descr);
}

void bind_dtype(nb::module_& module) {
  nb::enum_<DType> dtypes(module, "DType", "An element type, such as `ndfold.float32`.");
  for (std::size_t i = 0; i < kDTypes.size(); ++i) {
    dtypes.value(std::string(kDTypes[i].name).c_str(), static_cast<DType>(i));
  }
  dtypes.def("__repr__", [](DType self) { return nb::str("ndfold.{}").format(nb::cast(self)); })
      .def("__str__", [](DType self) { return nb::str(name(self).data(), name(self).size()); })
      .def("__eq__", &equals, nb::arg().none())
      .def("__hash__", [](DType self) { return nb::hash(dtype_to_numpy(self)); })
      .def_prop_ro("itemsize", &itemsize, "The size of one element, in bytes.")
      .def_prop_ro("kind", &kind_letter, "NumPy's letter for its kind: b, i, u, f or c.")
      .def_prop_ro("dtype", &dtype_to_numpy, "NumPy's equivalent, which `numpy.dtype` reads.");
  module.def("parse_dtype", &parse_dtype, nb::arg().none());
}

}  // namespace ndfold::python
