#include "statistics/reducers/moments.h"

#include "cpu/kernels/entries.h"
#include "cpu/kernels/reduce/patterns.h"

namespace ndfold::cpu::NDFOLD_ISA {

// As for pairs, one kernel serves with or without a gate.
[[gnu::flatten]] ReducerKernels moments_kernels(const Recipe& recipe, bool along) {
  return visit_moments_reducer<VectorLanes>(recipe, [&]<class R>(std::type_identity<R>) {
    using T = typename R::Element;
    return kernels_reading<R, T, true>(kStoredDType<T>, along);
  });
}

}  // namespace ndfold::cpu::NDFOLD_ISA
