#pragma once

#include <memory>

#include "module.h"
#include "ndfold/op.h"

namespace ndfold::python {

/// A view on a NumPy array of any layout. Without an `owner`, the array must outlive it.
Tensor view_of_ndarray(nb::handle array, std::shared_ptr<void> owner = nullptr);

/// Whether a NumPy array is of datetime64 or timedelta64, which reach the engine as integers.
bool holds_times(nb::handle array);

/// What keeps an array's memory alive. If that came from a tensor it is the tensor's own owner, so
/// that views of views form no chain.
std::shared_ptr<void> owner_of(nb::handle array);

/// Whether the one reference to `array` is all that leads to its elements.
bool is_only_way_to_its_memory(nb::handle array);

/// Refuses a recorded tensor, which has no memory to hand out.
void require_elements(const Tensor& tensor);

/// A NumPy array on the memory of a CPU tensor, which it keeps alive.
nb::object to_ndarray(const Tensor& tensor);

/// As `to_ndarray`, but a scalar if there are no dimensions, as NumPy's reductions give.
nb::object to_numpy_result(const Tensor& tensor);

}  // namespace ndfold::python
