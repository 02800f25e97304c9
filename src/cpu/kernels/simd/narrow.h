#pragma once

// Rounding float64 lanes to the narrower dtypes, once. A NaN must be the plain one, of either sign.

#include "cpu/kernels/simd/vector_lanes.h"

namespace ndfold::cpu::NDFOLD_ISA {

using HalfVector = Vector<std::uint16_t, kLanes<float>>;

NDFOLD_INLINE FloatPart to_float32(VectorLanes::F64 x) {
  return __builtin_convertvector(x, FloatPart);
}

// Cuts x to 13 bits, and sets the last if any were lost. Two bits more than a half has are enough
// for this "rounding to odd" to keep x on its side of each midpoint. So few bits also pass through
// float32 unchanged, down to where bfloat16 has only zero.
NDFOLD_INLINE FloatPart rounded_to_odd(VectorLanes::F64 x) {
  constexpr std::int64_t kLost = (std::int64_t{1} << 40) - 1;
  return to_float32(
      reinterpret<VectorLanes::F64>((bits(x) | ((bits(x) & kLost) + kLost)) & ~kLost));
}

template <class Half>
NDFOLD_INLINE HalfVector to_halves(VectorLanes::F64 lower, VectorLanes::F64 upper) {
  const Vector<float> x =
      pick_lanes<kLanes<float>, 0, 1>(rounded_to_odd(lower), rounded_to_odd(upper));
  if constexpr (std::is_same_v<Half, BFloat16>) {
    const auto code = reinterpret<Vector<std::uint32_t>>(x);
    const auto nearest = (code + 0x7fff + ((code >> 16) & 1)) >> 16;
#if defined(__AVX2__) && !defined(__AVX512F__)
    const auto both = reinterpret<__m256i>(nearest);
    return reinterpret<HalfVector>(
        _mm_packus_epi32(_mm256_castsi256_si128(both), _mm256_extracti128_si256(both, 1)));
#else
    return __builtin_convertvector(nearest, HalfVector);
#endif
  } else {
#ifdef NDFOLD_X86
    return reinterpret<HalfVector>(NDFOLD_X86(cvtps_ph)(x, _MM_FROUND_TO_NEAREST_INT));
#elif defined(NDFOLD_NEON)
    return reinterpret<HalfVector>(vcvt_f16_f32(x));
#else
    HalfVector halves{};
    NDFOLD_NO_UNROLL
    for (int lane = 0; lane < kLanes<float>; ++lane) halves[lane] = cast<Half>(x[lane]).bits;
    return halves;
#endif
  }
}

}  // namespace ndfold::cpu::NDFOLD_ISA
