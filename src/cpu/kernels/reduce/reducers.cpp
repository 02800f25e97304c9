#include "cpu/kernels/entries.h"
#include "cpu/kernels/reduce/patterns.h"
#include "cpu/kernels/reduce/short_slices.h"
#include "statistics/reducers/choice.h"
#include "statistics/reducers/summary.h"

namespace ndfold::cpu::NDFOLD_ISA {
namespace {

#ifdef NDFOLD_FEW_VARIANTS
constexpr bool kFewVariants = true;
#else
constexpr bool kFewVariants = false;
#endif

// Halves and bytes are common enough to be widened as they are loaded.
template <class R>
ReducerKernels ungated_kernels(DType input, DType reads, bool along) {
  using T = typename R::Element;
  if constexpr (std::is_same_v<T, float>) {
    if (input == DType::kFloat16) return kernels_reading<R, Float16, false>(input, along);
    if (input == DType::kBFloat16) return kernels_reading<R, BFloat16, false>(input, along);
  } else if constexpr (std::is_same_v<T, std::int32_t>) {
    if (input == DType::kUInt8) return kernels_reading<R, std::uint8_t, false>(input, along);
    if (input == DType::kBool) return kernels_reading<R, StoredBool, false>(input, along);
  }
  return kernels_reading<R, T, false>(reads, along);
}

// Only floats have values to skip.
template <class R>
ReducerKernels short_slice_kernels(DType reads, KernelRequest request) {
  constexpr bool kMaySkip = std::is_floating_point_v<typename R::Element>;
  ReducerKernels kernels{};
  kernels.reads = reads;
  constexpr bool kAlwaysGated = kMaySkip && kFewVariants;
  if (request.gated) {
    kernels.reduce_whole = request.along ? reduce_short_slices<R, kMaySkip, true>
                                         : reduce_short_slices<R, kMaySkip, false>;
  } else {
    kernels.reduce_whole = request.along ? reduce_short_slices<R, kAlwaysGated, true>
                                         : reduce_short_slices<R, kAlwaysGated, false>;
  }
  return kernels;
}

// Any other dtype that differs from the reducer's element goes through a tile source's buffer. A
// gated kernel can serve every call, so a build with few variants has only those.
template <class R>
ReducerKernels kernels_for(DType input, KernelRequest request) {
  using T = typename R::Element;
  constexpr DType kElement = kStoredDType<T>;
  constexpr DType kUnsigned = sizeof(T) == 4 ? DType::kUInt32 : DType::kUInt64;
  const DType reads = std::is_integral_v<T> && input == kUnsigned ? input : kElement;
  if constexpr (!R::kServesSeveral) {
    if (request.short_slices) return short_slice_kernels<R>(reads, request);
  }
  if constexpr (!kFewVariants) {
    if (!request.gated) return ungated_kernels<R>(input, reads, request.along);
  }
  return kernels_reading<R, T, true>(reads, request.along);
}

}  // namespace

[[gnu::flatten]] ReducerKernels reducer_kernels(const Recipe& recipe, KernelRequest request) {
  if (recipe.statistic.reducer == Reducer::kMoments) return moments_kernels(recipe, request.along);
  if (recipe.statistic.takes_pairs()) return paired_kernels(recipe, request.along);
  if (request.summary) return kernels_for<NarrowSummary<VectorLanes>>(recipe.input, request);
  return visit_reducer<VectorLanes>(recipe, [&]<class R>(std::type_identity<R>) {
    return kernels_for<R>(recipe.input, request);
  });
}

const Kernels kKernels{reducer_kernels,     converter,       gather,         swap_bytes,
                       arithmetic_function, logic_function,  &kSweepKernels, &kGradientKernels,
                       &kCellKernels,       running_kernels, rank_kernels,   &kWindowKernels,
                       &kRecordKernels,     &kMatmulKernels};

}  // namespace ndfold::cpu::NDFOLD_ISA
