#pragma once

#include <nanobind/nanobind.h>

namespace ndfold::python {

namespace nb = nanobind;

void bind_accumulator(nb::module_& module);
void bind_apply(nb::module_& module);
void bind_dialects(nb::module_& module);
void bind_dtype(nb::module_& module);
void bind_ggml(nb::module_& module);
void bind_mapped_file(nb::module_& module);
void bind_nested(nb::module_& module);
void bind_onnx(nb::module_& module);
void bind_promotion(nb::module_& module);
void bind_runtime(nb::module_& module);
void bind_shortcut(nb::module_& module);
void bind_statistics(nb::module_& module);
void bind_tensor(nb::module_& module);
void bind_transforms(nb::module_& module);

}  // namespace ndfold::python
