/// Gradients and graph mode, for functions from a list of Tensors to a list of Tensors.

#include "ndfold/transforms.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <utility>

#include "attributes.h"
#include "in_place.h"
#include "module.h"
#include "shutdown.h"
#include "unlocked.h"

namespace ndfold::python {
namespace {

/// It is called while recording, and so with the GIL.
TensorFunction borrowed(nb::handle function, const Tensors& given, bool is_kept) {
  return [function, &given, is_kept](const Tensors& arguments) {
    const UpdateScope updates(given, is_kept);
    auto results = nb::cast<Tensors>(entering_python([&] { return function(arguments); }));
    updates.require_no_survivor(results);
    return results;
  };
}

Tensors pull_back(const Linearization& self, const std::vector<std::optional<Tensor>>& cotangents) {
  Tensors given;
  for (const auto& cotangent : cotangents) given.push_back(cotangent.value_or(Tensor()));
  return self.pull_back(given);
}

}  // namespace

void bind_transforms(nb::module_& module) {
  nb::class_<GradientRules>(module, "GradientRules")
      .def(
          "__init__",
          [](GradientRules* self, nb::handle ties, nb::handle at_zero) {
            new (self) GradientRules{parse_ties(ties), parse_at_zero(at_zero)};
          },
          nb::arg().none(), nb::arg().none());

  nb::class_<Linearization>(module, "Linearization")
      .def("__init__",
           [](Linearization* self, nb::handle function, const Tensors& arguments,
              GradientRules rules) {
             new (self)
                 Linearization(borrowed(function, arguments, /*is_kept=*/false), arguments, rules);
           })
      .def("values", &Linearization::values, nb::call_guard<Unlocked>())
      .def("pull_back", &pull_back, nb::call_guard<Unlocked>())
      .def(
          "value_and_grad",
          [](const Linearization& self) {
            ValuesAndGradients both = self.value_and_grad();
            return std::pair(std::move(both.values), std::move(both.gradients));
          },
          nb::call_guard<Unlocked>());

  nb::class_<Program>(module, "Program")
      .def(
          "__init__",
          [](Program* self, nb::handle function, const Tensors& arguments, bool is_kept) {
            std::vector<TensorSpec> signature;
            for (const Tensor& argument : arguments) signature.push_back(argument.spec());
            new (self) Program(borrowed(function, arguments, is_kept), signature);
          },
          nb::arg(), nb::arg(), nb::kw_only(), nb::arg("is_kept") = false)
      .def("__call__", &Program::operator(), nb::call_guard<Unlocked>())
      .def_prop_ro("is_reusable", &Program::is_reusable)
      .def_prop_ro("text", &Program::text);

  module.attr("CACHED_PROGRAMS") = Compiled::kCapacity;
  module.def("update_recorded", &UpdateScope::update_recorded);
  module.def("note_update", &UpdateScope::note_update);
}

}  // namespace ndfold::python
