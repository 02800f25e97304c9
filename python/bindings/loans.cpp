#include "loans.h"

#include <utility>
#include <vector>

namespace ndfold::python {
namespace {

struct Loan {
  void* handle;
  void (*give_back)(void*);
};

/// Those that have ended while this thread was giving back another.
thread_local std::vector<Loan>* ended_loans = nullptr;

struct LoanDeleter {
  void (*give_back)(void*);

  void operator()(void* handle) const {
    if (ended_loans != nullptr) return ended_loans->push_back({handle, give_back});
    std::vector<Loan> ended;
    ended_loans = &ended;
    give_back(handle);
    while (!ended.empty()) {
      const Loan loan = ended.back();
      ended.pop_back();
      loan.give_back(loan.handle);
    }
    ended_loans = nullptr;
  }
};

void drop_reference(void* object) {
  if (!nb::is_alive()) return;
  if (const nb::gil_scoped_acquire gil; gil) Py_DECREF(static_cast<PyObject*>(object));
}

}  // namespace

std::shared_ptr<void> make_loan(void* handle, void (*give_back)(void*)) {
  return {handle, LoanDeleter{give_back}};
}

std::shared_ptr<void> share(nb::handle object) {
  return make_loan(object.inc_ref().ptr(), drop_reference);
}

bool is_on_loan(const Tensor& tensor) {
  return std::get_deleter<LoanDeleter>(tensor.owner()) != nullptr;
}

nb::handle lender_of(const Tensor& tensor) {
  const auto* deleter = std::get_deleter<LoanDeleter>(tensor.owner());
  const bool is_shared = deleter != nullptr && deleter->give_back == drop_reference;
  return is_shared ? static_cast<PyObject*>(tensor.owner().get()) : nullptr;
}

}  // namespace ndfold::python
