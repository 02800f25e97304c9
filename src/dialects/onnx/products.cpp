// MatMul and Gemm.

#include <cmath>

#include "core/fail.h"
#include "dialects/onnx/operator.h"
#include "ndfold/views.h"

namespace ndfold::onnx {
namespace {

Results matrix_product(const Call& call) { return {by_rules("MatMul", call.inputs, {})}; }

Tensor gemm_factor(const Call& call, std::string_view name) {
  const double factor = call.real(name, 1);
  if (is_integer(call.x().dtype()) &&
      !(factor == std::trunc(factor) && std::abs(factor) < 0x1p63)) {
    fail(ErrorKind::kNotImplemented, name, " must be a whole number for integers, got ", factor);
  }
  return Tensor::weak(factor);
}

Results general_product(const Call& call) {
  const Tensor& x = call.x();
  if (call.inputs[1].ndim() != 2 || (call.opset < 29 && x.ndim() != 2)) {
    fail(ErrorKind::kValue, "B must be a matrix, and before opset 29 so must A, got shapes ",
         x.shape(), " and ", call.inputs[1].shape());
  }
  const Tensor a = call.integer("transA") != 0 && x.ndim() > 1 ? matrix_transpose(x) : x;
  const Tensor b = call.integer("transB") != 0 ? transpose(call.inputs[1]) : call.inputs[1];
  const bool has_addend = call.has_input(2);
  const Tensor operands[] = {a, b, has_addend ? call.inputs[2] : Tensor::weak(false),
                             gemm_factor(call, "alpha"),
                             has_addend ? gemm_factor(call, "beta") : Tensor::weak(0)};
  const Tensor result = by_rules("Gemm", operands, {});
  if (call.opset < 7 && call.integer("broadcast") == 0 && operands[2].shape() != result.shape()) {
    fail(ErrorKind::kValue, "shapes ", result.shape(), " and ", operands[2].shape(),
         " differ, which before opset 7 needs broadcast=1");
  }
  return {result};
}

constexpr std::initializer_list<TypeRule> kProductTypes{
    {kIeeeFloats}, {kWideIntegers, since(9)}, kBFloat16Since13};

constexpr std::initializer_list<Operator> kProducts{
    {"MatMul", matrix_product, {{"A"}, {"B"}}, kProductTypes},
    {"Gemm",
     general_product,
     {{"A"}, {"B"}, {"C", kT, kRequired, before(11)}, {"C", kT, kOptional, since(11)}},
     kProductTypes,
     {{"alpha", kFloat}, {"beta", kFloat}, {"transA"}, {"transB"}, {"broadcast", kInt, before(7)}}},
};

}  // namespace

std::span<const Operator> product_operators() { return kProducts; }

}  // namespace ndfold::onnx
