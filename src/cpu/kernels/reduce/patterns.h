#pragma once

#include "cpu/kernels/reduce/across.h"
#include "cpu/kernels/reduce/along.h"

namespace ndfold::cpu::NDFOLD_ISA {

// The kernels of reducer R in one access pattern, for tiles of `dtype`, which is stored as
// `Stored`.
template <class R, class Stored, bool kGated>
ReducerKernels kernels_reading(DType dtype, bool along) {
  using State = typename R::State;
  return {dtype,
          Words<State>::kCount,
          static_cast<int>(sizeof(CountedBlock<R>)) / kLanes<typename R::Element>,
          along ? reduce_along<R, Stored, kGated> : reduce_across<R, Stored, kGated>,
          clear_states<State>,
          merge_states<State>,
          finish_states<R>,
          along ? reduce_whole_runs<R, Stored, kGated> : nullptr};
}

}  // namespace ndfold::cpu::NDFOLD_ISA
