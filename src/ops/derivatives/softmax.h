#pragma once

#include "ndfold/op.h"

namespace ndfold {

Tensor logsumexp_gradient(const Backward& call);
Tensor softmax_gradient(const Backward& call);
Tensor log_softmax_gradient(const Backward& call);

}  // namespace ndfold
