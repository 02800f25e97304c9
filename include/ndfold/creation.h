#pragma once

/// New row-major tensors, with NumPy's meanings.

#include <cstdint>
#include <optional>

#include "ndfold/tensor.h"

namespace ndfold {

/// What is left out follows from the other arguments, or else is float64 on the CPU.
struct CreationOptions {
  std::optional<DType> dtype = {};
  std::optional<Device> device = {};
};

/// The elements are not initialised.
Tensor empty(const Shape& shape, CreationOptions options = {});
Tensor zeros(const Shape& shape, CreationOptions options = {});
Tensor ones(const Shape& shape, CreationOptions options = {});
/// `fill` is broadcast and cast. A plain integer must fit.
Tensor full(const Shape& shape, const Operand& fill, CreationOptions options = {});

/// What is left out is as in the model, whose elements are not read.
struct LikeOptions {
  std::optional<DType> dtype = {};
  std::optional<Shape> shape = {};
  std::optional<Device> device = {};
};

Tensor empty_like(const Tensor& model, const LikeOptions& options = {});
Tensor zeros_like(const Tensor& model, const LikeOptions& options = {});
Tensor ones_like(const Tensor& model, const LikeOptions& options = {});
Tensor full_like(const Tensor& model, const Operand& fill, const LikeOptions& options = {});

/// Zeros, with ones on the diagonal that lies `offset` above the main one.
Tensor eye(std::int64_t rows, std::int64_t columns, std::int64_t offset = 0,
           CreationOptions options = {});
Tensor identity(std::int64_t size, CreationOptions options = {});

/// From `start` in steps, to just before `stop`. Integers are exact. Other ranges are computed in
/// float64 and rounded once.
Tensor arange(Scalar start, Scalar stop, Scalar step = 1, CreationOptions options = {});

struct SpacingOptions {
  bool endpoint = true;   ///< Whether `stop` is the last sample, or one step past it.
  std::int64_t axis = 0;  ///< Of the samples, among those that the ends broadcast to.
  std::optional<DType> dtype = {};
  std::optional<Device> device = {};
  Tensor* step = nullptr;  ///< Receives the distance between samples, or their powers.
};

/// Evenly spaced samples, computed in float64 or complex128 and rounded once. Integers round down.
Tensor linspace(const Operand& start, const Operand& stop, std::int64_t samples = 50,
                const SpacingOptions& options = {});

/// `base` to the powers in `linspace(start, stop, samples)`.
Tensor logspace(const Operand& start, const Operand& stop, std::int64_t samples = 50,
                const Operand& base = 10.0, const SpacingOptions& options = {});

}  // namespace ndfold
