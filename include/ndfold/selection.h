#pragma once

/// Indexing by arrays of positions and by masks, with NumPy's meanings. It runs on the CPU.

#include <cstdint>
#include <variant>
#include <vector>

#include "ndfold/index.h"
#include "ndfold/tensor.h"

namespace ndfold {

/// A part of a basic index, an integer tensor for one axis, or a bool one for as many as it has.
using Selector = std::variant<std::int64_t, Slice, NewAxis, Ellipsis, Tensor>;

/// Python's `x[key]`, as a copy. With a mask it cannot be recorded: its shape depends on elements.
Tensor gather(const Tensor& x, const std::vector<Selector>& key);

/// Python's `target[key] = value`. Where a position repeats, its last value stays.
void scatter(const Tensor& target, const std::vector<Selector>& key, const Operand& value);

}  // namespace ndfold
