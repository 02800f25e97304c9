#include "core/cast.h"
#include "cpu/kernels/entries.h"
#include "cpu/kernels/simd/narrow.h"
#include "cpu/tiles/loops.h"

namespace ndfold::cpu::NDFOLD_ISA {
namespace {

template <class To, class From>
void convert(const std::byte* __restrict from, std::byte* __restrict to, std::int64_t count) {
  std::int64_t i = 0;
  if constexpr (std::is_same_v<From, Float16> && std::is_floating_point_v<To>) {
    // Compilers do not find the processor's own conversion.
    for (; i + kLanes<float> <= count; i += kLanes<float>) {
      const auto floats = load<float, Float16>(from + i * sizeof(From));
      store_bytes(to + i * sizeof(To), __builtin_convertvector(floats, Vector<To, kLanes<float>>));
    }
  }
  if constexpr (std::is_same_v<From, double> && kIsHalf<To>) {
    using V = Vector<double>;
    const auto bare = [&](std::int64_t element) {
      const auto x = load_bytes<V>(from + element * sizeof(From));
      return is_nan(x) ? reinterpret<V>((bits(x) & sign_bit<V>()) | bits(kNan)) : x;
    };
    for (; i + kLanes<float> <= count; i += kLanes<float>) {
      store_bytes(to + i * sizeof(To), to_halves<To>(bare(i), bare(i + kLanes<double>)));
    }
  }
#ifdef NDFOLD_X86
  if constexpr (std::is_same_v<From, float> && std::is_same_v<To, Float16>) {
    for (; i + kLanes<float> <= count; i += kLanes<float>) {
      using V = Vector<float>;
      const auto x = load_bytes<V>(from + i * sizeof(From));
      // The instruction would keep some of a NaN's payload, which `cast` drops.
      const V bare_nan = reinterpret<V>((bits(x) & sign_bit<V>()) | bits(static_cast<float>(kNan)));
      store_bytes(to + i * sizeof(To),
                  NDFOLD_X86(cvtps_ph)(is_nan(x) ? bare_nan : x, _MM_FROUND_TO_NEAREST_INT));
    }
  }
#endif
  for (; i < count; ++i) set_element(to, i, cast<To>(element_at<From>(from, i)));
}

// These casts are rare, so they go through the real ones and need no loops of their own.
template <class To, class Part>
void convert_real_parts(const std::byte* from, std::byte* to, std::int64_t count) {
  constexpr std::int64_t kStretch = 256;
  const Convert convert_parts = converter(kStoredDType<Part>, kStoredDType<To>);
  std::byte parts[kStretch * sizeof(Part)];
  for (std::int64_t done = 0; done < count; done += kStretch) {
    const std::int64_t length = smaller(kStretch, count - done);
    gather({from + done * 2 * sizeof(Part), 1, length, 0, 2 * sizeof(Part)}, sizeof(Part), parts);
    convert_parts(parts, to + done * sizeof(To), length);
  }
}

template <int kSize>
void copy(const std::byte* from, std::byte* to, std::int64_t count) {
  __builtin_memcpy(to, from, count * kSize);
}

template <class To, class From>
constexpr Convert converter_for() {
  constexpr bool kIntegers = std::is_integral_v<To> && std::is_integral_v<From>;
  if constexpr (std::is_same_v<To, From> || (kIntegers && sizeof(To) == sizeof(From))) {
    return copy<sizeof(To)>;
  } else if constexpr (kIntegers) {
    // Casts that give the same bits share one loop.
    using Source =
        std::conditional_t<(sizeof(To) < sizeof(From)), std::make_unsigned_t<From>, From>;
    return convert<std::make_unsigned_t<To>, Source>;
  } else if constexpr (kIsComplex<From> && !kIsComplex<To> && !std::is_same_v<To, StoredBool>) {
    return convert_real_parts<To, typename From::value_type>;
  } else {
    return convert<To, From>;
  }
}

}  // namespace

Convert converter(DType from, DType to) {
  return visit_any_dtype(from, [&]<class From>(From) {
    return visit_any_dtype(to, []<class To>(To) { return converter_for<To, From>(); });
  });
}

}  // namespace ndfold::cpu::NDFOLD_ISA
