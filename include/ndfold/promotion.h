#pragma once

/// NumPy 2's rules for mixing dtypes. bfloat16 holds what float16 holds, and the two together give
/// float32.

#include <cstdint>
#include <span>

#include "ndfold/dtype.h"
#include "ndfold/tensor.h"

namespace ndfold {

enum class Casting : std::uint8_t {
  kNo,        ///< Only to the same dtype.
  kSafe,      ///< To a dtype that promotion would choose.
  kSameKind,  ///< Also to a narrower dtype of the same or a later kind.
  kUnsafe,
};

bool can_cast(DType from, DType to, Casting casting = Casting::kSafe);

DType result_type(DType a, DType b);

/// The common dtype of at least one operand. Weak ones count only if their kind is later than the
/// others', in the order bool, integer, floating, complex.
DType result_type(std::span<const Tensor> operands);

}  // namespace ndfold
