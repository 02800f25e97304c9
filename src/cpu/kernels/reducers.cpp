#include "cpu/kernels/entries.h"
#include "cpu/kernels/patterns.h"
#include "reducers/choice.h"
#include "reducers/summary.h"

namespace ndfold::cpu::NDFOLD_ISA {
namespace {

// Halves and bytes are common enough to be widened as they are loaded. Other dtypes that differ
// from the reducer's element go through a tile source's buffer.
template <class R>
ReducerKernels kernels_for(DType input, KernelRequest request) {
  using T = typename R::Element;
  constexpr DType kElement = kStoredDType<T>;
  constexpr DType kUnsigned = sizeof(T) == 4 ? DType::kUInt32 : DType::kUInt64;
  const DType reads = std::is_integral_v<T> && input == kUnsigned ? input : kElement;
  if (request.gated) return kernels_reading<R, T, true>(reads, request.along);
  if constexpr (kElement == DType::kFloat32) {
    if (input == DType::kFloat16) return kernels_reading<R, Float16, false>(input, request.along);
    if (input == DType::kBFloat16) return kernels_reading<R, BFloat16, false>(input, request.along);
  } else if constexpr (kElement == DType::kInt32) {
    if (input == DType::kUInt8)
      return kernels_reading<R, std::uint8_t, false>(input, request.along);
    if (input == DType::kBool) return kernels_reading<R, StoredBool, false>(input, request.along);
  }
  return kernels_reading<R, T, false>(reads, request.along);
}

}  // namespace

[[gnu::flatten]] ReducerKernels reducer_kernels(const Recipe& recipe, KernelRequest request) {
  if (recipe.takes_pairs()) return paired_kernels(recipe, request.along);
  if (request.summary) return kernels_for<NarrowSummary<VectorLanes>>(recipe.input, request);
  return visit_reducer<VectorLanes>(recipe, [&]<class R>(std::type_identity<R>) {
    return kernels_for<R>(recipe.input, request);
  });
}

const Kernels kKernels{reducer_kernels,     converter,      gather,         swap_bytes,
                       arithmetic_function, logic_function, &kLevelKernels, &kSliceKernels,
                       &kCellKernels,       fold_kernels,   rank_kernels};

}  // namespace ndfold::cpu::NDFOLD_ISA
