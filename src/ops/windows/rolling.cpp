#include "ops/core/registry.h"

namespace ndfold {

void list_rolling(std::vector<const Op*>& /*ops*/) {}

}  // namespace ndfold
