#pragma once

#include "cuda/kernels/across.cuh"
#include "cuda/kernels/along.cuh"
#include "cuda/kernels/entries.h"
#include "reducers/variance.h"

namespace ndfold::cuda {

template <class T, class... Candidates>
inline constexpr bool kIsOneOf = (std::is_same_v<T, Candidates> || ...);

template <class R, class AlongLoader, class AcrossLoader>
FastPassKernels kernels_with(bool along) {
  return {along ? reduce_along<R, AlongLoader> : reduce_across<R, AcrossLoader>, merge_splits<R>,
          along ? AlongLoader::kWidth : AcrossLoader::kWidth, sizeof(typename R::State)};
}

template <class R, class Stored>
FastPassKernels wide_kernels(bool along) {
  using T = typename R::Element;
  return kernels_with<R, WideLoader<T, Stored, kWideRunBytes / sizeof(Stored)>,
                      WideLoader<T, Stored, kWideColumns>>(along);
}

// Gives reducer R wide loads for the listed types. Any other input goes through the general loader.
template <class R, class... Stored>
FastPassKernels choose_kernels(DType stored, KernelRequest request) {
  using General = GeneralLoader<typename R::Element>;
  FastPassKernels kernels = kernels_with<R, General, General>(request.along);
  ((kernels = request.wide && stored == kStoredDType<Stored>
                  ? wide_kernels<R, Stored>(request.along)
                  : kernels),
   ...);
  return kernels;
}

template <class R>
FastPassKernels fast_pass_kernels(DType stored, KernelRequest request) {
  using T = typename R::Element;
  if constexpr (std::is_same_v<T, float>) {
    return choose_kernels<R, float, Float16, BFloat16>(stored, request);
  } else if constexpr (kIsOneOf<R, WideSum<ScalarLanes, false>, WideVariance<ScalarLanes>>) {
    return choose_kernels<R, double, std::int32_t, std::int64_t>(stored, request);
  } else if constexpr (kIsOneOf<R, SmallIntegerSum<ScalarLanes>, ByteVariance<ScalarLanes>>) {
    return choose_kernels<R, std::uint8_t>(stored, request);
  } else {
    return choose_kernels<R, T>(stored, request);
  }
}

}  // namespace ndfold::cuda
