/// Nested sequences. NumPy finds their shape and dtype; here is what it does not do, or not right.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <unordered_map>
#include <utility>

#include "errors.h"
#include "module.h"
#include "ndfold/error.h"
#include "number.h"
#include "numpy_api.h"

namespace ndfold::python {
namespace {

bool is_scalar(nb::handle value) {
  PyObject* object = value.ptr();
  return PyLong_Check(object) || PyFloat_Check(object) || PyComplex_Check(object) ||
         PyArray_IsScalar(object, Number) || PyArray_IsScalar(object, Bool);
}

bool is_array(nb::handle value) {
  if (PyList_CheckExact(value.ptr()) || PyTuple_CheckExact(value.ptr())) return false;
  if (PyType_Check(value.ptr()) || PyUnicode_Check(value.ptr())) return false;
  return PyObject_CheckBuffer(value.ptr()) || nb::hasattr(value, "__dlpack__") ||
         nb::hasattr(value, "__array__") || nb::hasattr(value, "__array_interface__") ||
         nb::hasattr(value, "__array_struct__");
}

/// A snapshot, since an item's own code may change a list while it is read.
nb::tuple items_of(nb::handle sequence) {
  if (PySequence_Check(sequence.ptr()) == 0 || PyUnicode_Check(sequence.ptr()) ||
      PySequence_Size(sequence.ptr()) < 0) {
    PyErr_Clear();
    throw Error(ErrorKind::kType, std::string("unsupported dtype ") +
                                      Py_TYPE(sequence.ptr())->tp_name + ": " + quoted(sequence) +
                                      " is not a number, an array or a sequence of them");
  }
  return nb::steal<nb::tuple>(checked(PySequence_Tuple(sequence.ptr())).release());
}

[[noreturn]] void throw_too_deep() {
  throw Error(ErrorKind::kValue, "the sequence is nested without end, or deeper than the " +
                                     std::to_string(kMaxDimensions) + " dimensions of a tensor");
}

/// Finds the arrays in a sequence, and refuses one that NumPy would explore for ever.
class Survey {
 public:
  nb::list arrays_in(nb::handle sequence) && {
    // Sixty lists that each hold the next one twice take no memory, but have 2^60 items.
    constexpr double kMostItems = 0x1p36;
    if (visit(sequence, 0).items > kMostItems) {
      throw Error(ErrorKind::kMemory, "the sequence has more than 2^36 items");
    }
    return std::move(arrays_);
  }

 private:
  struct Extent {
    std::size_t height = 0;
    double items = 1;
  };

  Extent visit(nb::handle value, std::size_t depth) {
    if (is_scalar(value)) return {};
    if (is_array(value)) {
      arrays_.append(value);
      return {};
    }
    if (const auto known = visited_.find(value.ptr()); known != visited_.end()) {
      if (depth + known->second.height > kMaxDimensions) throw_too_deep();
      return known->second;
    }
    if (depth == kMaxDimensions) throw_too_deep();
    // One reference is its parent's, and one is the snapshot's.
    const bool is_shared = Py_REFCNT(value.ptr()) > 2;
    Extent extent{.height = 1};
    for (const nb::handle item : items_of(value)) {
      const Extent inner = visit(item, depth + 1);
      extent = {std::max(extent.height, inner.height + 1), extent.items + inner.items};
    }
    if (is_shared) {
      visited_.emplace(value.ptr(), extent);
      kept_alive_.append(value);
    }
    return extent;
  }

  nb::list arrays_;
  std::unordered_map<PyObject*, Extent> visited_;
  nb::list kept_alive_;  // So that no address in `visited_` is used again.
};

Shape shape_of_first_items(nb::handle nested) {
  Shape shape;
  for (nb::object value = nb::borrow(nested); !is_scalar(value);) {
    if (shape.size() == kMaxDimensions) throw_too_deep();
    const nb::tuple items = items_of(value);
    shape.push_back(static_cast<std::int64_t>(items.size()));
    if (items.empty()) break;
    value = items[0];
  }
  return shape;
}

[[noreturn]] void throw_ragged(const Shape& shape, std::size_t axis) {
  throw Error(ErrorKind::kValue, "the sequence is inhomogeneous after " + std::to_string(axis) +
                                     " dimension(s); its first items have shape " +
                                     to_string(shape));
}

/// Stores the numbers of `value` from `next` on, and returns their end.
std::byte* store_numbers(nb::handle value, const Tensor& result, std::size_t axis,
                         std::byte* next) {
  const Shape& shape = result.shape();
  if (is_scalar(value) != (axis == shape.size())) throw_ragged(shape, axis);
  if (axis == shape.size()) {
    const int size = itemsize(result.dtype());
    std::memcpy(next, number_as(value, result.dtype()).data(), size);
    return next + size;
  }
  const nb::tuple items = items_of(value);
  if (std::cmp_not_equal(items.size(), shape[axis])) throw_ragged(shape, axis);
  for (const nb::handle item : items) next = store_numbers(item, result, axis + 1, next);
  return next;
}

/// NumPy would round some of the numbers twice, and not saturate others.
Tensor from_numbers(nb::handle nested, DType dtype) {
  Tensor result = Tensor::empty(shape_of_first_items(nested), dtype);
  store_numbers(nested, result, 0, result.mutable_data());
  return result;
}

}  // namespace

void bind_nested(nb::module_& module) {
  module.def(
      "arrays_in", [](nb::handle nested) { return Survey().arrays_in(nested); }, nb::arg().none());
  module.def("is_array", &is_array, nb::arg().none());
  module.def("from_numbers", &from_numbers);
}

}  // namespace ndfold::python
