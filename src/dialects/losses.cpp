#include "dialects/losses.h"

#include <utility>

#include "core/fail.h"
#include "ndfold/elementwise.h"
#include "ndfold/reductions.h"
#include "ndfold/views.h"

namespace ndfold::dialects {
namespace {

Tensor loss_with(const Tensor& target, Inputs inputs, Attributes attributes) {
  SmallVector<Tensor, 3> operands{inputs[0], target};
  if (inputs.size() > 2) operands.push_back(inputs[2]);
  const bool keeps_axis =
      std::exchange(attributes.keepdims, false) && attributes.reduction == LossReduction::kNone;
  const Tensor loss = apply(find_op("cross_entropy"), operands, attributes)[0];
  return keeps_axis ? expand_dims(loss, attributes.axis) : loss;
}

}  // namespace

Outputs cross_entropy_of_classes(Inputs inputs, const Attributes& attributes) {
  if (is_inexact(inputs[1].dtype())) {
    fail(ErrorKind::kValue, "the labels must be integer classes, got ", inputs[1].dtype());
  }
  const Tensor classes = attributes.keepdims ? squeeze(inputs[1], attributes.axis) : inputs[1];
  if (attributes.reduction == LossReduction::kMean && attributes.ignore_index < 0 &&
      inputs.size() == 2) {
    Attributes of_rows = attributes;
    of_rows.reduction = LossReduction::kNone;
    return {mean(loss_with(classes, inputs, of_rows))};
  }
  const Tensor loss = loss_with(classes, inputs, attributes);
  if (attributes.reduction != LossReduction::kMean) return {loss};
  return {where(any(astype(classes, DType::kInt64) != attributes.ignore_index), loss, 0)};
}

Outputs cross_entropy_of_shares(Inputs inputs, const Attributes& attributes) {
  const Tensor& shares = inputs[1];
  const bool is_floating = is_inexact(shares.dtype());
  return {loss_with(is_floating ? shares : astype(shares, inputs[0].dtype()), inputs, attributes)};
}

}  // namespace ndfold::dialects
