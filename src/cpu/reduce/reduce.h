#pragma once

#include "statistics/reduction.h"

namespace ndfold::cpu {

void reduce(const Reduction& reduction);

}  // namespace ndfold::cpu
