#pragma once

#include <vector>

#include "module.h"
#include "ndfold/index.h"

namespace ndfold::python {

/// Reads what stands between the brackets of a basic index: one part, or a tuple of them.
std::vector<Index> parse_index_key(nb::handle key);

}  // namespace ndfold::python
