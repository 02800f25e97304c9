// Each function of the rules table as an op.

#include <algorithm>
#include <vector>

#include "dialects/call.h"
#include "dialects/compounds.h"
#include "ndfold/dialects.h"
#include "ndfold/elementwise.h"
#include "ops/core/copy.h"
#include "ops/core/op_forms.h"

namespace ndfold {
namespace dialects {
namespace {

Cases case_behind(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kAxis:
      return kAxisOutOfRange;
    case ErrorKind::kValue:
      return kOtherBadValue;
    case ErrorKind::kIndex:
      return kClassOutOfRange;
    case ErrorKind::kType:
      return kOtherBadType;
    case ErrorKind::kZeroDivision:
      return kZeroWeights;
    default:
      return 0;
  }
}

class DialectOp final : public Op {
 public:
  explicit DialectOp(const Function& function)
      : DialectOp(function, find_op_or_compound(function.computes)) {}

  bool is_composite() const override { return true; }

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    return infer_by_dry_run(*this, inputs, attributes);
  }

  Outputs evaluate(Inputs inputs, const Attributes& attributes) const override {
    Call call{function_, op_, {}, attributes};
    for (const Tensor& input : inputs) call.inputs.push_back(input);
    if (function_.family == Family::kMatrixProduct) translate_product(call);
    if (function_.family == Family::kCovariance) translate_covariance(call);
    translate_dtypes(call);
    translate_axes(call);
    translate_options(call);
    Outputs outputs = with_own_errors([&] { return compute(call); });
    if (call.result_dtype) cast(outputs[0], *call.result_dtype);
    if (function_.does(kWideValues, kNarrowed)) {
      for (Tensor& output : outputs) cast(output, narrowed(output.dtype()));
    }
    return outputs;
  }

  void evaluate_into(Inputs inputs, const Attributes& given, const Tensor& out) const override {
    Attributes attributes = given;
    attributes.round_to = {};
    const OutputSpecs usual = infer(inputs, attributes);
    const Case met = out.dtype() == usual[0].dtype ? kMatchingOut
                     : given.dtype                 ? kOutBesideDType
                     : is_inexact(out.dtype())     ? kOtherOut
                                                   : kIntegerOut;
    function_.meet(kMatchingOut, "out is not supported");
    function_.meet(met, "out is ", out.dtype(), " but the result is ", usual[0].dtype);
    if (function_.family == Family::kMatrixProduct &&
        !can_cast(usual[0].dtype, out.dtype(), given.casting)) {
      fail(ErrorKind::kType, "cannot store a result of ", usual[0].dtype, " in an out of ",
           out.dtype());
    }
    with_own_errors([&] { check_out(usual, out); });
    if (function_.does(met, kActsAsDType)) attributes.dtype = out.dtype();
    if (function_.does(met, kCastLast)) attributes.round_to = given.round_to;
    copy_elements(evaluate(inputs, attributes)[0], out);
  }

 private:
  DialectOp(const Function& function, const Op& op)
      : Op(function.name, op.arity()), function_(function), op_(op) {}

  static void cast(Tensor& result, DType dtype) {
    if (result.dtype() != dtype) result = astype(result, dtype);
  }

  // What the op itself refuses gets the framework's kind of error too.
  template <class Step>
  std::invoke_result_t<Step> with_own_errors(const Step& step) const {
    try {
      return step();
    } catch (const Error& error) {
      const Cases met = case_behind(error.kind());
      const auto* kind = met != 0 ? std::get_if<ErrorKind>(&function_.in(met)) : nullptr;
      throw error.as(kind != nullptr ? *kind : error.kind());
    }
  }

  const Function& function_;
  const Op& op_;
};

const std::vector<DialectOp>& all_ops() {
  static const std::vector<DialectOp> ops(all_functions().begin(), all_functions().end());
  return ops;
}

}  // namespace
}  // namespace dialects

const Op& find_dialect_op(std::string_view name) {
  const auto& ops = dialects::all_ops();
  const auto found = std::ranges::find(ops, name, &Op::name);
  if (found == ops.end()) fail(ErrorKind::kValue, "no dialect has a function '", name, "'");
  return *found;
}

std::vector<std::string_view> dialect_op_names() {
  std::vector<std::string_view> names;
  for (const Op& op : dialects::all_ops()) names.push_back(op.name());
  return names;
}

}  // namespace ndfold
