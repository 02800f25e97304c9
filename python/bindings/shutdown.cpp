#include "shutdown.h"

#include <unistd.h>

#include "module.h"

namespace ndfold::python {
namespace {

unsigned long exiting_thread = 0;
std::terminate_handler usual_termination = nullptr;

void terminate_unless_thread_is_ending() {
  if (Py_IsInitialized() == 0 && PyThread_get_thread_ident() != exiting_thread) {
    sleep_if_thread_is_ending();
  }
  usual_termination();
}

}  // namespace

void spare_daemon_threads_at_exit() {
  nb::module_::import_("atexit").attr("register")(nb::cpp_function([] {
    exiting_thread = PyThread_get_thread_ident();
    usual_termination = std::set_terminate(terminate_unless_thread_is_ending);
  }));
}

void sleep_if_thread_is_ending(const std::exception_ptr& caught) {
  while (!caught) pause();
}

}  // namespace ndfold::python
