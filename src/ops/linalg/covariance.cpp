#include "ops/core/registry.h"
namespace ndfold {
void list_covariance(std::vector<const Op*>&) {}
}  // namespace ndfold
