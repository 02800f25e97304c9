#pragma once

// Cross-entropy for frameworks that say which kind of target they mean. With `keepdims`, the losses
// of single rows keep the class axis. As in Paddle, a row with shares or with smoothing has one
// weight: the classes' weights, averaged with its smoothed target.

#include "ndfold/op.h"

namespace ndfold::dialects {

// Of {logits, classes} or {logits, classes, weights}. The classes may have the class axis, of
// length one. As in Paddle, a mean without weights leaves rows out of its divisor only for an
// `ignore_index` that is not negative, and is zero if that leaves none.
Outputs cross_entropy_of_classes(Inputs inputs, const Attributes& attributes);

// Of {logits, shares} or {logits, shares, weights}. The shares may be integers, as one-hot rows
// often are.
Outputs cross_entropy_of_shares(Inputs inputs, const Attributes& attributes);

// As in torch, a loss with probabilities has the dtype that all its operands promote to.
Outputs promoting_cross_entropy(Inputs inputs, const Attributes& given);

}  // namespace ndfold::dialects
