#include "ndfold/onnx.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "module.h"
#include "unlocked.h"

namespace ndfold::python {
namespace {

std::vector<Tensor> run_onnx_node(const onnx::Node& node,
                                  const std::vector<std::optional<Tensor>>& given,
                                  std::optional<std::int64_t> opset, bool allows_views) {
  const Unlocked unlocked;
  std::vector<Tensor> inputs;
  inputs.reserve(given.size());
  for (const auto& input : given) inputs.push_back(input.value_or(Tensor()));
  return onnx::run_node(node, inputs, {opset, allows_views});
}

}  // namespace

void bind_onnx(nb::module_& module) {
  nb::class_<onnx::Node>(module, "OnnxNode")
      .def("__init__",
           [](onnx::Node* self, std::string op_type, std::size_t output_count) {
             new (self) onnx::Node{std::move(op_type), {}, output_count};
           })
      .def("add_attribute",
           [](onnx::Node& self, std::string name, decltype(onnx::Attribute::value) value) {
             self.attributes.push_back({std::move(name), std::move(value)});
           })
      .def("check", &onnx::check_node)
      .def("run", &run_onnx_node, nb::arg(), nb::arg().none(), nb::arg());
  module.def("onnx_operator_names", &onnx::operator_names);
  module.def("onnx_dtype", &onnx::dtype_of_element_type);
  module.attr("NEWEST_ONNX_OPSET") = onnx::kNewestOpset;
}

}  // namespace ndfold::python
