/// Files mapped for reading. Unlike Python's `mmap`, one holds no descriptor, and survives the loss
/// of its pages: if the file shrinks or its disk fails, it reads as zeros and says so afterwards.

#include <nanobind/ndarray.h>
#include <sys/mman.h>

#include <atomic>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>

#include "module.h"

namespace ndfold::python {
namespace {

/// A signal handler may take this, since no thread touches a mapping while it holds the lock.
class SpinLock {
 public:
  void lock() {
    while (is_held_.test_and_set(std::memory_order_acquire)) continue;
  }
  void unlock() { is_held_.clear(std::memory_order_release); }

 private:
  std::atomic_flag is_held_;
};

class MappedFile {
 public:
  MappedFile(int descriptor, std::size_t size)
      : start_(mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0)), size_(size) {
    if (start_ == MAP_FAILED) {
      PyErr_SetFromErrno(PyExc_OSError);
      throw nb::python_error();
    }
    const std::lock_guard lock(lock_);
    if (by_end_.empty()) catch_bus_errors();
    by_end_[end()] = this;
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  ~MappedFile() {
    const std::lock_guard lock(lock_);
    by_end_.erase(end());
    munmap(start_, size_);
    if (by_end_.empty()) sigaction(SIGBUS, &earlier_action_, nullptr);
  }

  nb::ndarray<nb::numpy, const std::uint8_t> bytes() const { return {start_, {size_}}; }
  bool is_lost() const { return is_lost_; }

 private:
  std::uintptr_t end() const { return reinterpret_cast<std::uintptr_t>(start_) + size_; }

  static void catch_bus_errors() {
    struct sigaction action {};
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, &earlier_action_);
  }

  /// Returning repeats the load that failed.
  static void on_bus_error(int signal, siginfo_t* details, void* /*context*/) {
    const bool is_sent = details->si_code <= 0;
    if (!is_sent && replace_by_zeros(details->si_addr)) return;
    sigaction(signal, &earlier_action_, nullptr);
    if (is_sent) raise(signal);
  }

  static bool replace_by_zeros(const void* address) {
    const std::lock_guard lock(lock_);
    const auto found = by_end_.upper_bound(reinterpret_cast<std::uintptr_t>(address));
    if (found == by_end_.end() || address < found->second->start_) return false;
    MappedFile& file = *found->second;
    file.is_lost_ = true;
    constexpr int kZeros = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    return mmap(file.start_, file.size_, PROT_READ, kZeros, -1, 0) != MAP_FAILED;
  }

  static inline SpinLock lock_;
  static inline auto& by_end_ = *new std::map<std::uintptr_t, MappedFile*>;
  static inline struct sigaction earlier_action_ {};

  void* start_;
  std::size_t size_;
  std::atomic<bool> is_lost_ = false;
};

}  // namespace

void bind_mapped_file(nb::module_& module) {
  nb::class_<MappedFile>(module, "MappedFile")
      .def(nb::init<int, std::size_t>())
      .def("bytes", &MappedFile::bytes, nb::rv_policy::reference_internal)
      .def_prop_ro("is_lost", &MappedFile::is_lost);
}

}  // namespace ndfold::python
