#pragma once

#include "module.h"
#include "ndfold/error.h"
#include "ndfold/op.h"

namespace ndfold::python {

/// A keyword argument, and how its value goes into Attributes. None leaves the default.
struct AttributeParser {
  const char* keyword;
  void (*parse)(nb::handle value, Attributes& attributes);
};

/// The parser for a keyword. Throws if there is none.
const AttributeParser& attribute_parser(nb::handle keyword);

/// Refuses an argument. It replaces the pending Python error, if any, which would not name it.
[[noreturn]] void reject(ErrorKind kind, const char* expectation, nb::handle value);

/// An integer or a tuple of them.
Axes parse_axes(nb::handle value);

/// For a dialect: an integer or any sequence of them, and which of those it was.
void parse_axes_as_written(nb::handle value, Attributes& attributes);

Ties parse_ties(nb::handle value);
AtZero parse_at_zero(nb::handle value);

}  // namespace ndfold::python
