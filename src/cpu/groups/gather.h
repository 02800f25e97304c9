#pragma once

#include <functional>
#include <span>

#include "cpu/groups/bundles.h"
#include "ndfold/op.h"

namespace ndfold::cpu {

// Reduces the middle axis of operands of shape (groups, length, outputs). Its results are
// row-major, and may have further axes first.
using BundleReduction = std::function<Outputs(const OperandList&)>;

// Puts each bundle's results in their places in the row-major `outputs`, which have the same
// dtypes and further axes.
void reduce_bundles(const Groups& groups, const Bundling& bundling, const BundleReduction& reduce,
                    std::span<const Tensor> outputs);

}  // namespace ndfold::cpu
