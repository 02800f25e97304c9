#include "cpu/tiles/tile.h"

namespace ndfold::cpu {

const bool kPrefetchesIntoL1 = [] {
#ifdef __x86_64__
  __builtin_cpu_init();  // This may run before the runtime's own constructor.
  return __builtin_cpu_is("amd") != 0;
#else
  return false;
#endif
}();

const bool kReadsCacheUnaided = kPrefetchesIntoL1;

Lookahead Lookahead::front_to_back([[maybe_unused]] bool may_be_cached) {
#ifdef __x86_64__
  if (!may_be_cached && __builtin_cpu_is("intel")) return {.sequential = true, .in_streams = true};
#endif
  return {.sequential = true, .distance = tuning::kOneStreamLookahead};
}

}  // namespace ndfold::cpu
