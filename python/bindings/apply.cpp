/// The one Python entry to every op: `apply(op, *inputs, where=True, out=None, **attributes)`.
///
/// It is a plain vectorcall function, because on a small array the call is most of the time. NumPy
/// arrays and Tensors are handled here. A call with any other operand goes to a Python function,
/// which converts the operands and calls again.

#include "apply.h"

#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "attributes.h"
#include "errors.h"
#include "module.h"
#include "ndarray.h"
#include "ndfold/error.h"
#include "ndfold/op.h"
#include "numpy_api.h"

namespace ndfold::python {
namespace {

/// Up to here the reduction is over in about the time that handing over the GIL takes.
constexpr std::int64_t kMostElementsUnderGil = 4096;

struct InternedKeywords {
  PyObject* where = PyUnicode_InternFromString("where");
  PyObject* out = PyUnicode_InternFromString("out");
};

bool is_keyword(PyObject* given, PyObject* interned) {
  return given == interned ||
         (PyUnicode_CHECK_INTERNED(given) == 0 && PyUnicode_Compare(given, interned) == 0);
}

bool is_ndarray(nb::handle operand) { return PyArray_CheckExact(operand.ptr()); }

/// The caller's references keep the arrays alive, and no op keeps a view of its inputs.
Tensor view_of(nb::handle operand) {
  return is_ndarray(operand) ? view_of_ndarray(operand) : nb::cast<const Tensor&>(operand);
}

/// One call's arguments, sorted into operands and attributes.
class Call {
 public:
  Call(PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) {
    const OpHandle* handle = nullptr;
    if (count < 2 || !nb::try_cast(nb::handle(arguments[0]), handle) || handle == nullptr) {
      throw Error(ErrorKind::kType, "expected an op and at least one input");
    }
    op_ = handle->op;
    operands_ = {arguments + 1, arguments + count};
    if (keywords == nullptr) return;
    naming_the_op([&] {
      for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(keywords); ++i) {
        PyObject* value = arguments[count + i];
        if (value != Py_None) read_keyword(PyTuple_GET_ITEM(keywords, i), value);
      }
    });
  }

  Call(const Op& op, PyObject* const& only_operand, nb::handle axis)
      : op_(&op), operands_(&only_operand, 1) {
    if (!axis.is_none()) naming_the_op([&] { attributes_.axis = parse_axes(axis); });
  }

  bool has_foreign_operand() const {
    const auto is_foreign = [](nb::handle operand) {
      return operand.is_valid() && !is_ndarray(operand) && !nb::isinstance<Tensor>(operand);
    };
    return std::any_of(operands_.begin(), operands_.end(), is_foreign) || is_foreign(where_) ||
           is_foreign(out_);
  }

  /// `out` if given, else results of the first input's kind: one alone, or several in a tuple.
  nb::object run() const {
    if (operands_.size() > 1 || where_.is_valid()) return run_on(view_inputs());
    const Tensor only = naming_the_op([&] { return view_of(operands_[0]); });
    return run_on({&only, 1});
  }

  nb::object result_dtypes() const {
    nb::list dtypes;
    for (const TensorSpec& spec : op_->infer(view_inputs(), attributes_)) dtypes.append(spec.dtype);
    return dtypes;
  }

 private:
  /// The engine's errors name the op already. This adds it to those of a conversion.
  template <class Conversion>
  std::invoke_result_t<Conversion> naming_the_op(const Conversion& convert) const {
    try {
      return convert();
    } catch (const Error& error) {
      throw Error(error.kind(), std::string(op_->name()) + ": " + error.what());
    }
  }

  void read_keyword(PyObject* keyword, PyObject* value) {
    static const InternedKeywords interned;
    if (is_keyword(keyword, interned.where)) {
      if (value != Py_True) where_ = value;
    } else if (is_keyword(keyword, interned.out)) {
      out_ = value;
    } else {
      const bool had_initial = attributes_.initial.has_value();
      attribute_parser(keyword).parse(value, attributes_);
      if (!had_initial && attributes_.initial && PyLong_Check(value) &&
          is_floating(attributes_.initial->dtype())) {
        huge_initial_ = value;
      }
    }
  }

