// The tile functions of Note [Special functions].

#include "cpu/kernels/entries.h"
#include "cpu/kernels/simd/vector_lanes.h"
#include "exact/special_functions.h"

namespace ndfold::cpu::NDFOLD_ISA {
namespace {

template <class T, auto kFunction>
void whole_special_vectors(const std::byte* from, std::byte* to, std::int64_t vectors) {
  using F64 = Vector<double>;
  using Stored = Vector<T, kLanes<double>>;
  for (std::int64_t i = 0; i < vectors; ++i, from += sizeof(Stored), to += sizeof(Stored)) {
    const F64 x = sizeof(T) == 4 ? VectorLanes::load_as_f64(from, 0) : load_bytes<F64>(from);
    const F64 y = kFunction(x);
    store_bytes(to, __builtin_convertvector(is_nan(x) ? splat<F64>(kNan) : y, Stored));
  }
}

using WholeVectors = void (*)(const std::byte* from, std::byte* to, std::int64_t vectors);

// The last elements go through the same loop, so that each function is compiled once.
[[gnu::noinline]] void run_special(WholeVectors loop, const std::byte* from, std::byte* to,
                                   std::int64_t count, std::int64_t itemsize) {
  const std::int64_t vectors = count / kLanes<double>;
  loop(from, to, vectors);
  const std::int64_t done = vectors * kLanes<double> * itemsize;
  const std::int64_t left = count * itemsize - done;
  if (left == 0) return;
  alignas(kVectorBytes) std::byte spare[kVectorBytes];
  copy_partial(from + done, left, spare);
  loop(spare, spare, 1);
  __builtin_memcpy(to + done, spare, left);
}

template <class T, auto kFunction>
void special_loop(const std::byte* from, const std::byte* /*b*/, const std::byte* /*c*/,
                  std::byte* to, std::int64_t count) {
  run_special(whole_special_vectors<T, kFunction>, from, to, count, sizeof(T));
}

template <class T>
TileFunction special_loop_of(Function function) {
  using Special = SpecialFunctions<T, Vector<double>>;
  switch (function) {
    case Function::kExpm1:
      return special_loop<T, Special::expm1>;
    case Function::kLog1p:
      return special_loop<T, Special::log1p>;
    case Function::kTanh:
      return special_loop<T, Special::tanh>;
    case Function::kErf:
      return special_loop<T, Special::erf>;
    case Function::kErfc:
      return special_loop<T, Special::erfc>;
    case Function::kSigmoid:
      return special_loop<T, Special::sigmoid>;
    case Function::kSilu:
      return special_loop<T, Special::silu>;
    case Function::kSoftplus:
      return special_loop<T, Special::softplus>;
    case Function::kGelu:
      return special_loop<T, Special::gelu>;
    case Function::kGeluTanh:
      return special_loop<T, Special::gelu_tanh>;
    default:
      return nullptr;
  }
}

}  // namespace

TileFunction special_function(Function function, DType dtype) {
  if (dtype == DType::kFloat32) return special_loop_of<float>(function);
  return dtype == DType::kFloat64 ? special_loop_of<double>(function) : nullptr;
}

}  // namespace ndfold::cpu::NDFOLD_ISA
