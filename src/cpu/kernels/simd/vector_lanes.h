#pragma once

// The vector layer: Note [Lanes] on the compiler's vector types, with intrinsics only where its own
// code is poor. NDFOLD_ISA names the namespace of the instruction set being compiled. Nothing that
// these kernels emit may lie outside it, or the linker could give it to a processor that lacks the
// instructions.

#include <cstddef>
#include <cstdint>
#include <utility>

#include "core/cast.h"
#include "exact/lanes.h"

#if defined(__AVX2__)
// GCC 12 warns about the deliberately undefined values in its own intrinsics.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace ndfold::cpu::NDFOLD_ISA {

#if defined(__AVX512F__) || defined(NDFOLD_GENERIC_512)
inline constexpr int kVectorBytes = 64;
#elif defined(__AVX2__)
inline constexpr int kVectorBytes = 32;
#else
inline constexpr int kVectorBytes = 16;
#endif

template <class T, int kCount>
struct VectorType {
  using Type [[gnu::vector_size(sizeof(T) * kCount)]] = T;
};

template <class T>
inline constexpr int kLanes = kVectorBytes / sizeof(T);

template <class T, int kCount = kLanes<T>>
using Vector = typename VectorType<T, kCount>::Type;

template <class V>
NDFOLD_INLINE V load_bytes(const void* address) {
  V value;
  __builtin_memcpy(&value, address, sizeof value);
  return value;
}

template <class V>
NDFOLD_INLINE void store_bytes(void* address, V value) {
  __builtin_memcpy(address, &value, sizeof value);
}

// Values with no time spent on clearing them.
template <class Value, int kCount>
union Uninitialised {
  NDFOLD_INLINE Uninitialised() {}  // NOLINT(modernize-use-equals-default): that would be deleted.
  Value values[kCount];
};

// Lanes kFirst, kFirst + kStep, ... of `a` followed by `b`.
template <int kCount, int kFirst, int kStep, class V>
NDFOLD_INLINE auto pick_lanes(V a, V b) {
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
    return __builtin_shufflevector(a, b, (kFirst + kStep * kLane)...);
  }
  (std::make_integer_sequence<int, kCount>{});
}

// 0, 1, 2, ...
template <class Integer>
NDFOLD_INLINE Vector<Integer> lane_numbers() {
  return []<int... kLane>(std::integer_sequence<int, kLane...>) {
    return Vector<Integer>{kLane...};
  }
  (std::make_integer_sequence<int, kLanes<Integer>>{});
}

// One intrinsic by its width: NDFOLD_X86(cvtps_pd) is _mm512_cvtps_pd or _mm256_cvtps_pd.
#if defined(__AVX512F__)
#define NDFOLD_X86(name) _mm512_##name
using HalfRegister = __m256i;
#elif defined(__AVX2__)
#define NDFOLD_X86(name) _mm256_##name
using HalfRegister = __m128i;
#elif defined(__aarch64__) && !defined(NDFOLD_GENERIC_512)
#define NDFOLD_NEON
#endif

#ifdef NDFOLD_X86
inline constexpr bool kHasX86Intrinsics = true;
#else
inline constexpr bool kHasX86Intrinsics = false;
#endif

// As many floats as a vector has lanes of float64.
using FloatPart = Vector<float, kLanes<double>>;

template <class Stored>
NDFOLD_INLINE FloatPart load_part(const std::byte* address) {
  if constexpr (std::is_same_v<Stored, float>) {
    return load_bytes<FloatPart>(address);
  } else {
#if defined(__AVX512F__)
    const auto halves = load_bytes<__m128i>(address);
    if constexpr (std::is_same_v<Stored, Float16>) return _mm256_cvtph_ps(halves);
    // Each pair of bytes goes to the top of a lane, in one step. Index 0x80 gives zero.
    const auto places = 0x01008080 + 0x02020000 * Vector<std::int32_t, 8>{0, 1, 2, 3, 4, 5, 6, 7};
    return reinterpret<FloatPart>(
        _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(halves), reinterpret<__m256i>(places)));
#elif defined(__AVX2__)
    const __m128i halves = _mm_cvtsi64_si128(load_bytes<std::int64_t>(address));
    if constexpr (std::is_same_v<Stored, Float16>) return _mm_cvtph_ps(halves);
    return reinterpret<FloatPart>(_mm_unpacklo_epi16(__m128i{}, halves));
#endif
  }
}

// Whether `load_part` can read such elements.
template <class Stored>
inline constexpr bool kLoadsInParts = std::is_same_v<Stored, float> ||
                                      (kIsHalf<Stored> && kHasX86Intrinsics);

