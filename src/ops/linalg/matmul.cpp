// The op that every matrix product comes down to, and its derivative.

#include "ndfold/matmul.h"

#include <algorithm>

#include "core/fail.h"
#include "cpu/matmul/matmul.h"
#include "ndfold/creation.h"
#include "ndfold/elementwise.h"
#include "ndfold/views.h"
#include "ops/core/copy.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"
#include "ops/derivatives/tools.h"
#include "ops/linalg/exact_operands.h"
#include "ops/reductions/declarations.h"

namespace ndfold {
namespace {

// The extents of a product. A vector has no rows of its own on the left, and no columns on the
// right.
struct ProductShape {
  ProductShape(const Tensor& a, const Tensor& b)
      : has_rows(a.ndim() > 1), has_columns(b.ndim() > 1) {
    const auto refuse = [&](const auto&... cause) {
      fail(ErrorKind::kValue, "shapes ", a.shape(), " and ", b.shape(), " not aligned: ", cause...);
    };
    if (a.ndim() == 0 || b.ndim() == 0) refuse("a scalar does not have enough dimensions");
    const int inner = std::max(b.ndim() - 2, 0);
    depth = a.shape().back();
    if (depth != b.shape()[inner]) {
      refuse(depth, " (dim ", a.ndim() - 1, ") != ", b.shape()[inner], " (dim ", inner, ")");
    }
    rows = has_rows ? a.shape()[a.ndim() - 2] : 1;
    columns = has_columns ? b.shape().back() : 1;
    for (int back = std::max(a.ndim(), b.ndim()); back > 2; --back) {
      const std::int64_t own = back <= a.ndim() ? a.shape()[a.ndim() - back] : 1;
      const std::int64_t other = back <= b.ndim() ? b.shape()[b.ndim() - back] : 1;
      if (own != other && own != 1 && other != 1)
        refuse("operands could not be broadcast together");
      batch.push_back(own == 1 ? other : own);
    }
  }

  Shape batch_of(std::int64_t height, std::int64_t width) const {
    Shape shape = batch;
    shape.push_back(height);
    shape.push_back(width);
    return shape;
  }

  Shape result() const {
    Shape shape = batch;
    if (has_rows) shape.push_back(rows);
    if (has_columns) shape.push_back(columns);
    return shape;
  }

