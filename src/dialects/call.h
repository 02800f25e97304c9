#pragma once

// A framework's call on its way to becoming ndfold's. Each step applies one group of rules.

#include <cstdint>
#include <optional>

#include "dialects/table.h"
#include "ndfold/op.h"

namespace ndfold::dialects {

struct Call {
  const Function& function;
  const Op& op;
  SmallVector<Tensor, 3> inputs;
  Attributes attributes;
  // Of the first result, if the op does not see to that.
  std::optional<DType> result_dtype = {};
  // The op is to scan a scalar, which it makes a vector.
  bool keeps_scalar = false;

  const Tensor& x() const { return inputs[0]; }
};

// The 32-bit counterpart of a dtype of 64 bits. Any other is its own.
DType narrowed(DType dtype);

// JAX's promotion, in which integers never widen a floating dtype.
DType common_dtype_by_kind(Inputs operands);

// These refuse what the framework refuses, and rewrite the rest in the op's terms.
void translate_product(Call& call);  // These two come first, each for its own family.
void translate_covariance(Call& call);
void translate_dtypes(Call& call);
void translate_axes(Call& call);
void translate_options(Call& call);

// How many elements each result stands for.
std::int64_t slice_length(const Call& call);

// The results of a translated call.
Outputs compute(const Call& call);

}  // namespace ndfold::dialects