struct VectorLanes {
  template <class T>
  using Of = Vector<T>;
  using F64 = Vector<double>;
  using I64 = Vector<std::int64_t>;
  using F32 = Vector<float>;
  using I32 = Vector<std::int32_t>;

  template <class T>
  static constexpr int kParts = sizeof(double) / sizeof(T);

  template <class V>
  static NDFOLD_INLINE auto half(V x, int part) {
    constexpr int kCount = kLanes<double>;
    return part == 0 ? pick_lanes<kCount, 0, 1>(x, x) : pick_lanes<kCount, kCount, 1>(x, x);
  }

  static NDFOLD_INLINE F64 to_f64(F64 x, int /*part*/) { return x; }
  static NDFOLD_INLINE I64 to_i64(I64 x, int /*part*/) { return x; }

  // For counts: a small whole number stands in the low bits of its sum with 2^52.
  static NDFOLD_INLINE F64 to_f64(I64 count, int /*part*/) {
    return reinterpret<F64>(count | bits(0x1p52)) - 0x1p52;
  }

  template <class V>
  static NDFOLD_INLINE V max(V a, V b) {
    return larger(a, b);
  }
  template <class V>
  static NDFOLD_INLINE V min(V a, V b) {
    return smaller(a, b);
  }

#ifdef NDFOLD_X86
  static NDFOLD_INLINE F32 max(F32 a, F32 b) { return NDFOLD_X86(max_ps)(a, b); }
  static NDFOLD_INLINE F32 min(F32 a, F32 b) { return NDFOLD_X86(min_ps)(a, b); }
  static NDFOLD_INLINE F64 max(F64 a, F64 b) { return NDFOLD_X86(max_pd)(a, b); }
  static NDFOLD_INLINE F64 min(F64 a, F64 b) { return NDFOLD_X86(min_pd)(a, b); }

  static NDFOLD_INLINE F64 to_f64(F32 x, int part) { return NDFOLD_X86(cvtps_pd)(half(x, part)); }
  static NDFOLD_INLINE F64 to_f64(I32 x, int part) {
    return NDFOLD_X86(cvtepi32_pd)(reinterpret<HalfRegister>(half(x, part)));
  }
  static NDFOLD_INLINE I64 to_i64(I32 x, int part) {
    return reinterpret<I64>(NDFOLD_X86(cvtepi32_epi64)(reinterpret<HalfRegister>(half(x, part))));
  }

  static NDFOLD_INLINE F64 multiply_add(F64 a, F64 b, F64 c) {
    return NDFOLD_X86(fmadd_pd)(a, b, c);
  }
  static NDFOLD_INLINE F64 product_error(F64 a, F64 b, F64 product) {
    return NDFOLD_X86(fmsub_pd)(a, b, product);
  }
  static NDFOLD_INLINE F64 sqrt(F64 x) { return NDFOLD_X86(sqrt_pd)(x); }
#else
  template <class V>
  static NDFOLD_INLINE F64 to_f64(V x, int part) {
    return __builtin_convertvector(half(x, part), F64);
  }
  static NDFOLD_INLINE I64 to_i64(I32 x, int part) {
    return __builtin_convertvector(half(x, part), I64);
  }

#ifdef NDFOLD_NEON
  static NDFOLD_INLINE F64 to_f64(F32 x, int part) {
    return part == 0 ? vcvt_f64_f32(vget_low_f32(x)) : vcvt_high_f64_f32(x);
  }

  static NDFOLD_INLINE F64 multiply_add(F64 a, F64 b, F64 c) { return vfmaq_f64(c, a, b); }
  static NDFOLD_INLINE F64 product_error(F64 a, F64 b, F64 product) {
    return vfmaq_f64(-product, a, b);
  }
  static NDFOLD_INLINE F64 sqrt(F64 x) { return vsqrtq_f64(x); }
#else
  static NDFOLD_INLINE F64 multiply_add(F64 a, F64 b, F64 c) { return a * b + c; }

  // Dekker's product: halves of 26 bits multiply exactly. From 2^996 on it gives NaN.
  static NDFOLD_INLINE F64 product_error(F64 a, F64 b, F64 product) {
    const auto upper_half = [](F64 x) {
      const F64 scaled = x * (0x1p27 + 1);
      return scaled - (scaled - x);
    };
    const F64 a_high = upper_half(a);
    const F64 b_high = upper_half(b);
    const F64 a_low = a - a_high;
    const F64 b_low = b - b_high;
    return (((a_high * b_high - product) + a_high * b_low) + a_low * b_high) + a_low * b_low;
  }

  static NDFOLD_INLINE F64 sqrt(F64 x) {
    NDFOLD_UNROLL
    for (int lane = 0; lane < kLanes<double>; ++lane) x[lane] = __builtin_sqrt(x[lane]);
    return x;
  }
#endif
#endif

