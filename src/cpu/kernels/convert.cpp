#include "core/cast.h"
#include "cpu/kernels/entries.h"
#include "cpu/kernels/vector_lanes.h"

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
  for (; i < count; ++i) {
    store_bytes(to + i * sizeof(To), cast<To>(load_bytes<From>(from + i * sizeof(From))));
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
  } else {
    return convert<To, From>;
  }
}

}  // namespace

Convert converter(DType from, DType to) {
  return visit_dtype(from, [&]<class From>(From) {
    return visit_dtype(to, []<class To>(To) { return converter_for<To, From>(); });
  });
}

}  // namespace ndfold::cpu::NDFOLD_ISA
