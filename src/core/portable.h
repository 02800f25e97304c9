#pragma once

// NDFOLD_INLINE marks code that the CPU and the GPU share. It is always inlined, since the linker
// could otherwise hand one instruction set's copy to another. NDFOLD_SHARED marks shared code that
// the kernels built per instruction set do not call.
#ifdef __CUDACC__
#define NDFOLD_INLINE __host__ __device__ __forceinline__
#define NDFOLD_SHARED __host__ __device__ inline
#ifdef __CUDA_ARCH__
#define NDFOLD_UNROLL _Pragma("unroll")
#define NDFOLD_NO_UNROLL _Pragma("unroll 1")
#else
#define NDFOLD_UNROLL
#define NDFOLD_NO_UNROLL
#endif
#else
#define NDFOLD_INLINE __attribute__((always_inline)) inline
#define NDFOLD_SHARED inline
#define NDFOLD_UNROLL _Pragma("GCC unroll 16")
#define NDFOLD_NO_UNROLL _Pragma("GCC unroll 1")
#endif

namespace ndfold {

template <class To, class From>
NDFOLD_INLINE To reinterpret(const From& from) {
  return __builtin_bit_cast(To, from);
}

// On vectors these work lane by lane. If either side is NaN they give `b`, as x86 does.
template <class V>
NDFOLD_INLINE constexpr V larger(V a, V b) {
  return a > b ? a : b;
}

template <class V>
NDFOLD_INLINE constexpr V smaller(V a, V b) {
  return a < b ? a : b;
}

template <class V>
NDFOLD_INLINE auto is_nan(V x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

template <class Integer>
NDFOLD_INLINE constexpr Integer divide_up(Integer a, Integer b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

template <class Integer>
NDFOLD_INLINE constexpr Integer round_up(Integer a, Integer multiple) {
  return divide_up(a, multiple) * multiple;
}

}  // namespace ndfold
