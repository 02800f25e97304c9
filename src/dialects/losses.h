#pragma once

// Cross-entropy for frameworks that say which kind of target they mean. With `keepdims`, the losses
// of single rows keep the class axis.

#include "ndfold/op.h"

namespace ndfold::dialects {

// Of {logits, classes} or {logits, classes, weights}. With `keepdims`, the classes have that axis
// too. As in Paddle, a mean without weights leaves rows out of its divisor only for an
// `ignore_index` that is not negative, and is zero if that leaves none.
Outputs cross_entropy_of_classes(Inputs inputs, const Attributes& attributes);

// Of {logits, shares}. The shares may be integers, as one-hot rows often are.
Outputs cross_entropy_of_shares(Inputs inputs, const Attributes& attributes);

}  // namespace ndfold::dialects
