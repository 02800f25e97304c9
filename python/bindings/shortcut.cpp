/// `make_shortcut(op, function)` calls as `function` does, but answers `(ndarray)` and `(ndarray,
/// axis)` itself. On a small array, a Python frame and its defaults cost half as much as the
/// reduction.
///
/// `apply` is a shortcut too. torch.compile cannot follow native code, but it follows a `__call__`
/// that is written in Python, which leads it to each shortcut's `__wrapped__`.

#include <nanobind/nanobind.h>
#include <structmember.h>

#include <array>
#include <cstddef>

#include "apply.h"
#include "errors.h"
#include "module.h"
#include "ndarray.h"
#include "numpy_api.h"

namespace ndfold::python {
namespace {

/// Shortcuts are module-level functions that live as long as the process, so they are never
/// collected.
struct Shortcut {
  PyObject base;
  vectorcallfunc call;
  PyObject* dict;
  PyObject* weak_references;
  PyObject* function;
  PyObject* axis_keyword;
  const Op* op;
};

Shortcut& as_shortcut(PyObject* self) { return *reinterpret_cast<Shortcut*>(self); }

PyObject* call(PyObject* self, PyObject* const* arguments, std::size_t flagged_count,
               PyObject* keywords) {
  const Shortcut& shortcut = as_shortcut(self);
  const Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
  const bool only_axis = keywords == nullptr
                             ? count == 1 || count == 2
                             : count == 1 && PyTuple_GET_SIZE(keywords) == 1 &&
                                   PyTuple_GET_ITEM(keywords, 0) == shortcut.axis_keyword;
  if (!only_axis || !PyArray_CheckExact(arguments[0]) || holds_times(arguments[0])) {
    return PyObject_Vectorcall(shortcut.function, arguments, flagged_count, keywords);
  }
  try {
    PyObject* axis = count == 2 || keywords != nullptr ? arguments[1] : Py_None;
    return apply_to_ndarray(*shortcut.op, arguments[0], axis).release().ptr();
  } catch (...) {
    restore_current_exception();
    return nullptr;
  }
}

PyObject* forward(PyObject* self, PyObject* const* arguments, std::size_t flagged_count,
                  PyObject* keywords) {
  return PyObject_Vectorcall(as_shortcut(self).function, arguments, flagged_count, keywords);
}

/// Binding like a function also makes `help` and `inspect` treat a shortcut as one.
PyObject* bind_to(PyObject* self, PyObject* instance, PyObject* /*type*/) {
  return instance == nullptr ? Py_NewRef(self) : PyMethod_New(self, instance);
}

PyObject* describe(PyObject* self) { return PyObject_Repr(as_shortcut(self).function); }

/// Pickles by name, as a function does.
PyObject* pickled_name(PyObject* self, PyObject* /*unused*/) {
  return PyObject_GetAttrString(self, "__qualname__");
}

nb::handle make_type() {
  static std::array<PyMemberDef, 4> members{{
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Shortcut, call), READONLY, nullptr},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(Shortcut, weak_references), READONLY, nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(Shortcut, dict), READONLY, nullptr},
      {},
  }};
  static std::array<PyGetSetDef, 2> properties{
      {{"__dict__", PyObject_GenericGetDict, nullptr, nullptr, nullptr}, {}}};
  static std::array<PyMethodDef, 2> methods{
      {{"__reduce__", pickled_name, METH_NOARGS, nullptr}, {}}};
  std::array<PyType_Slot, 7> slots{{
      {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
      {Py_tp_descr_get, reinterpret_cast<void*>(bind_to)},
      {Py_tp_repr, reinterpret_cast<void*>(describe)},
      {Py_tp_members, members.data()},
      {Py_tp_getset, properties.data()},
      {Py_tp_methods, methods.data()},
      {},
  }};
  PyType_Spec spec{"ndfold._ndfold_core.Shortcut", sizeof(Shortcut), 0,
                   Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots.data()};
  return checked(PyType_FromSpec(&spec)).release();
}

nb::object make(PyTypeObject* type, vectorcallfunc entry, nb::handle function) {
  nb::object self = checked(PyType_GenericAlloc(type, 0));
  as_shortcut(self.ptr()).call = entry;
  as_shortcut(self.ptr()).function = function.inc_ref().ptr();
  return self;
}

}  // namespace

void bind_shortcut(nb::module_& module) {
  auto* type = reinterpret_cast<PyTypeObject*>(make_type().ptr());
  module.def("make_shortcut", [type](OpHandle handle, const nb::callable& function) {
    nb::object self = make(type, call, function);
    Shortcut& shortcut = as_shortcut(self.ptr());
    shortcut.axis_keyword = checked(PyUnicode_InternFromString("axis")).release().ptr();
    shortcut.op = handle.op;
    return self;
  });
  module.attr("apply") = make(type, forward, module.attr("apply"));
  // Setting the attribute would also send real calls there.
  module.def("describe_shortcut_call", [type](const nb::callable& method) {
    nb::borrow<nb::dict>(type->tp_dict)["__call__"] = method;
    PyType_Modified(type);
  });
}

}  // namespace ndfold::python
