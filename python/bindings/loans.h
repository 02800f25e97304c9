#pragma once

/// Owners of memory that another library has lent us.

#include <memory>

#include "module.h"
#include "ndfold/tensor.h"

namespace ndfold::python {

/// An owner that calls `give_back(handle)` once it is dropped. Giving back one loan can end
/// another, and so on. That runs as a loop, so no chain of them is too long for the stack.
std::shared_ptr<void> make_loan(void* handle, void (*give_back)(void*));

/// A loan of a reference to `object`, which any thread may drop, with or without the GIL.
std::shared_ptr<void> share(nb::handle object);

/// Whether the tensor's memory is a loan.
bool is_on_loan(const Tensor& tensor);

/// The object that holds the tensor's memory, if its owner came from `share`.
nb::handle lender_of(const Tensor& tensor);

}  // namespace ndfold::python