  // AMD's processors also widen on their adders.
  static NDFOLD_INLINE F64 add_aside(F64 a, F64 b) {
#ifdef NDFOLD_X86
    return multiply_add(a, splat<F64>(1.0), b);
#else
    return a + b;
#endif
  }

  // `seen`, with NaN in the lanes where `a` or `b` has one.
  template <class V>
  static NDFOLD_INLINE V note_nan(V seen, V a, V b) {
#if defined(__AVX512F__)
    if constexpr (std::is_same_v<V, F32>) {
      return _mm512_mask_mov_ps(seen, _mm512_cmp_ps_mask(a, b, _CMP_UNORD_Q),
                                splat<V>(static_cast<float>(kNan)));
    } else {
      return _mm512_mask_mov_pd(seen, _mm512_cmp_pd_mask(a, b, _CMP_UNORD_Q), splat<V>(kNan));
    }
#else
    return reinterpret<V>(bits(seen) | is_nan(a) | is_nan(b));
#endif
  }

#if defined(__AVX512F__)
  // One instruction each. They pass over a quiet NaN; after a signalling one the result is
  // arbitrary.
  static constexpr int kRangeOfMagnitudes = 0b1010;
  static NDFOLD_INLINE F32 max_magnitude(F32 x, F32 peak) {
    return _mm512_range_ps(x, peak, kRangeOfMagnitudes | 1);
  }
  static NDFOLD_INLINE F32 step_down(F32 x) {
    return reinterpret<F32>(reinterpret<Vector<std::uint32_t>>(x) - 1);
  }
  static NDFOLD_INLINE F32 min_magnitude(F32 x, F32 least) {
    return _mm512_range_ps(x, least, kRangeOfMagnitudes);
  }
  static NDFOLD_INLINE F64 max_magnitude(F64 x, F64 peak) {
    return _mm512_range_pd(x, peak, kRangeOfMagnitudes | 1);
  }
  static NDFOLD_INLINE F64 step_down(F64 x) {
    return reinterpret<F64>(reinterpret<Vector<std::uint64_t>>(x) - 1);
  }
  static NDFOLD_INLINE F64 min_magnitude(F64 x, F64 least) {
    return _mm512_range_pd(x, least, kRangeOfMagnitudes);
  }
#endif

  // The elements that one part of a vector of float32 would hold.
  template <class Stored = float>
  static NDFOLD_INLINE F64 load_as_f64(const std::byte* elements, int part) {
    const auto narrow = load_part<Stored>(elements + part * kLanes<double> * sizeof(Stored));
#ifdef NDFOLD_X86
    return NDFOLD_X86(cvtps_pd)(narrow);
#elif defined(NDFOLD_NEON)
    return vcvt_f64_f32(narrow);
#else
    return __builtin_convertvector(narrow, F64);
#endif
  }

  static NDFOLD_INLINE bool all(I64 mask) {
#if defined(__AVX512F__)
    return _mm512_movepi64_mask(reinterpret<__m512i>(mask)) == 0xff;
#elif defined(__AVX2__)
    return _mm256_movemask_pd(reinterpret<__m256d>(mask)) == 0xf;
#else
    std::int64_t common = mask[0];
    NDFOLD_UNROLL
    for (int lane = 1; lane < kLanes<double>; ++lane) common &= mask[lane];
    return common != 0;
#endif
  }
};

