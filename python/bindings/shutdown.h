#pragma once

/// Once the interpreter is finalising, Python before 3.14 ends a daemon thread that asks for the
/// GIL with `pthread_exit`. That unwinds the stack, which would abort the process at the first
/// `noexcept` frame or handler, and release Python objects without the GIL on the way. Such a
/// thread is put to sleep instead, as later versions of Python do.

#include <exception>

namespace ndfold::python {

/// Covers the `noexcept` frames, from the moment that the interpreter starts to exit.
void spare_daemon_threads_at_exit();

/// For a `catch (...)` block. The unwinding of an ending thread is no C++ exception.
void sleep_if_thread_is_ending(const std::exception_ptr& caught = std::current_exception());

/// Calls Python code, in such a way that the end of its thread unwinds none of the caller.
template <class Call>
decltype(auto) entering_python(const Call& call) {
  try {
    return call();
  } catch (...) {
    sleep_if_thread_is_ending();
    throw;
  }
}

}  // namespace ndfold::python
