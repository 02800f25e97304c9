#pragma once

#include <cstdint>

namespace ndfold {

/// The values that a reduction leaves out.
enum class Skip : std::uint8_t { kNothing, kNan, kNonFinite };

}  // namespace ndfold
