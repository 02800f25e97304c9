/// The one Python entry to every op: `apply(op, *inputs, where=True, out=None, **attributes)`.
///
/// It is a plain vectorcall function, because on a small array the call is most of the time. NumPy
/// arrays, Tensors and Python numbers are handled here. A call with any other operand goes to a
/// Python function, which converts the operands and calls again.

#include "apply.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "attributes.h"
#include "errors.h"
#include "in_place.h"
#include "module.h"
#include "ndarray.h"
#include "ndfold/dialects.h"
#include "ndfold/error.h"
#include "ndfold/op.h"
#include "number.h"
#include "numpy_api.h"
#include "shutdown.h"
#include "unlocked.h"

namespace ndfold::python {
namespace {

/// Up to here the op is over in about the time that handing over the GIL takes.
constexpr std::int64_t kMostElementsUnderGil = 4096;

struct InternedKeywords {
  PyObject* where = PyUnicode_InternFromString("where");
  PyObject* out = PyUnicode_InternFromString("out");
  PyObject* axis = PyUnicode_InternFromString("axis");
};

bool is_keyword(PyObject* given, PyObject* interned) {
  return given == interned ||
         (PyUnicode_CHECK_INTERNED(given) == 0 && PyUnicode_Compare(given, interned) == 0);
}

bool is_ndarray(nb::handle operand) { return PyArray_CheckExact(operand.ptr()); }

bool is_tensor(nb::handle operand) { return nb::isinstance<Tensor>(operand); }

Tensor view_of(nb::handle operand) {
  if (is_ndarray(operand)) return view_of_ndarray(operand, owner_of(operand));
  return is_number(operand) ? weak_tensor(operand) : nb::cast<const Tensor&>(operand);
}

bool is_small(const Tensor& tensor) {
  // An empty input can still have a large result.
  return tensor.size() > 0 && tensor.size() <= kMostElementsUnderGil && tensor.device().is_cpu();
}

void warn_of_lost_imaginary_parts() {
  const nb::object category = nb::module_::import_("numpy.exceptions").attr("ComplexWarning");
  if (PyErr_WarnEx(category.ptr(), "Casting complex values to real discards the imaginary part",
                   /*stack_level=*/2) < 0) {
    throw nb::python_error();
  }
}

/// One call's arguments, sorted into operands and attributes.
class Call {
 public:
  Call(PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) {
    const OpHandle* handle = nullptr;
    if (count < 1 || !nb::try_cast(nb::handle(arguments[0]), handle) || handle == nullptr) {
      throw Error(ErrorKind::kType, "expected an op");
    }
    op_ = handle->op;
    gives_scalars_ = handle->gives_scalars;
    of_dialect_ = handle->of_dialect;
    operands_ = {arguments + 1, arguments + count};
    if (keywords == nullptr) return;
    naming_the_op([&] {
      for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(keywords); ++i) {
        PyObject* value = arguments[count + i];
        if (value != Py_None) read_keyword(PyTuple_GET_ITEM(keywords, i), value);
      }
    });
  }

  bool has_foreign_operand() const {
    const auto is_foreign_array = [](nb::handle operand) {
      return operand.is_valid() && !is_ndarray(operand) && !is_tensor(operand);
    };
    const auto is_foreign = [&](nb::handle operand) {
      return is_ndarray(operand) ? holds_times(operand)
                                 : !is_tensor(operand) && !is_number(operand);
    };
    return std::ranges::any_of(operands_, is_foreign) || is_foreign_array(where_) ||
           is_foreign_array(out_);
  }

  /// `out` if given, else one result alone or any other number in a tuple. Results are NumPy's if
  /// there are inputs and none is a Tensor.
  nb::object run() const {
    const InputList inputs = view_inputs();
    if (out_.is_valid()) {
      const Tensor out = naming_the_op([&] { return view_of(out_); });
      naming_the_op([&] { UpdateScope::check_write(out); });
      compute(inputs, &out);
      return nb::borrow(out_);
    }
    const Outputs outputs = compute(inputs, nullptr);
    const bool as_tensors = operands_.empty() || std::ranges::any_of(operands_, is_tensor);
    const auto wrap = [&](const Tensor& result) {
      if (as_tensors || result.node()) return nb::cast(result);
      return gives_scalars_ ? to_numpy_result(result) : to_ndarray(result);
    };
    if (outputs.size() == 1) return wrap(outputs[0]);
    nb::list results;
    for (const Tensor& output : outputs) results.append(wrap(output));
    return nb::tuple(results);
  }

  nb::object result_dtypes() const {
    nb::list dtypes;
    for (const TensorSpec& spec : infer(view_inputs())) dtypes.append(spec.dtype);
    return dtypes;
  }

  nb::object result_shape() const {
    nb::list extents;
    const OutputSpecs specs = infer(view_inputs());
    for (const std::int64_t extent : specs[0].shape) extents.append(extent);
    return nb::tuple(extents);
  }

 private:
  using InputList = SmallVector<Tensor, 3>;

  template <class Step>
  std::invoke_result_t<Step> naming_the_op(const Step& step) const {
    return on_behalf_of(op_->name(), step);
  }

