#include "cpu/tile.h"

namespace ndfold::cpu {

Lookahead Lookahead::front_to_back([[maybe_unused]] bool may_be_cached) {
#ifdef __x86_64__
  if (!may_be_cached && __builtin_cpu_is("intel")) return {.sequential = true, .in_streams = true};
#endif
  return {.sequential = true, .distance = tuning::kOneStreamLookahead};
}

}  // namespace ndfold::cpu