  std::vector<Tensor> view_inputs() const {
    return naming_the_op([&] {
      std::vector<Tensor> inputs;
      for (PyObject* operand : operands_) inputs.push_back(view_of(operand));
      if (where_.is_valid()) inputs.push_back(view_of(where_));
      return inputs;
    });
  }

  nb::object run_on(Inputs inputs) const {
    if (out_.is_valid()) {
      const Tensor out = naming_the_op([&] { return view_of(out_); });
      compute(inputs, &out);
      return nb::borrow(out_);
    }
    const Outputs outputs = compute(inputs, nullptr);
    if (outputs.size() == 1) return wrap(outputs[0]);
    nb::list results;
    for (const Tensor& output : outputs) results.append(wrap(output));
    return nb::tuple(results);
  }

  Outputs compute(Inputs inputs, const Tensor* out) const {
    const Tensor& x = inputs[0];
    if (huge_initial_.is_valid() && !is_floating(op_->infer(inputs, attributes_)[0].dtype)) {
      throw Error(ErrorKind::kOverflow, std::string(op_->name()) + ": initial " +
                                            quoted(huge_initial_) +
                                            " is out of bounds for an integer result");
    }
    // An empty input can still have a large result.
    const bool is_small = x.size() > 0 && x.size() <= kMostElementsUnderGil && x.device().is_cpu();
    if (is_small) return ndfold::apply(*op_, inputs, attributes_, out);
    const nb::gil_scoped_release unlocked;
    return ndfold::apply(*op_, inputs, attributes_, out);
  }

  nb::object wrap(const Tensor& result) const {
    return is_ndarray(operands_[0]) ? to_numpy_result(result) : nb::cast(result);
  }

  const Op* op_ = nullptr;
  std::span<PyObject* const> operands_;
  nb::handle where_;
  nb::handle out_;
  nb::handle huge_initial_;  // An integer past 64 bits, which travels as a float.
  Attributes attributes_;
};

PyObject* apply_entry(PyObject* module, PyObject* const* arguments, Py_ssize_t count,
                      PyObject* keywords) {
  try {
    const Call call(arguments, count, keywords);
    if (!call.has_foreign_operand()) return call.run().release().ptr();
    const nb::object hook = nb::handle(module).attr("apply_foreign");
    return PyObject_Vectorcall(hook.ptr(), arguments, count, keywords);
  } catch (...) {
    restore_current_exception();
    return nullptr;
  }
}

PyObject* result_dtypes_entry(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count,
                              PyObject* keywords) {
  try {
    return Call(arguments, count, keywords).result_dtypes().release().ptr();
  } catch (...) {
    restore_current_exception();
    return nullptr;
  }
}

PyMethodDef method(const char* name, decltype(&apply_entry) entry) {
  // The detour through void* is the C API's way to store a function of another signature.
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(entry)),
          METH_FASTCALL | METH_KEYWORDS, nullptr};
}

}  // namespace

nb::object apply_to_ndarray(const Op& op, nb::handle array, nb::handle axis) {
  PyObject* const operand = array.ptr();
  return Call(op, operand, axis).run();
}

void bind_apply(nb::module_& module) {
  nb::class_<OpHandle>(module, "Op").def_prop_ro("name", [](OpHandle self) {
    return self.op->name();
  });
  module.def("find_op", [](std::string_view name) { return OpHandle{&find_op(name)}; });

  static std::array<PyMethodDef, 3> methods{
      method("apply", &apply_entry), method("result_dtypes", &result_dtypes_entry), PyMethodDef{}};
  if (PyModule_AddFunctions(module.ptr(), methods.data()) < 0) throw nb::python_error();
}

}  // namespace ndfold::python
