#include "module.h"

#include "errors.h"
#include "shutdown.h"
#include "unlocked.h"

#define NDFOLD_OWNS_NUMPY_API
#include "numpy_api.h"

NB_MODULE(_ndfold_core, module) {
  using namespace ndfold::python;

  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
  // Other libraries' caches may hold our objects until the process ends.
  nb::set_leak_warnings(false);
  translate_errors();
  spare_daemon_threads_at_exit();
  Unlocked::find_main_thread();
  bind_dtype(module);
  bind_tensor(module);
  bind_nested(module);
  bind_promotion(module);
  bind_apply(module);
  bind_dialects(module);
  bind_onnx(module);
  bind_ggml(module);
  bind_shortcut(module);
  bind_runtime(module);
  bind_mapped_file(module);
  bind_transforms(module);
  bind_statistics(module);
  bind_accumulator(module);
}
