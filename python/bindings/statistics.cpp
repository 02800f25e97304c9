/// The table of statistics, for the Python code that would otherwise list them again.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include "module.h"
#include "ops/reductions/declarations.h"

namespace ndfold::python {

void bind_statistics(nb::module_& module) {
  using Row = StatisticDeclaration;
  nb::class_<Row>(module, "Statistic")
      .def_ro("name", &Row::name)
      .def_ro("order", &Row::order)
      .def_prop_ro("is_op", [](const Row& row) { return (row.offered & kAsOp) != 0; })
      .def_prop_ro("streams", [](const Row& row) { return (row.offered & kInStreams) != 0; })
      .def_prop_ro("skips_nan", [](const Row& row) { return row.skip == Skip::kNan; })
      .def_prop_ro("takes_ddof", [](const Row& row) { return (row.accepts & kDdof) != 0; })
      .def_prop_ro("needs_values", [](const Row& row) { return (row.accepts & kEmpty) == 0; })
      .def_prop_ro("takes_weights",
                   [](const Row& row) { return row.statistic.second == Second::kWeight; })
      .def_prop_ro("finds_position", [](const Row& row) { return row.statistic.finds_position(); })
      .def_prop_ro("needs_labels", [](const Row& row) { return row.needs_labels(); })
      .def_prop_ro("takes_q", [](const Row& row) { return row.takes_q(); })
      .def_prop_ro("is_count", [](const Row& row) { return row.is_count(); })
      .def_prop_ro("rounds", [](const Row& row) { return row.rounds(); });
  nb::dict rows;
  for (const Row& row : kDeclarations) rows[nb::cast(row.name)] = nb::cast(row);
  module.attr("STATISTICS") = rows;
}

}  // namespace ndfold::python
