#include "attributes.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "dtype.h"
#include "errors.h"
#include "index_key.h"
#include "ndarray.h"
#include "ndfold/error.h"
#include "number.h"
#include "numpy_api.h"

namespace ndfold::python {
namespace {

std::int64_t parse_integer(nb::handle value, const char* expectation,
                           ErrorKind too_large = ErrorKind::kOverflow) {
  if (PyBool_Check(value.ptr())) reject(ErrorKind::kType, expectation, value);
  const std::int64_t integer = PyLong_AsLongLong(value.ptr());
  if (integer != -1 || PyErr_Occurred() == nullptr) return integer;
  if (PyErr_ExceptionMatches(PyExc_OverflowError) != 0) {
    reject(too_large, (std::string(expectation) + ", and must fit in 64 bits").c_str(), value);
  }
  reject(ErrorKind::kType, expectation, value);
}

std::int64_t parse_axis(nb::handle value) {
  return parse_integer(value, "axis must be None, an integer or a tuple of integers");
}

/// An integer, or any sequence with one for each dimension.
Dims parse_dims(nb::handle value, const char* expectation) {
  const auto parse = [&](nb::handle entry) {
    return parse_integer(entry, expectation, ErrorKind::kValue);
  };
  const Py_ssize_t count = PySequence_Check(value.ptr()) != 0 ? PySequence_Size(value.ptr()) : -1;
  PyErr_Clear();  // An array of no dimensions is a sequence without a length.
  if (count < 0) return {parse(value)};
  if (count > kMaxDimensions) reject(ErrorKind::kValue, "there are at most 64 dimensions", value);
  Dims dims;
  for (Py_ssize_t i = 0; i < count; ++i) {
    dims.push_back(parse(checked(PySequence_GetItem(value.ptr(), i))));
  }
  return dims;
}

Axes parse_axis_list(nb::handle value) { return Axes(parse_dims(value, "axes must be integers")); }

bool parse_flag(nb::handle value) {
  if (!PyIndex_Check(value.ptr()) && !PyArray_IsScalar(value.ptr(), Bool)) {
    reject(ErrorKind::kType, "a flag such as keepdims must be True or False", value);
  }
  const int truth = PyObject_IsTrue(value.ptr());
  if (truth < 0) throw nb::python_error();
  return truth != 0;
}

/// Reading an array as a number would lose its derivatives, its mask or its unit.
void require_plain(nb::handle value) {
  if (is_number(value) || PyArray_IsScalar(value.ptr(), Generic)) return;
  if (!nb::hasattr(value, "__dlpack__") && !nb::hasattr(value, "__array__")) return;
  const nb::object objection =
      nb::module_::import_("ndfold._ndfold_core").attr("objection_to_option")(value);
  if (!objection.is_none()) throw Error(ErrorKind::kType, nb::str(objection).c_str());
}

double parse_real(nb::handle value, const char* expectation) {
  require_plain(value);
  const double real = PyFloat_AsDouble(value.ptr());
  if (real == -1 && PyErr_Occurred() != nullptr) {
    const bool too_large = PyErr_ExceptionMatches(PyExc_OverflowError) != 0;
    reject(too_large ? ErrorKind::kOverflow : ErrorKind::kType, expectation, value);
  }
  return real;
}

/// Keeps the value's own dtype, so that the engine's cast is its only rounding.
Scalar parse_initial(nb::handle value) {
  constexpr const char* kExpected = "initial must be a number";
  require_plain(value);
  const bool is_text = PyUnicode_Check(value.ptr()) || PyBytes_Check(value.ptr());
  // NumPy would explore a sequence that contains itself for ever.
  if (PySequence_Check(value.ptr()) != 0 && !is_text && !nb::hasattr(value, "__array__")) {
    reject(ErrorKind::kValue, kExpected, value);
  }
  const nb::object array = checked(PyArray_FROM_O(value.ptr()));
  auto* raw = reinterpret_cast<PyArrayObject*>(array.ptr());
  if (PyArray_NDIM(raw) > 0) reject(ErrorKind::kValue, kExpected, value);
  if (PyArray_ISSTRING(raw)) reject(ErrorKind::kType, kExpected, value);
  if (!PyArray_ISOBJECT(raw)) return view_of_ndarray(array).at();
  return with_side(value, parse_real(value, kExpected));
}

bool spells(nb::handle value, const char* text) {
  return PyUnicode_Check(value.ptr()) && PyUnicode_CompareWithASCIIString(value.ptr(), text) == 0;
}

template <class Choice>
Choice parse_choice(nb::handle value, const char* expectation,
                    std::initializer_list<std::pair<const char*, Choice>> choices) {
  for (const auto& [spelling, choice] : choices) {
    if (spells(value, spelling)) return choice;
  }
  reject(ErrorKind::kValue, expectation, value);
}

void parse_order_of_norm(nb::handle value, Attributes& attributes) {
  if (!PyUnicode_Check(value.ptr())) {
    attributes.ord = parse_real(value, "ord must be a real number or a name");
  } else if (spells(value, "euclidean")) {
    attributes.norm_name = NormName::kEuclidean;
  } else if (spells(value, "fro")) {
    attributes.norm_name = NormName::kFrobenius;
  } else if (spells(value, "nuc")) {
    attributes.norm_name = NormName::kNuclear;
  } else {
    reject(ErrorKind::kValue, "ord must be a number, or for a matrix 'fro' or 'nuc'", value);
  }
}

Skip parse_skip(nb::handle value) {
  return parse_choice<Skip>(value, "skip must be None, 'nan' or 'nonfinite'",
                            {{"nan", Skip::kNan}, {"nonfinite", Skip::kNonFinite}});
}

Order parse_order(nb::handle value) {
  return parse_choice<Order>(value, "order must be 'C' or 'F'",
                             {{"C", Order::kRowMajor}, {"F", Order::kColumnMajor}});
}

Casting parse_casting(nb::handle value) {
  using enum Casting;
  return parse_choice<Casting>(value,
                               "casting must be 'no', 'equiv', 'safe', 'same_kind' or 'unsafe'",
                               {{"no", kNo},
                                {"equiv", kNo},
                                {"safe", kSafe},
                                {"same_kind", kSameKind},
                                {"unsafe", kUnsafe}});
}

OutOfBounds parse_mode(nb::handle value) {
  using enum OutOfBounds;
  return parse_choice<OutOfBounds>(value, "mode must be 'raise', 'wrap' or 'clip'",
                                   {{"raise", kRaise}, {"wrap", kWrap}, {"clip", kClip}});
}

QuantileMethod parse_method(nb::handle value) {
  using enum QuantileMethod;
  return parse_choice<QuantileMethod>(
      value, "method must be 'linear', 'lower', 'higher', 'nearest', 'midpoint' or 'inverted_cdf'",
      {{"linear", kLinear},
       {"lower", kLower},
       {"higher", kHigher},
       {"nearest", kNearest},
       {"midpoint", kMidpoint},
       {"inverted_cdf", kInvertedCdf}});
}

LossReduction parse_reduction(nb::handle value) {
  using enum LossReduction;
  return parse_choice<LossReduction>(value, "reduction must be 'none', 'sum' or 'mean'",
                                     {{"none", kNone}, {"sum", kSum}, {"mean", kMean}});
}

void parse_label_smoothing(nb::handle value, Attributes& attributes) {
  attributes.label_smoothing = parse_real(value, "label_smoothing must be a real number");
}

Scalar parse_window(nb::handle value) {
  constexpr const char* kExpected = "window must be a number";
  if (PyIndex_Check(value.ptr()) != 0) return parse_integer(value, kExpected);
  return parse_real(value, kExpected);
}

Device parse_device(nb::handle value) { return Device::parse(nb::str(value).c_str()); }

/// A tuple of three Python numbers.
Range parse_range(nb::handle value) {
  const auto bound = [&](int place) {
    const nb::object number = value[place];
    if (!is_number(number)) reject(ErrorKind::kType, "a range is made of numbers", number);
    return weak_tensor(number).at();
  };
  return {bound(0), bound(1), bound(2)};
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
    {"ord", parse_order_of_norm},
    {"has_mean", [](Value v, Attributes& a) { a.has_mean = parse_flag(v); }},
    {"with_total", [](Value v, Attributes& a) { a.with_total = parse_flag(v); }},
    {"round_to", [](Value v, Attributes& a) { a.round_to = parse_dtype(v); }},
    {"skip", [](Value v, Attributes& a) { a.skip = parse_skip(v); }},
    {"where_inverted", [](Value v, Attributes& a) { a.where_inverted = parse_flag(v); }},
    {"statistics", [](Value v, Attributes& a) { a.statistics = parse_statistics(v); }},
    {"allows_zero_total", [](Value v, Attributes& a) { a.allows_zero_total = parse_flag(v); }},
    {"include_initial", [](Value v, Attributes& a) { a.include_initial = parse_flag(v); }},
    {"method", [](Value v, Attributes& a) { a.method = parse_method(v); }},
    {"bins", [](Value v, Attributes& a) { a.bins = parse_integer(v, "bins must be an integer"); }},
    {"density", [](Value v, Attributes& a) { a.density = parse_flag(v); }},
    {"reduction", [](Value v, Attributes& a) { a.reduction = parse_reduction(v); }},
    {"ignore_index",
     [](Value v, Attributes& a) { a.ignore_index = parse_integer(v, "expected a class index"); }},
    {"eps", [](Value v, Attributes& a) { a.eps = parse_real(v, "eps must be a real number"); }},
    {"groups", [](Value v, Attributes& a) { a.groups = parse_integer(v, "groups are counted"); }},
    {"bias_only", [](Value v, Attributes& a) { a.bias_only = parse_flag(v); }},
    {"index", [](Value v, Attributes& a) { a.index = parse_index_key(v); }},
    {"shape", [](Value v, Attributes& a) { a.shape = parse_dims(v, "a shape is of integers"); }},
    {"axes", [](Value v, Attributes& a) { a.axis = parse_axis_list(v); }},
    {"destination", [](Value v, Attributes& a) { a.destination = parse_axis_list(v); }},
    {"offset", [](Value v, Attributes& a) { a.offset = parse_integer(v, "expected an offset"); }},
    {"repeats", [](Value v, Attributes& a) { a.repeats = parse_dims(v, "reps must be integers"); }},
    {"order", [](Value v, Attributes& a) { a.order = parse_order(v); }},
    {"copy", [](Value v, Attributes& a) { a.copy = parse_flag(v) ? Copy::kAlways : Copy::kNever; }},
    {"casting", [](Value v, Attributes& a) { a.casting = parse_casting(v); }},
    {"out_of_bounds", [](Value v, Attributes& a) { a.out_of_bounds = parse_mode(v); }},
    {"device", [](Value v, Attributes& a) { a.device = parse_device(v); }},
    {"range", [](Value v, Attributes& a) { a.range = parse_range(v); }},
    {"samples", [](Value v, Attributes& a) { a.samples = parse_integer(v, "num is an integer"); }},
    {"endpoint", [](Value v, Attributes& a) { a.endpoint = parse_flag(v); }},
    {"with_step", [](Value v, Attributes& a) { a.with_step = parse_flag(v); }},
    {"correction",
     [](Value v,
        Attributes& a) { a.correction = parse_real(v, "correction must be a real number"); }},
    {"exclusive", [](Value v, Attributes& a) { a.exclusive = parse_flag(v); }},
    {"reverse", [](Value v, Attributes& a) { a.reverse = parse_flag(v); }},
    {"ties", [](Value v, Attributes& a) { a.ties = parse_ties(v); }},
    {"at_zero", [](Value v, Attributes& a) { a.at_zero = parse_at_zero(v); }},
    {"label_smoothing", parse_label_smoothing},
    {"has_weights", [](Value v, Attributes& a) { a.has_weights = parse_flag(v); }},
    {"bias", [](Value v, Attributes& a) { a.bias = parse_flag(v); }},
    {"fisher", [](Value v, Attributes& a) { a.fisher = parse_flag(v); }},
    {"size", [](Value v, Attributes& a) { a.size = parse_integer(v, "size must be an integer"); }},
    {"min_count",
     [](Value v, Attributes& a) { a.min_count = parse_integer(v, "min_count is an integer"); }},
    {"window", [](Value v, Attributes& a) { a.window = parse_window(v); }},
    {"center", [](Value v, Attributes& a) { a.center = parse_flag(v); }},
    {"has_times", [](Value v, Attributes& a) { a.has_times = parse_flag(v); }},
    {"has_frequencies", [](Value v, Attributes& a) { a.has_frequencies = parse_flag(v); }},
});

}  // namespace

