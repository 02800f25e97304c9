#pragma once

// Which cards this build can use. Asking creates no context.

#include <string_view>

#include "ndfold/device.h"

namespace ndfold::cuda {

// Whether code for `architectures`, a list such as "80-real,90" in CMake's words, runs on a card
// whose compute capability is 86, say. An empty list is the compiler's own choice, and is trusted.
bool has_code_for(std::string_view architectures, int capability, bool can_compile_ptx);

// Throws with the reason unless the card is usable.
void require_usable(Device device);

}  // namespace ndfold::cuda
