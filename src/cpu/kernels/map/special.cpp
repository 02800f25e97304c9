// The tile functions of Note [Special functions].

#include "cpu/kernels/entries.h"
#include "cpu/kernels/simd/vector_lanes.h"
#include "exact/special_functions.h"

namespace ndfold::cpu::NDFOLD_ISA {
namespace {

// A chain of arithmetic is longer than a processor looks ahead, so several are interleaved. A
// double word has enough to do side by side.
template <class T>
constexpr int kVectorsInTurn = sizeof(T) == 4 ? 4 : 1;

template <class T, auto kFunction>
void whole_turns(const std::byte* from, std::byte* to, std::int64_t turns) {
  using F64 = Vector<double>;
  using Stored = Vector<T, kLanes<double>>;
  constexpr int kTogether = kVectorsInTurn<T>;
  for (std::int64_t turn = 0; turn < turns; ++turn) {
    Stored results[kTogether];
    NDFOLD_UNROLL
    for (int i = 0; i < kTogether; ++i) {
      const F64 x = sizeof(T) == 4 ? VectorLanes::load_as_f64(from, i) : load_bytes<F64>(from);
      const F64 y = kFunction(x);
      results[i] = __builtin_convertvector(is_nan(x) ? splat<F64>(kNan) : y, Stored);
    }
    NDFOLD_UNROLL
    for (int i = 0; i < kTogether; ++i) store_bytes(to + i * sizeof(Stored), results[i]);
    from += sizeof results;
    to += sizeof results;
  }
}

using WholeTurns = void (*)(const std::byte* from, std::byte* to, std::int64_t turns);

// The last elements go through the same loop, so that each function is compiled once.
template <class T>
[[gnu::noinline]] void run_turns(WholeTurns loop, const std::byte* from, std::byte* to,
                                 std::int64_t count) {
  constexpr int kTurn = kVectorsInTurn<T> * kLanes<double>;
  loop(from, to, count / kTurn);
  const std::size_t left = count % kTurn * sizeof(T);
  if (left == 0) return;
  const std::size_t done = count * sizeof(T) - left;
  std::byte spare[kTurn * sizeof(T)] = {};
  __builtin_memcpy(spare, from + done, left);
  loop(spare, spare, 1);
  __builtin_memcpy(to + done, spare, left);
}

template <class T, auto kFunction>
void special_loop(const std::byte* from, const std::byte* /*b*/, const std::byte* /*c*/,
                  std::byte* to, std::int64_t count) {
  run_turns<T>(whole_turns<T, kFunction>, from, to, count);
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