void reject(ErrorKind kind, const char* expectation, nb::handle value) {
  PyErr_Clear();
  throw Error(kind, std::string(expectation) + ", got " + quoted(value));
}

Axes parse_axes(nb::handle value) {
  if (!PyTuple_Check(value.ptr())) return parse_axis(value);
  Dims axes;
  for (const nb::handle axis : nb::borrow<nb::tuple>(value)) axes.push_back(parse_axis(axis));
  return Axes(std::move(axes));
}

void parse_axes_as_written(nb::handle value, Attributes& attributes) {
  const bool is_integer = PyIndex_Check(value.ptr()) != 0 && PySequence_Size(value.ptr()) < 0;
  PyErr_Clear();
  attributes.axis = Axes(parse_dims(value, "axis must be None, an integer or integers"));
  attributes.axis_form = is_integer                   ? AxisForm::kInteger
                         : PyTuple_Check(value.ptr()) ? AxisForm::kTuple
                                                      : AxisForm::kList;
}

Ties parse_ties(nb::handle value) {
  return parse_choice<Ties>(
      value, "ties must be 'shared', 'first' or 'each'",
      {{"shared", Ties::kShared}, {"first", Ties::kFirst}, {"each", Ties::kEach}});
}

AtZero parse_at_zero(nb::handle value) {
  return parse_choice<AtZero>(value, "at_zero must be 'zero' or 'nan'",
                              {{"zero", AtZero::kZero}, {"nan", AtZero::kNan}});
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
