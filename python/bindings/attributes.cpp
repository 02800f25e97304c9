#include "attributes.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "dtype.h"
#include "errors.h"
#include "ndarray.h"
#include "ndfold/error.h"
#include "numpy_api.h"

namespace ndfold::python {
namespace {

/// Replaces the pending Python error, if any, which would not name the argument.
[[noreturn]] void reject(ErrorKind kind, const char* expectation, nb::handle value) {
  PyErr_Clear();
  throw Error(kind, std::string(expectation) + ", got " + quoted(value));
}

std::int64_t parse_axis(nb::handle value) {
  constexpr const char* kExpected = "axis must be None, an integer or a tuple of integers";
  if (PyBool_Check(value.ptr())) reject(ErrorKind::kType, kExpected, value);
  const std::int64_t axis = PyLong_AsLongLong(value.ptr());
  if (axis != -1 || PyErr_Occurred() == nullptr) return axis;
  if (PyErr_ExceptionMatches(PyExc_OverflowError) != 0) {
    reject(ErrorKind::kOverflow, "axis must fit in 64 bits", value);
  }
  reject(ErrorKind::kType, kExpected, value);
}

bool parse_flag(nb::handle value) {
  if (!PyIndex_Check(value.ptr()) && !PyArray_IsScalar(value.ptr(), Bool)) {
    reject(ErrorKind::kType, "a flag such as keepdims must be True or False", value);
  }
  const int truth = PyObject_IsTrue(value.ptr());
  if (truth < 0) throw nb::python_error();
  return truth != 0;
}

double parse_real(nb::handle value, const char* expectation) {
  const double real = PyFloat_AsDouble(value.ptr());
  if (real == -1 && PyErr_Occurred() != nullptr) {
    const bool too_large = PyErr_ExceptionMatches(PyExc_OverflowError) != 0;
    reject(too_large ? ErrorKind::kOverflow : ErrorKind::kType, expectation, value);
  }
  return real;
}

/// Keeps the value's own dtype, so that the engine's cast is its only rounding.
Scalar parse_initial(nb::handle value) {
  constexpr const char* kExpected = "initial must be a real number";
  const nb::object array = checked(PyArray_FROM_O(value.ptr()));
  auto* raw = reinterpret_cast<PyArrayObject*>(array.ptr());
  if (PyArray_NDIM(raw) > 0) reject(ErrorKind::kValue, kExpected, value);
  if (PyArray_ISCOMPLEX(raw) || PyArray_ISSTRING(raw)) reject(ErrorKind::kType, kExpected, value);
  if (!PyArray_ISOBJECT(raw)) return view_of_ndarray(array).at();
  return parse_real(value, kExpected);
}

bool spells(nb::handle value, const char* text) {
  return PyUnicode_Check(value.ptr()) && PyUnicode_CompareWithASCIIString(value.ptr(), text) == 0;
}

Skip parse_skip(nb::handle value) {
  if (spells(value, "nan")) return Skip::kNan;
  if (spells(value, "nonfinite")) return Skip::kNonFinite;
  reject(ErrorKind::kValue, "skip must be None, 'nan' or 'nonfinite'", value);
}

std::vector<std::string> parse_statistics(nb::handle value) {
  std::vector<std::string> names;
  for (const nb::handle name : value) {
    Py_ssize_t length = 0;
    const char* text = PyUnicode_AsUTF8AndSize(name.ptr(), &length);
    if (text == nullptr) reject(ErrorKind::kType, "a statistic must be a string", name);
    names.emplace_back(text, length);
  }
  return names;
}

using Value = nb::handle;

constexpr auto kParsers = std::to_array<AttributeParser>({
    {"axis", [](Value v, Attributes& a) { a.axis = parse_axes(v); }},
    {"keepdims", [](Value v, Attributes& a) { a.keepdims = parse_flag(v); }},
    {"dtype", [](Value v, Attributes& a) { a.dtype = parse_dtype(v); }},
    {"initial", [](Value v, Attributes& a) { a.initial = parse_initial(v); }},
    {"ddof", [](Value v, Attributes& a) { a.ddof = parse_real(v, "ddof must be a real number"); }},
    {"ord", [](Value v, Attributes& a) { a.ord = parse_real(v, "ord must be a real number"); }},
    {"round_to", [](Value v, Attributes& a) { a.round_to = parse_dtype(v); }},
    {"skip", [](Value v, Attributes& a) { a.skip = parse_skip(v); }},
    {"where_inverted", [](Value v, Attributes& a) { a.where_inverted = parse_flag(v); }},
    {"statistics", [](Value v, Attributes& a) { a.statistics = parse_statistics(v); }},
});

}  // namespace

Axes parse_axes(nb::handle value) {
  if (!PyTuple_Check(value.ptr())) return parse_axis(value);
  Dims axes;
  for (const nb::handle axis : nb::borrow<nb::tuple>(value)) axes.push_back(parse_axis(axis));
  return Axes(std::move(axes));
}

const AttributeParser& attribute_parser(nb::handle keyword) {
  static const auto interned = [] {
    std::array<PyObject*, kParsers.size()> keywords{};
    for (std::size_t i = 0; i < kParsers.size(); ++i) {
      keywords[i] = PyUnicode_InternFromString(kParsers[i].keyword);
    }
    return keywords;
  }();
  // Keywords written in source code are interned, so an address nearly always finds them.
  for (std::size_t i = 0; i < kParsers.size(); ++i) {
    if (keyword.ptr() == interned[i]) return kParsers[i];
  }
  for (const AttributeParser& parser : kParsers) {
    if (spells(keyword, parser.keyword)) return parser;
  }
  throw Error(ErrorKind::kType, "unexpected keyword argument " + quoted(keyword));
}

}  // namespace ndfold::python
