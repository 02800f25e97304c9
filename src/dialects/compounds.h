#pragma once

#include <string_view>

#include "ndfold/op.h"

namespace ndfold::dialects {

// The op called `name`, or the compound: an op with more inputs or results, which only frameworks
// have. Its name is the op's, a dot and a word, as in "max.with_position".
const Op& find_op_or_compound(std::string_view name);

}  // namespace ndfold::dialects
