// Reductions that are written with others: ranges, traces, and the per-row names.

#include "core/fail.h"
#include "ndfold/elementwise.h"
#include "ndfold/joining.h"
#include "ndfold/reductions.h"
#include "ndfold/views.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"

namespace ndfold {
namespace {

// uint64 holds the distance between any two integers. `dtype` is only that of the result.
Tensor range_of_integers(const Tensor& least, const Tensor& greatest,
                         const Attributes& attributes) {
  const std::optional<DType> asked = attributes.dtype ? attributes.dtype : attributes.round_to;
  if (!asked || !is_integer(least.dtype())) return greatest - least;
  return astype(astype(greatest, DType::kUInt64) - astype(least, DType::kUInt64), *asked);
}

// A sum rounds once to any dtype, and its NaN is the canonical one; a subtraction promises neither.
Outputs define_ptp(Inputs inputs, const Attributes& attributes) {
  const Outputs ends =
      apply(find_op("minmax"), inputs,
            {.axis = attributes.axis, .keepdims = attributes.keepdims, .ties = attributes.ties});
  if (!is_floating(ends[0].dtype())) return {range_of_integers(ends[0], ends[1], attributes)};
  return {call(find_op("sum"), {stack({ends[1], -ends[0]})},
               {.axis = 0, .round_to = attributes.round_to})};
}

Outputs define_trace(Inputs inputs, const Attributes& attributes) {
  const Tensor entries = call(find_op("diagonal"), {inputs[0]}, attributes);
  return {call(find_op("sum"), {entries},
               {.axis = -1, .dtype = attributes.dtype, .round_to = attributes.round_to})};
}

class PeakToPeak final : public CompositeOp {
 public:
  constexpr PeakToPeak() : CompositeOp("ptp", {1}, define_ptp) {}

  // A range of integers wraps in the dtype of `out`, and not before.
  void evaluate_into(Inputs inputs, const Attributes& given, const Tensor& out) const override {
    Attributes attributes = given;
    if (!attributes.round_to) attributes.dtype = out.dtype();
    CompositeOp::evaluate_into(inputs, attributes, out);
  }
};

constexpr PeakToPeak kPtp;
constexpr CompositeOp kTrace{"trace", {1}, define_trace};

Outputs along_rows(std::string_view op, Inputs inputs, Attributes attributes) {
  if (inputs[0].ndim() == 0 && inputs.back().ndim() == 0)
    fail(ErrorKind::kAxis, "a scalar has no rows");
  attributes.axis = -1;
  return apply(find_op(op), inputs, attributes);
}

constexpr CompositeOp kSumRows{
    "sum_rows", {1}, [](Inputs x, const Attributes& a) { return along_rows("sum", x, a); }};
constexpr CompositeOp kMeanRows{
    "mean_rows", {1}, [](Inputs x, const Attributes& a) { return along_rows("mean", x, a); }};
constexpr CompositeOp kArgmaxRows{
    "argmax_rows", {1}, [](Inputs x, const Attributes& a) { return along_rows("argmax", x, a); }};
constexpr CompositeOp kCountEqualRows{"count_equal_rows", {2}, [](Inputs x, const Attributes& a) {
                                        return along_rows("count_equal", x, a);
                                      }};

}  // namespace

void list_derived_reductions(std::vector<const Op*>& ops) {
  ops.insert(ops.end(), {&kPtp, &kTrace, &kSumRows, &kMeanRows, &kArgmaxRows, &kCountEqualRows});
}

Tensor ptp(const Tensor& x, const Axes& axis, bool keepdims) {
  return call(kPtp, {x}, {.axis = axis, .keepdims = keepdims});
}

Tensor trace(const Tensor& x, std::int64_t offset, std::int64_t axis1, std::int64_t axis2) {
  return call(kTrace, {x}, {.axis = {axis1, axis2}, .offset = offset});
}

Tensor sum_rows(const Tensor& x) { return call(kSumRows, {x}); }
Tensor mean_rows(const Tensor& x) { return call(kMeanRows, {x}); }
Tensor argmax_rows(const Tensor& x) { return call(kArgmaxRows, {x}); }
Tensor count_equal_rows(const Operand& a, const Operand& b) {
  return call(kCountEqualRows, {a, b});
}

}  // namespace ndfold
