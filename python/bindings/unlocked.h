#pragma once

#include <pthread.h>

#include "module.h"
#include "ndfold/runtime.h"

namespace ndfold::python {

/// Releases the GIL for a long call, which a signal's handler can still end, as with Ctrl-C.
class Unlocked {
 public:
  /// Only the main thread runs handlers, so no other need wait for the GIL to ask.
  static void find_main_thread() {
    main_thread_ = nb::cast<unsigned long>(
        nb::module_::import_("threading").attr("main_thread")().attr("ident"));
    // In a child, the thread that forked is the main one.
    pthread_atfork(nullptr, nullptr, [] { main_thread_ = PyThread_get_thread_ident(); });
  }

 private:
  static void run_handlers() {
    if (PyThread_get_thread_ident() != main_thread_) return;
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() < 0) throw nb::python_error();
  }

  static inline unsigned long main_thread_ = 0;
  InterruptScope interrupts_{run_handlers};
  nb::gil_scoped_release released_;
};

}  // namespace ndfold::python
