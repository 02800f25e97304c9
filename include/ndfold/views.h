#pragma once

/// Other ways to look at a tensor's storage, with NumPy's meanings. A view takes constant time on
/// any device, keeps the storage alive, and is writable only if its source is.

#include <cstdint>
#include <vector>

#include "ndfold/attributes.h"
#include "ndfold/index.h"
#include "ndfold/op.h"
#include "ndfold/tensor.h"

namespace ndfold {

/// `index(x, {1, Slice{.step = -1}, kNewAxis, kEllipsis})` is Python's `x[1, ::-1, None, ...]`.
Tensor index(const Tensor& x, std::vector<Index> key);

/// Reverses the elements along `axes`.
Tensor flip(const Tensor& x, const Axes& axes = {});

/// The slices along `axis`, each without it.
Outputs unstack(const Tensor& x, std::int64_t axis = 0);

struct ReshapeOptions {
  Order order = Order::kRowMajor;
  Copy copy = Copy::kIfNeeded;
};

/// The same elements in another shape, of which one extent may be -1. It is a copy only if no
/// strides can describe it.
Tensor reshape(const Tensor& x, const Shape& shape, ReshapeOptions options = {});

/// The elements side by side along one axis: a copy unless they lie so already.
Tensor ravel(const Tensor& x, Order order = Order::kRowMajor);

/// Adds axes of length one, at these places of the result.
Tensor expand_dims(const Tensor& x, const Axes& axes = 0);

/// Drops axes of length one: those named, or all.
Tensor squeeze(const Tensor& x, const Axes& axes = {});

/// Axis i of the result is `axes[i]` of `x`. By default the axes are reversed.
Tensor permute_dims(const Tensor& x, const Axes& axes = {});
Tensor transpose(const Tensor& x, const Axes& axes = {});

/// Swaps the last two axes.
Tensor matrix_transpose(const Tensor& x);
Tensor swapaxes(const Tensor& x, std::int64_t axis1, std::int64_t axis2);

/// Moves each axis in `source` to its `destination`. The others keep their order.
Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination);

/// Moves `axis` to just before the axis that is now at `start`.
Tensor rollaxis(const Tensor& x, std::int64_t axis, std::int64_t start = 0);

/// A read-only view that repeats `x` to fill `shape`.
Tensor broadcast_to(const Tensor& x, const Shape& shape);

/// Each tensor in the shape that all broadcast to. Those that had another are read-only.
Outputs broadcast_arrays(const std::vector<Tensor>& tensors);
Shape broadcast_shapes(const std::vector<Shape>& shapes);

Tensor real(const Tensor& x);

/// For a real `x`, read-only zeros.
Tensor imag(const Tensor& x);

/// A read-only view of the elements at i on `axis1` and i + offset on `axis2`, along a last axis
/// that replaces those two.
Tensor diagonal(const Tensor& x, std::int64_t offset = 0, std::int64_t axis1 = 0,
                std::int64_t axis2 = 1);

}  // namespace ndfold
