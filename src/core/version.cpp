#include "ndfold/runtime.h"

namespace ndfold {

std::string_view version() { return NDFOLD_VERSION; }

}  // namespace ndfold
