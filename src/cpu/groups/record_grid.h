#pragma once

#include "cpu/groups/groups.h"
#include "cpu/groups/record_kernels.h"

namespace ndfold::cpu {

// A grid for the sums of `layout`, on which nearly all elements lie, unless so many `records` would
// then be too large. `reading` says what the operands are cast to. See Note [Records].
RecordGrid fit_grid(const Groups& groups, const Recipe& reading, const cells::Layout& layout,
                    std::int64_t records, bool needs_counts);

}  // namespace ndfold::cpu