  bool has_rows;
  bool has_columns;
  Shape batch;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
};

// A view of `x` as a whole batch of matrices, where it lacks the axis of their rows or columns.
// Calling the ops for it would take longer than a small product does.
Tensor as_matrices(const Tensor& x, const Shape& shape, bool has_rows, bool has_columns,
                   bool transposed = false) {
  Shape own(shape.begin(), shape.end() - 2);
  if (has_rows) own.push_back(shape[shape.size() - 2]);
  if (has_columns) own.push_back(shape.back());
  const Strides found = broadcast_strides(x, own, "the addend");
  Strides strides(found.begin(), found.begin() + shape.size() - 2);
  strides.push_back(has_rows ? found[shape.size() - 2] : 0);
  strides.push_back(has_columns ? found.back() : 0);
  Shape extents = shape;
  if (transposed) {
    std::swap(extents[shape.size() - 2], extents.back());
    std::swap(strides[shape.size() - 2], strides.back());
  }
  return Tensor::borrow(x.data(), x.dtype(), extents, strides,
                        {.writable = x.writable(), .byte_swapped = x.byte_swapped()});
}

// The reduction of pairs gives the same results with no tiles of its own, at a higher cost a term.
void multiply_as_pairs(const cpu::matmul::Operands& operands, const Tensor& out) {
  Attributes attributes{.axis = -1};
  if (!is_floating(out.dtype())) attributes.dtype = out.dtype();
  call(find_op("sum_of_products"),
       {expand_dims(operands.rows, -2), expand_dims(operands.columns, -3)}, attributes, &out);
}

// Whether setting up a tile for each of many matrices would take longer than that.
bool are_many_and_tiny(const ProductShape& shape, const Tensor& b, const Tensor& out) {
  constexpr std::int64_t kFewTerms = 128;
  constexpr std::int64_t kManyMatrices = 16;
  const std::int64_t results = shape.rows * shape.columns;
  return b.ndim() > 2 && is_floating(out.dtype()) && out.size() >= kManyMatrices * results &&
         shape.depth <= kFewTerms / results;
}

// left @ right, summed over the axes along which `target` was broadcast. They join the depth, so
// that the whole sum is rounded once and no matrix is made for each item of the batch.
Tensor summed_product(Tensor left, Tensor right, const Shape& batch, const Tensor& target) {
  const auto rank = std::ssize(batch);
  Shape kept;
  Dims shared;
  std::int64_t depth = left.shape().back();
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    const std::int64_t own = axis + target.ndim() - 2 - rank;
    const bool is_shared = (own < 0 || target.shape()[own] == 1) && batch[axis] != 1;
    if (is_shared) {
      shared.push_back(axis);
      depth *= batch[axis];
    } else {
      kept.push_back(batch[axis]);
    }
  }
  const auto joined = [&](const Tensor& x) {
    Shape shape = batch;
    shape.push_back(x.shape()[x.ndim() - 2]);
    shape.push_back(x.shape().back());
    Dims places;
    for (std::int64_t i = std::ssize(shared); i > 0; --i) places.push_back(-1 - i);
    Shape flat = kept;
    flat.push_back(shape[rank]);
    flat.push_back(depth);
    return reshape(moveaxis(broadcast_to(x, shape), Axes(shared), Axes(places)), flat);
  };
  if (!shared.empty()) {
    left = joined(left);
    right = matrix_transpose(joined(matrix_transpose(right)));
  }
  return reshape(call(find_op("matmul"), {left, right}, {.round_to = real_dtype(target.dtype())}),
                 target.shape());
}

Tensor matmul_gradient(const Backward& call) {
  if (call.input == 2) return call.gradient();
  const ProductShape shape(call.inputs[0], call.inputs[1]);
  const auto as_matrix = [&](std::size_t input, const Tensor& x) {
    return x.ndim() > 1 ? x : expand_dims(x, input == 0 ? 0 : 1);
  };
  const Tensor gradient = reshape(call.gradient(), shape.batch_of(shape.rows, shape.columns));
  const Tensor other =
      conjugated(matrix_transpose(as_matrix(1 - call.input, cast_input(call, 1 - call.input))));
  const Tensor target = as_matrix(call.input, call.operand());
  return reshape(call.input == 0 ? summed_product(gradient, other, shape.batch, target)
                                 : summed_product(other, gradient, shape.batch, target),
                 call.operand().shape());
}

// A third input broadcasts to the result, and is one more term of each sum.
class MatmulOp final : public KernelOp {
 public:
  constexpr MatmulOp() : KernelOp("matmul", {2, 3}, matmul_gradient) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    const Shape shape = ProductShape(inputs[0], inputs[1]).result();
    if (inputs.size() > 2) broadcast_strides(inputs[2], shape, "the bias");
    const DType usual = attributes.dtype.value_or(result_type(inputs));
    if (!is_complex(usual) && is_complex(result_type(inputs))) {
      fail(ErrorKind::kType, "cannot cast complex operands to ", usual);
    }
    return {checked_spec(shape, rounded_dtype(usual, attributes), inputs[0].device())};
  }

 private:
  void run(Inputs inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const override {
    require_cpu(outputs[0]);
    if (outputs[0].size() == 0) return;
    Outputs cast;
    for (const Tensor& x : inputs) {
      const DType dtype =
          attributes.dtype.value_or(x.weak_kind() ? result_type(inputs) : x.dtype());
      cast.push_back(keeps_values(x.dtype(), dtype) ? x : astype(x, dtype));
    }
    const ProductShape shape(inputs[0], inputs[1]);
    const auto as_results = [&](const Tensor& x) {
      return as_matrices(x, shape.batch_of(shape.rows, shape.columns), shape.has_rows,
                         shape.has_columns);
    };
    cpu::matmul::Operands operands{
        as_matrices(cast[0], shape.batch_of(shape.rows, shape.depth), shape.has_rows, true),
        as_matrices(cast[1], shape.batch_of(shape.depth, shape.columns), true, shape.has_columns,
                    true),
        cast.size() > 2 ? as_results(cast[2]) : Tensor()};
    const Tensor out = as_results(outputs[0]);
    if (!is_inexact(out.dtype())) {
      multiply_as_pairs(operands, out);
      if (cast.size() > 2) copy_elements(out + astype(operands.addend, out.dtype()), out);
      return;
    }
    if (cast.size() == 2 && are_many_and_tiny(shape, cast[1], out))
      return multiply_as_pairs(operands, out);
    operands.has_long_integers = std::ranges::any_of(cast, has_long_integers);
    cpu::matmul::multiply(operands, out);
  }
};

constexpr MatmulOp kMatmul;

}  // namespace

void list_matmul(std::vector<const Op*>& ops) { ops.push_back(&kMatmul); }

Tensor matmul(const Tensor& a, const Tensor& b) { return call(kMatmul, {a, b}); }

}  // namespace ndfold
