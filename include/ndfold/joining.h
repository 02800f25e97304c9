#pragma once

/// New row-major tensors made of the elements of others, with NumPy's meanings.

#include <cstdint>
#include <optional>
#include <vector>

#include "ndfold/index.h"
#include "ndfold/promotion.h"
#include "ndfold/tensor.h"

namespace ndfold {

struct JoinOptions {
  /// The result's dtype, in place of the pieces' `result_type`.
  std::optional<DType> dtype = {};
  Casting casting = Casting::kSameKind;
  /// Receives the result, in place of a `dtype`. It may overlap the pieces.
  const Tensor* out = nullptr;
};

/// The pieces one after another along `axis`. With no axis they are flattened first.
Tensor concatenate(const std::vector<Tensor>& pieces, std::optional<std::int64_t> axis = 0,
                   const JoinOptions& options = {});

/// Pieces of one shape, side by side along a new axis.
Tensor stack(const std::vector<Tensor>& pieces, std::int64_t axis = 0,
             const JoinOptions& options = {});

/// `x` over and over, so many times along each of the last axes.
Tensor tile(const Tensor& x, const Dims& repeats);

/// The slices of `x` at `indices`, whose axes replace `axis`. With no axis, `x` is flattened first.
Tensor take(const Tensor& x, const Tensor& indices, std::optional<std::int64_t> axis = {},
            OutOfBounds out_of_bounds = OutOfBounds::kRaise);

/// For each index, the element at that position along `axis`, as `argmax` finds them. On the other
/// axes, `x` and `indices` broadcast.
Tensor take_along_axis(const Tensor& x, const Tensor& indices,
                       std::optional<std::int64_t> axis = -1,
                       OutOfBounds out_of_bounds = OutOfBounds::kRaise);

}  // namespace ndfold
