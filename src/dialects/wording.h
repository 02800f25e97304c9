#pragma once

// The rules table's cases and outcomes, in words.

#include <string_view>

#include "dialects/rules.h"

namespace ndfold::dialects {

std::string_view in_words(Case one);
std::string_view in_words(const Outcome& outcome);

}  // namespace ndfold::dialects
