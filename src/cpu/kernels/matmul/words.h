#pragma once

// What the kernels of matrix products share. cpu/matmul/error_bounds.h has the analysis.

#include "cpu/kernels/simd/vector_lanes.h"
#include "cpu/matmul/kernel_table.h"
#include "exact/error_free.h"

namespace ndfold::cpu::NDFOLD_ISA::products {

using namespace matmul;  // NOLINT(google-build-using-namespace)

using L = VectorLanes;
using V = L::F64;
using I = L::I64;
inline constexpr int kCount = kLanes<double>;

#if defined(__AVX512F__) || defined(NDFOLD_NEON)
inline constexpr int kPanelVectors = 4;  // With 32 registers.
#else
inline constexpr int kPanelVectors = 2;
#endif
inline constexpr std::int64_t kPanelColumns = std::int64_t{kPanelVectors} * kCount;

NDFOLD_INLINE V load_vector(const double* values) { return load_bytes<V>(values); }

template <class Stored>
NDFOLD_INLINE V load_widened(const std::byte* elements) {
  if constexpr (std::is_same_v<Stored, double>) {
    return load_bytes<V>(elements);
  } else if constexpr (kLoadsInParts<Stored>) {
    return L::load_as_f64<Stored>(elements, 0);
  } else {
    V values{};
    NDFOLD_NO_UNROLL
    for (int lane = 0; lane < kCount; ++lane) {
      values[lane] = cast<double>(load_bytes<Stored>(elements + lane * sizeof(Stored)));
    }
    return values;
  }
}

// Fewer elements than a vector holds, and zeros.
template <class Stored>
NDFOLD_INLINE V load_widened(const std::byte* elements, std::int64_t count) {
  alignas(kVectorBytes) std::byte spare[kVectorBytes];
  copy_partial(elements, count * sizeof(Stored), spare);
  return load_widened<Stored>(spare);
}

// Calls run(T()) with the type that stores a floating dtype.
template <class Run>
NDFOLD_INLINE auto visit_floating(DType dtype, const Run& run) -> decltype(run(0.0)) {
  if (dtype == DType::kFloat64) return run(0.0);
  if (dtype == DType::kFloat32) return run(0.0F);
  if (dtype == DType::kFloat16) return run(Float16());
  return dtype == DType::kBFloat16 ? run(BFloat16()) : nullptr;
}

// The bits of magnitudes ascend with them, and NaN comes last.
NDFOLD_INLINE V larger_magnitude(V peak, V x) {
  return reinterpret<V>(larger(bits(peak), bits(magnitude(x))));
}

template <bool kIsPeak>
NDFOLD_INLINE V size_with(V size, V x) {
  return kIsPeak ? larger_magnitude(size, x) : L::multiply_add(x, x, size);
}

template <bool kIsPeak>
NDFOLD_INLINE V joined_sizes(V a, V b) {
  return kIsPeak ? larger_magnitude(a, b) : a + b;
}

// Each lane changes places with the one kDistance away.
template <int kDistance>
NDFOLD_INLINE V swapped(V x) {
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
    return __builtin_shufflevector(x, x, (kLane ^ kDistance)...);
  }
  (std::make_integer_sequence<int, kCount>{});
}

template <bool kIsPeak, int kDistance = kCount / 2>
NDFOLD_INLINE void add_lanes_to_size(V lanes, double& size) {
  if constexpr (kDistance == 0) {
    size = joined_sizes<kIsPeak>(lanes, splat<V>(size))[0];
  } else {
    add_lanes_to_size<kIsPeak, kDistance / 2>(
        joined_sizes<kIsPeak>(lanes, swapped<kDistance>(lanes)), size);
  }
}

// A normal power of two above half the peak, or zero if that is.
NDFOLD_INLINE V binade_of(V peak) {
  const V binade = reinterpret<V>(bits(peak) & bits(kInfinity));
  return peak == 0 ? V{} : L::max(binade, splat<V>(0x1p-1022));
}

// A sum in each lane, as words of falling size.
template <int kWords>
struct Words {
  V word[kWords] = {};

  static NDFOLD_INLINE Words load(const Planes& planes, std::int64_t place) {
    Words sum;
    NDFOLD_UNROLL
    for (int i = 0; i < kWords; ++i) sum.word[i] = load_vector(planes.words[i] + place);
    return sum;
  }

  NDFOLD_INLINE void store(const Planes& planes, std::int64_t place) const {
    NDFOLD_UNROLL
    for (int i = 0; i < kWords; ++i) store_bytes(planes.words[i] + place, word[i]);
  }

  // Only the last word rounds. Each word of the result is within u of the one before.
  NDFOLD_INLINE Words merged(const Words& other) const {
    if constexpr (kWords == 1) {
      return {{word[0] + other.word[0]}};
    } else if constexpr (kWords == 2) {
      const auto top = two_sum(word[0], other.word[0]);
      const auto all = two_sum(top.rounded, (word[1] + top.error) + other.word[1]);
      return {{all.rounded, all.error}};
    } else {
      const auto top = two_sum(word[0], other.word[0]);
      const auto own = two_sum(word[1], top.error);
      const auto middle = two_sum(own.rounded, other.word[1]);
      const auto upper = two_sum(top.rounded, middle.rounded);
      const auto lower =
          two_sum(upper.error, ((word[2] + own.error) + middle.error) + other.word[2]);
      return {{upper.rounded, lower.rounded, lower.error}};
    }
  }
};

KernelTable::Pack packer(DType dtype, bool along_rows);
void adjust(const Packed& packed, const Adjustment& adjustment, bool rows_are_vectors);
FewRows few_rows(DType dtype, int words, bool along);
void survey(const Packed& panel, const Survey& found, std::int64_t first);
void add_overlaps(const Survey& rows, const Survey& columns, const Packed& overlaps);
void to_scales(const double* sizes, std::int64_t count, int words, double* scales);
std::int64_t round_sums(const TileSums& tile, const double* addends, const RowResults& results);
std::int64_t round_covariances(const TileSums& sums, const Centring& centring,
                               const RowResults& results);
void store_balls(const TileSums& sums, std::int64_t columns, const Balls& balls);
void add_products(const double* a, const double* b, std::int64_t count, const Balls& lanes);
std::int64_t keep_pairs(double* a, double* b, std::int64_t count, bool skips_nan, double* kept);

}  // namespace ndfold::cpu::NDFOLD_ISA::products
