#include "ndfold/promotion.h"

#include <algorithm>
#include <array>
#include <optional>

#include "core/fail.h"

namespace ndfold {
namespace {

// A promotion gives the first of these that holds every operand.
constexpr std::array kNarrowestFirst{
    DType::kBool,     DType::kInt8,    DType::kUInt8,   DType::kInt16,     DType::kUInt16,
    DType::kInt32,    DType::kUInt32,  DType::kInt64,   DType::kUInt64,    DType::kFloat16,
    DType::kBFloat16, DType::kFloat32, DType::kFloat64, DType::kComplex64, DType::kComplex128};

constexpr int category(DTypeKind kind) {
  constexpr std::array kCategories{0, 1, 1, 2, 3};
  return kCategories[static_cast<int>(kind)];
}

constexpr bool holds(DType to, DType from) {
  if (from == to || from == DType::kBool) return true;
  if (category(kind(to)) < category(kind(from))) return false;
  const int have = itemsize(real_dtype(from));
  const int room = itemsize(real_dtype(to));
  if (is_inexact(from)) return room > have || real_dtype(to) == from;
  // float64 counts as holding every integer.
  if (is_inexact(to)) return room > have || room == 8;
  return room > have && (kind(to) == DTypeKind::kSigned || kind(from) == DTypeKind::kUnsigned);
}

// One bit per place in kNarrowestFirst. Intersecting these, unlike promoting pair by pair, does not
// depend on the operands' order.
using Holders = unsigned;

constexpr auto kHolders = [] {
  std::array<Holders, kDTypes.size()> table{};
  for (const DType from : kNarrowestFirst) {
    for (std::size_t place = 0; place < kNarrowestFirst.size(); ++place) {
      if (holds(kNarrowestFirst[place], from)) table[static_cast<int>(from)] |= 1U << place;
    }
  }
  return table;
}();

Holders holders_of(DType dtype) { return kHolders[static_cast<int>(dtype)]; }

DType narrowest(Holders holders) { return kNarrowestFirst[__builtin_ctz(holders)]; }

}  // namespace

bool can_cast(DType from, DType to, Casting casting) {
  if (casting == Casting::kNo) return from == to;
  if (casting == Casting::kUnsafe || holds(to, from)) return true;
  const bool loses_sign = kind(from) == DTypeKind::kSigned && kind(to) == DTypeKind::kUnsigned;
  return casting == Casting::kSameKind && category(kind(to)) >= category(kind(from)) && !loses_sign;
}

DType result_type(DType a, DType b) { return narrowest(holders_of(a) & holders_of(b)); }

DType result_type(std::span<const Tensor> operands) {
  if (operands.empty()) fail(ErrorKind::kValue, "result_type needs at least one operand");
  Holders holders = holders_of(DType::kBool);
  int weak = 0;
  for (const Tensor& operand : operands) {
    if (const std::optional<DTypeKind> number = operand.weak_kind()) {
      weak = std::max(weak, category(*number));
    } else {
      holders &= holders_of(operand.dtype());
    }
  }
  const DType strong = narrowest(holders);
  if (weak <= category(kind(strong))) return strong;
  if (is_floating(strong)) return result_type(strong, DType::kComplex64);
  constexpr std::array kDefaults{DType::kBool, DType::kInt64, DType::kFloat64, DType::kComplex128};
  return kDefaults[weak];
}

}  // namespace ndfold
