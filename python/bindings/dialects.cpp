#include "ndfold/dialects.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "module.h"

namespace ndfold::python {

void bind_dialects(nb::module_& module) {
  nb::class_<Comparison::Answer>(module, "Answer")
      .def_ro("outcome", &Comparison::Answer::outcome)
      .def_ro("dialects", &Comparison::Answer::dialects);
  nb::class_<Comparison::Difference>(module, "Difference")
      .def_ro("situation", &Comparison::Difference::situation)
      .def_ro("answers", &Comparison::Difference::answers);
  nb::class_<Comparison>(module, "Comparison")
      .def_ro("op", &Comparison::op)
      .def_ro("functions", &Comparison::functions)
      .def_ro("differences", &Comparison::differences);
  module.def("compare_dialects", &compare_dialects);
  module.def("compared_ops", &compared_ops);
  module.def("dialect_op_names", &dialect_op_names);
}

}  // namespace ndfold::python
