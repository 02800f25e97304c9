#pragma once

#include <array>

#include "core/fail.h"
#include "ndfold/op.h"
#include "ops/core/dimensions.h"

namespace ndfold {

// How a normalisation sees its input.
struct Slicing {
  Shape shape;
  AxisSet axes;
  AxisSet parameter_axes;
  Shape parameter_shape;  // As the caller sees it.
};

inline Slicing along_axes(const Shape& shape, const Attributes& attributes) {
  const AxisSet axes = resolve_axes(attributes.axis, static_cast<int>(shape.size()));
  return {shape, axes, axes, reduced_shape(shape, ~axes, false)};
}

// The weight and the bias among a normalisation's inputs, or null.
inline std::array<const Tensor*, 2> parameters_of(Inputs inputs, const Attributes& attributes) {
  const auto input = [&](std::size_t i) { return i < inputs.size() ? &inputs[i] : nullptr; };
  if (!attributes.bias_only) return {input(1), input(2)};
  if (inputs.size() > 2) fail(ErrorKind::kType, "bias_only leaves no place for a weight");
  return {nullptr, input(1)};
}

}  // namespace ndfold
