#pragma once

// Stores vectors of float64 in the dtype of some WrittenRows.

#include "cpu/kernels/simd/narrow.h"
#include "cpu/tiles/tile.h"
#include "softmax/stage.h"

namespace ndfold::cpu::NDFOLD_ISA {

using F64 = VectorLanes::F64;

NDFOLD_INLINE F64 mended(F64 x) {
#if defined(__AVX512F__)
  // The table picks the first operand for both kinds of NaN, and the second for any other value.
  return _mm512_fixupimm_pd(splat<F64>(kNan), x, _mm512_set1_epi64(0x11111100), 0);
#else
  return with_plain_nan(x);
#endif
}

// The first `count` lanes, from `column` of `row` on.
template <bool kPartial>
NDFOLD_INLINE void write_vector(std::byte* row, DType dtype, std::int64_t column, F64 value,
                                int count) {
  const auto store = [&]<class V>(V vector, bool is_partial) __attribute__((always_inline)) {
    constexpr std::int64_t kSize = sizeof(vector[0]);
    std::byte* at = row + column * kSize;
    if (is_partial) return store_partial(at, vector, count * kSize);
    __builtin_memcpy(at, &vector, kLanes<double> * kSize);
  };
  if (dtype == DType::kFloat32) return store(to_float32(value), kPartial);
  if (dtype == DType::kFloat64) return store(value, kPartial);
  store(dtype == DType::kFloat16 ? to_halves<Float16>(value, value)
                                 : to_halves<BFloat16>(value, value),
        kPartial);
}

// An even number of whole vectors, side by side.
template <int kCount>
NDFOLD_INLINE void write_vectors(std::byte* row, DType dtype, std::int64_t column,
                                 const F64 (&values)[kCount]) {
  const auto store = [&](int step, const auto& make) __attribute__((always_inline)) {
    NDFOLD_UNROLL
    for (int i = 0; i < kCount; i += step) {
      const auto vector = make(i);
      store_bytes(row + (column + i * kLanes<double>)*std::int64_t{sizeof(vector[0])}, vector);
    }
  };
  if (dtype == DType::kFloat32) [[likely]] {
    store(1, [&](int i) { return to_float32(values[i]); });
  } else if (dtype == DType::kFloat64) {
    store(1, [&](int i) { return values[i]; });
  } else if (dtype == DType::kFloat16) {
    store(2, [&](int i) { return to_halves<Float16>(values[i], values[i + 1]); });
  } else {
    store(2, [&](int i) { return to_halves<BFloat16>(values[i], values[i + 1]); });
  }
}

}  // namespace ndfold::cpu::NDFOLD_ISA