// A vector of T, from as many adjacent elements stored as `Stored`.
template <class T, class Stored>
NDFOLD_INLINE Vector<T> load(const std::byte* address) {
  using V = Vector<T>;
  if constexpr (std::is_same_v<Stored, T>) {
    return load_bytes<V>(address);
  } else if constexpr (std::is_same_v<Stored, StoredBool>) {
    return smaller(load<T, std::uint8_t>(address), V{} + 1);
  } else if constexpr (std::is_same_v<Stored, BFloat16>) {
    return reinterpret<V>(load<std::int32_t, std::uint16_t>(address) << 16);
#ifdef NDFOLD_X86
  } else if constexpr (std::is_same_v<Stored, Float16>) {
    return NDFOLD_X86(cvtph_ps)(load_bytes<HalfRegister>(address));
  } else if constexpr (std::is_same_v<Stored, std::uint16_t>) {
    return reinterpret<V>(NDFOLD_X86(cvtepu16_epi32)(load_bytes<HalfRegister>(address)));
  } else if constexpr (std::is_same_v<Stored, std::uint8_t>) {
    __m128i bytes;
    if constexpr (kLanes<T> == 16) {
      bytes = load_bytes<__m128i>(address);
    } else {
      bytes = kLanes<T> == 8 ? _mm_cvtsi64_si128(load_bytes<std::int64_t>(address))
                             : _mm_cvtsi32_si128(load_bytes<std::int32_t>(address));
    }
    return reinterpret<V>(sizeof(T) == 4 ? NDFOLD_X86(cvtepu8_epi32)(bytes)
                                         : NDFOLD_X86(cvtepu8_epi64)(bytes));
#elif defined(NDFOLD_NEON)
  } else if constexpr (std::is_same_v<Stored, Float16>) {
    return vcvt_f32_f16(load_bytes<float16x4_t>(address));
  } else if constexpr (std::is_same_v<Stored, std::uint16_t>) {
    return reinterpret<V>(vmovl_u16(load_bytes<uint16x4_t>(address)));
  } else if constexpr (std::is_same_v<Stored, std::uint8_t> && sizeof(T) == 4) {
    const uint8x8_t bytes = vcreate_u8(load_bytes<std::uint32_t>(address));
    return reinterpret<V>(vmovl_u16(vget_low_u16(vmovl_u8(bytes))));
#endif
  } else {
    V value{};
    NDFOLD_UNROLL
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      value[lane] = cast<T>(load_bytes<Stored>(address + lane * sizeof(Stored)));
    }
    return value;
  }
}

// A vector of elements that lie `step` bytes apart. It reads nothing beyond the first and the last.
template <class T>
NDFOLD_INLINE Vector<T> load_stepping(const std::byte* address, std::int64_t step) {
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) __attribute__((always_inline)) {
    constexpr int kCount = kLanes<T>;
    if (step != 2 * sizeof(T)) return Vector<T>{load_bytes<T>(address + kLane * step)...};
    // The second load starts one element early, so that it ends with the last one wanted.
    const auto lower = load_bytes<Vector<T>>(address);
    const auto upper = load_bytes<Vector<T>>(address + (kCount - 1) * sizeof(T));
    return __builtin_shufflevector(lower, upper, (2 * kLane + 2 * kLane / kCount)...);
  }
  (std::make_integer_sequence<int, kLanes<T>>{});
}

// Which of a vector's elements a row of mask bytes keeps.
template <class T>
NDFOLD_INLINE MaskOf<Vector<T>> load_mask(const std::byte* address) {
  return load<IntegerOfSize<T>, std::uint8_t>(address) != 0;
}

// Fills one vector at `to` with the 1 to 64 `bytes` at `from`, and zeros.
NDFOLD_INLINE void copy_partial(const std::byte* from, std::int64_t bytes, std::byte* to) {
#if defined(__AVX512F__)
  store_bytes(to, _mm512_maskz_loadu_epi8(~std::uint64_t{0} >> (64 - bytes), from));
#else
  store_bytes(to, Vector<std::int32_t>{});
  __builtin_memcpy(to, from, bytes);
#endif
}

// The same for `count` elements that lie `step` bytes apart.
template <class T>
NDFOLD_INLINE void copy_partial(const std::byte* from, std::int64_t count, std::int64_t step,
                                std::byte* to) {
  store_bytes(to, Vector<T>{});
  NDFOLD_NO_UNROLL
  for (std::int64_t i = 0; i < count; ++i) {
    store_bytes(to + i * sizeof(T), load_bytes<T>(from + i * step));
  }
}

// Stores the first `bytes` of a vector of at most 64.
template <class V>
NDFOLD_INLINE void store_partial(std::byte* to, V value, std::int64_t bytes) {
#if defined(__AVX512F__)
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - bytes);
  if constexpr (sizeof(V) == 64) {
    _mm512_mask_storeu_epi8(to, mask, reinterpret<__m512i>(value));
  } else {
    _mm256_mask_storeu_epi8(to, static_cast<__mmask32>(mask), reinterpret<__m256i>(value));
  }
#else
  if (bytes == sizeof(V)) return store_bytes(to, value);
  __builtin_memcpy(to, &value, bytes);
#endif
}

// Loads a vector of which only `count` elements are known to exist. The other lanes are arbitrary.
template <class T, class Stored>
NDFOLD_INLINE Vector<T> load_partial(const std::byte* address, std::int64_t count,
                                     const std::byte* readable_end) {
  if (reinterpret_cast<std::uintptr_t>(address) + kVectorBytes <=
      reinterpret_cast<std::uintptr_t>(readable_end)) {
    return load<T, Stored>(address);
  }
  alignas(kVectorBytes) std::byte spare[kVectorBytes];
  copy_partial(address, count * sizeof(Stored), spare);
  return load<T, Stored>(spare);
}

}  // namespace ndfold::cpu::NDFOLD_ISA
