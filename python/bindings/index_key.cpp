#include "index_key.h"

#include <cstdint>
#include <string_view>

#include "attributes.h"

namespace ndfold::python {
namespace {

/// Some libraries give `__index__` to masks and to any array of one element, which as indices mean
/// something else.
bool is_mask_or_array(nb::handle part) {
  if (PyLong_Check(part.ptr())) return PyBool_Check(part.ptr());
  const nb::str dtype(nb::getattr(part, "dtype", nb::none()));
  return std::string_view(dtype.c_str()).ends_with("bool") ||
         nb::getattr(part, "ndim", nb::int_(0)).not_equal(nb::int_(0));
}

std::int64_t parse_position(nb::handle part) {
  if (!is_mask_or_array(part)) {
    const std::int64_t position = PyLong_AsLongLong(part.ptr());
    if (position != -1 || PyErr_Occurred() == nullptr) return position;
    if (PyErr_ExceptionMatches(PyExc_OverflowError) != 0) {
      reject(ErrorKind::kIndex, "an index must fit in 64 bits", part);
    }
  }
  reject(ErrorKind::kIndex,
         "an index is made of integers, slices, None, ... and arrays of integers or bools", part);
}

/// Python turns missing and huge bounds into the extremes of 64 bits, which stop at the same ends.
Slice parse_slice(nb::handle part) {
  Py_ssize_t start = 0;
  Py_ssize_t stop = 0;
  Py_ssize_t step = 0;
  if (PySlice_Unpack(part.ptr(), &start, &stop, &step) < 0) throw nb::python_error();
  return {start, stop, step};
}

Index parse_part(nb::handle part) {
  if (PySlice_Check(part.ptr())) return parse_slice(part);
  if (part.is_none()) return kNewAxis;
  if (part.ptr() == Py_Ellipsis) return kEllipsis;
  return parse_position(part);
}

}  // namespace

std::vector<Index> parse_index_key(nb::handle key) {
  if (!PyTuple_Check(key.ptr())) return {parse_part(key)};
  std::vector<Index> parts;
  parts.reserve(PyTuple_GET_SIZE(key.ptr()));
  for (const nb::handle part : nb::borrow<nb::tuple>(key)) parts.push_back(parse_part(part));
  return parts;
}

}  // namespace ndfold::python
