#pragma once

#include <vector>

#include "ndfold/op.h"

namespace ndfold {

// Each family of ops appends its own.
void list_reductions(std::vector<const Op*>& ops);

}  // namespace ndfold
