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

using FloatCodes = Vector<std::uint32_t>;

NDFOLD_INLINE Vector<float> joined(FloatPart lower, FloatPart upper) {
  return pick_lanes<kLanes<float>, 0, 1>(lower, upper);
}

NDFOLD_INLINE HalfVector upper_halves(FloatCodes codes) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  const auto both = reinterpret<__m256i>(codes >> 16);
  return reinterpret<HalfVector>(
      _mm_packus_epi32(_mm256_castsi256_si128(both), _mm256_extracti128_si256(both, 1)));
#else
  return __builtin_convertvector(codes >> 16, HalfVector);
#endif
}

NDFOLD_INLINE bool has_zero_lower_half(FloatCodes codes) {
#if defined(__AVX512F__)
  return _mm512_testn_epi32_mask(reinterpret<__m512i>(codes), _mm512_set1_epi32(0xffff)) != 0;
#else
  const auto is_zero = reinterpret<VectorLanes::I64>((codes & 0xffff) == 0);
  return !VectorLanes::all(is_zero == 0);
#endif
}

template <class Half>
NDFOLD_INLINE HalfVector to_halves(VectorLanes::F64 lower, VectorLanes::F64 upper) {
  if constexpr (std::is_same_v<Half, BFloat16>) {
    // Rounding through float32 is the same unless it stops on a midpoint, which is rare.
    const auto raised =
        reinterpret<FloatCodes>(joined(to_float32(lower), to_float32(upper))) + 0x8000;
    if (!has_zero_lower_half(raised)) [[likely]] {
      return upper_halves(raised);
    }
    const auto odd = reinterpret<FloatCodes>(joined(rounded_to_odd(lower), rounded_to_odd(upper)));
    return upper_halves(odd + 0x7fff + ((odd >> 16) & 1));
  } else {
    const Vector<float> x = joined(rounded_to_odd(lower), rounded_to_odd(upper));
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