  OutputSpecs infer(Inputs inputs) const { return ndfold::infer(*op_, inputs, attributes_); }

  void read_keyword(PyObject* keyword, PyObject* value) {
    static const InternedKeywords interned;
    if (is_keyword(keyword, interned.where)) {
      if (value != Py_True) where_ = value;
    } else if (is_keyword(keyword, interned.out)) {
      out_ = value;
    } else if (of_dialect_ && is_keyword(keyword, interned.axis)) {
      parse_axes_as_written(value, attributes_);
    } else {
      const bool had_initial = attributes_.initial.has_value();
      attribute_parser(keyword).parse(value, attributes_);
      if (!had_initial && attributes_.initial && PyLong_Check(value) &&
          is_floating(attributes_.initial->dtype())) {
        huge_initial_ = value;
      }
    }
  }

  InputList view_inputs() const {
    return naming_the_op([&] {
      InputList inputs;
      for (PyObject* operand : operands_) inputs.append_result_of([&] { return view_of(operand); });
      if (attributes_.dtype) {
        for (Tensor& input : inputs) prepare_for_cast(input, *attributes_.dtype);
      }
      if (where_.is_valid()) inputs.push_back(view_of(where_));
      return inputs;
    });
  }

  /// Whether `dtype` or `out` is about to make real numbers of complex ones.
  bool loses_imaginary_parts(Inputs inputs, const Tensor* out) const {
    const auto is_real = [](DType dtype) { return dtype != DType::kBool && !is_complex(dtype); };
    if (!attributes_.dtype && out == nullptr) return false;
    const bool has_model = op_->has_model() && !inputs.empty();
    if (std::ranges::none_of(inputs.subspan(has_model ? 1 : 0), is_complex, &Tensor::dtype))
      return false;
    const OutputSpecs specs = infer(inputs);
    if (attributes_.dtype && is_real(*attributes_.dtype)) return true;
    const bool is_cast = is_complex(specs[0].dtype) || op_->stores_into_first();
    return out != nullptr && is_real(out->dtype()) && is_cast;
  }

  Outputs compute(Inputs inputs, const Tensor* out) const {
    if (huge_initial_.is_valid() && !is_inexact(infer(inputs)[0].dtype)) {
      throw Error(ErrorKind::kOverflow,
                  "initial " + quoted(huge_initial_) + " is out of bounds for an integer result")
          .blaming(op_->name());
    }
    if (loses_imaginary_parts(inputs, out)) warn_of_lost_imaginary_parts();
    const bool is_quick = !inputs.empty() && std::ranges::all_of(inputs, is_small) &&
                          (out == nullptr || is_small(*out));
    if (is_quick) return ndfold::apply(*op_, inputs, attributes_, out);
    const Unlocked unlocked;
    return ndfold::apply(*op_, inputs, attributes_, out);
  }

  const Op* op_ = nullptr;
  bool gives_scalars_ = true;
  bool of_dialect_ = false;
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
    return entering_python(
        [&] { return PyObject_Vectorcall(hook.ptr(), arguments, count, keywords); });
  } catch (...) {
    restore_current_exception();
    return nullptr;
  }
}

template <nb::object (Call::*kQuestion)() const>
PyObject* question_entry(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count,
                         PyObject* keywords) {
  try {
    return (Call(arguments, count, keywords).*kQuestion)().release().ptr();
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
  const auto call = [&](const Attributes& attributes) {
    // The caller's reference keeps the array alive, since a reduction returns no view of it.
    const Tensor x = on_behalf_of(op.name(), [&] { return view_of_ndarray(array); });
    if (is_small(x)) return to_numpy_result(apply(op, {&x, 1}, attributes)[0]);
    const auto apply_unlocked = [&] {
      const Unlocked unlocked;
      return apply(op, {&x, 1}, attributes);
    };
    return to_numpy_result(apply_unlocked()[0]);
  };
  static const Attributes kDefaults;
  if (axis.is_none()) return call(kDefaults);
  Attributes attributes;
  attributes.axis = on_behalf_of(op.name(), [&] { return parse_axes(axis); });
  return call(attributes);
}

void bind_apply(nb::module_& module) {
  nb::class_<OpHandle>(module, "Op").def_prop_ro("name", [](OpHandle self) {
    return self.op->name();
  });
  module.def("op_names", &op_names);
  module.def(
      "find_op",
      [](std::string_view name, bool gives_scalars) {
        const bool of_dialect = name.find('.') != std::string_view::npos;
        return OpHandle{of_dialect ? &find_dialect_op(name) : &find_op(name), gives_scalars,
                        of_dialect};
      },
      nb::arg("name"), nb::kw_only(), nb::arg("gives_scalars") = true);

  static std::array<PyMethodDef, 4> methods{
      method("apply", &apply_entry), method("result_dtypes", &question_entry<&Call::result_dtypes>),
      method("result_shape", &question_entry<&Call::result_shape>), PyMethodDef{}};
  if (PyModule_AddFunctions(module.ptr(), methods.data()) < 0) throw nb::python_error();
}

}  // namespace ndfold::python
