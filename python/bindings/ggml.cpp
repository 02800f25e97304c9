#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "module.h"
#include "ndfold/ggml_ops.h"
#include "unlocked.h"

namespace ndfold::python {

void bind_ggml(nb::module_& module) {
  module.def(
      "run_ggml",
      [](std::string_view name, const std::vector<Tensor>& inputs, std::optional<double> eps) {
        const Unlocked unlocked;
        return Tensor(apply(ggml::find_operator(name), inputs, {.eps = eps})[0]);
      },
      nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace ndfold::python
