#pragma once

#include <vector>

#include "ndfold/op.h"

namespace ndfold {

Tensor rolling_gradient(const Backward& call);

// The ops that it needs.
void list_rolling_adjoints(std::vector<const Op*>& ops);

}  // namespace ndfold
