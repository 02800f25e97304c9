// The rules for the dtypes of the input, of `dtype=` and of the result.

#include <algorithm>
#include <utility>

#include "dialects/call.h"
#include "ndfold/elementwise.h"
#include "ndfold/promotion.h"

namespace ndfold::dialects {
namespace {

void narrow(Call& call) {
  for (Tensor& input : call.inputs) {
    const bool stays_weak = input.weak_kind() && &input != &call.x();
    if (!stays_weak && narrowed(input.dtype()) != input.dtype()) {
      input = astype(input, narrowed(input.dtype()));
    }
  }
  if (call.attributes.dtype) call.attributes.dtype = narrowed(*call.attributes.dtype);
}

void check_cast(const Function& function, DType from, DType to) {
  const auto meet_if = [&](bool arises, Case one, const char* cause) {
    if (arises) function.meet(one, cause, ": the input is ", from, " and dtype is ", to);
  };
  meet_if(!is_inexact(to), kIntegerDType, "dtype must be floating or complex");
  meet_if(!is_inexact(from), kDTypeOfIntegers, "the input must be floating or complex");
  meet_if(is_complex(from) && !is_complex(to), kRealDTypeOfComplex, "dtype must be complex");
  meet_if(!is_complex(from) && is_complex(to), kComplexDTypeOfReal, "dtype must be real");
  meet_if(is_inexact(from) && !can_cast(from, to), kNarrowerDType, "dtype must not be narrower");
}

// The op reaches the dtype by itself wherever it can, so that nothing rounds twice.
void aim_at(DType target, Call& call) {
  Attributes& attributes = call.attributes;
  const Family family = call.function.family;
  if (is_inexact(target)) {
    if (attributes.round_to) return;  // That of `out`.
    attributes.round_to = real_dtype(target);
  } else if (family == Family::kTotal || family == Family::kScan) {
    if (attributes.round_to) return;
    attributes.dtype = target;
  }
  call.result_dtype = target;
}

}  // namespace

DType narrowed(DType dtype) {
  using enum DType;
  switch (dtype) {
    case kInt64:
      return kInt32;
    case kUInt64:
      return kUInt32;
    case kFloat64:
      return kFloat32;
    case kComplex128:
      return kComplex64;
    default:
      return dtype;
  }
}

DType common_dtype_by_kind(Inputs operands) {
  const bool has_inexact = std::ranges::any_of(
      operands, [](const Tensor& x) { return !x.weak_kind() && is_inexact(x.dtype()); });
  SmallVector<Tensor, 3> deciding;
  for (const Tensor& x : operands) {
    if (!has_inexact || is_inexact(x.dtype())) deciding.push_back(x);
  }
  return result_type(deciding);
}

void translate_dtypes(Call& call) {
  const Function& function = call.function;
  Attributes& attributes = call.attributes;
  if (function.does(kWideValues, kNarrowed)) narrow(call);

  // A position or a count does not depend on a cast, so there `dtype` is only the result's.
  if (function.family == Family::kPosition || function.family == Family::kCount) {
    call.result_dtype = std::exchange(attributes.dtype, {});
    const DType asked = call.result_dtype.value_or(DType::kInt64);
    if (asked != DType::kInt32 && asked != DType::kInt64) {
      function.meet(kOtherPositionDType, "positions must be int32 or int64, got ", asked);
    }
  }
  if (attributes.dtype) check_cast(function, call.x().dtype(), *attributes.dtype);
  const DType cast = attributes.dtype.value_or(call.x().dtype());
  function.meet(input_of(cast), "unsupported dtype ", cast);
  if (attributes.dtype || call.result_dtype) return;

  if (const auto* target = std::get_if<DType>(&function.in(input_of(cast)))) {
    aim_at(function.does(kWideValues, kNarrowed) ? narrowed(*target) : *target, call);
  } else if (function.does(input_of(cast), kSameDType)) {
    aim_at(cast, call);
  }
}

}  // namespace ndfold::dialects
