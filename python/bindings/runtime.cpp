#include "ndfold/runtime.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstdint>

#include "module.h"
#include "shutdown.h"
#include "stream.h"
#include "unlocked.h"

namespace ndfold::python {
namespace {

using namespace nb::literals;

nb::dict redo_counts_as_dict() {
  const RedoCounts counts = redo_counts();
  nb::dict result;
  result["outputs"] = counts.outputs;
  result["values_in_levels"] = counts.values_in_levels;
  result["values_singly"] = counts.values_singly;
  return result;
}

std::vector<std::string> cuda_device_names() {
  std::vector<std::string> names;
  for (const Device device : cuda::devices()) names.push_back(to_string(device));
  return names;
}

void cuda_synchronize(std::string_view device) {
  const Unlocked unlocked;
  cuda::synchronize(Device::parse(device));
}

nb::object call_on_stream(std::intptr_t stream, const nb::callable& function) {
  const cuda::StreamScope scope(stream_from_number(stream));
  return entering_python(function);
}

nb::object call_on_one_thread(const nb::callable& function) {
  const OneThreadScope scope;
  return entering_python(function);
}

}  // namespace

void bind_runtime(nb::module_& module) {
  module.attr("__version__") = version();
  module.def("num_threads", &num_threads, "The most threads that one call uses.");
  module.def("set_num_threads", &set_num_threads, "count"_a,
             "Set the most threads that one call uses. No result depends on it.");
  module.def("call_on_one_thread", &call_on_one_thread);
  module.def("instruction_set", &instruction_set, "The instruction set in use.");
  module.def("instruction_sets", &instruction_sets,
             "The instruction sets that both this build and this processor have, weakest first.");
  module.def("cap_instruction_set", &cap_instruction_set, "name"_a,
             "Use the best instruction set up to 'baseline', 'avx2', 'avx512' or 'neon'.");
  module.def("redo_counts", &redo_counts_as_dict,
             "How much work the fast pass has left to the slower steps, in this process so far.\n\n"
             "'outputs' counts the results that neither proof settled. Of their terms,\n"
             "'values_in_levels' were summed in vectors and 'values_singly' one by one.");

  module.def("device_name", [](std::string_view name) { return to_string(Device::parse(name)); });
  module.def("cuda_is_built", &cuda::is_built);
  module.def("cuda_devices", &cuda_device_names);
  module.def("cuda_synchronize", &cuda_synchronize);
  module.def("current_stream", [] { return stream_to_number(cuda::current_stream()); });
  module.def("call_on_stream", &call_on_stream);
}

}  // namespace ndfold::python
