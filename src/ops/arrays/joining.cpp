// `concatenate` and `stack`.

#include "ndfold/joining.h"

#include <algorithm>

#include "core/fail.h"
#include "core/storage.h"
#include "cpu/map/join.h"
#include "ndfold/elementwise.h"
#include "ndfold/views.h"
#include "ops/core/copy.h"
#include "ops/core/dimensions.h"
#include "ops/core/op_forms.h"
#include "ops/core/registry.h"
#include "ops/core/view_op.h"

namespace ndfold {
namespace {

void require_pieces(Inputs pieces) {
  if (pieces.empty()) fail(ErrorKind::kValue, "needs at least one array");
}

void lengthen(std::int64_t& length, std::int64_t more) {
  if (__builtin_add_overflow(length, more, &length)) {
    fail(ErrorKind::kValue, "the result is too big: its size overflows");
  }
}

Shape joined_shape(Inputs pieces, const Axes& axes) {
  std::int64_t length = 0;
  if (axes.is_all()) {
    for (const Tensor& piece : pieces) lengthen(length, piece.size());
    return {length};
  }
  Shape shape = pieces[0].shape();
  if (shape.empty()) fail(ErrorKind::kValue, "arrays of no dimensions cannot be joined; use stack");
  const int axis = resolve_axis(single_axis(axes), pieces[0].ndim());
  for (const Tensor& piece : pieces) {
    if (piece.ndim() > axis) shape[axis] = piece.shape()[axis];
    if (piece.shape() != shape) {
      fail(ErrorKind::kValue, "shapes ", pieces[0].shape(), " and ", piece.shape(),
           " must match except along axis ", axis);
    }
    lengthen(length, shape[axis]);
  }
  shape[axis] = length;
  return shape;
}

// The distance between the rows of `piece`, if their bytes can go into `result` as they are.
std::optional<std::int64_t> row_stride(const Tensor& piece, const Tensor& result,
                                       std::int64_t rows) {
  if (piece.dtype() != result.dtype() || piece.byte_swapped() != result.byte_swapped()) return {};
  const std::int64_t columns = piece.size() / rows;
  if (is_row_major(piece)) return columns * itemsize(piece.dtype());
  const std::optional<Strides> strides = strides_without_copy(piece, {rows, columns});
  if (!strides || (columns > 1 && (*strides)[1] != itemsize(piece.dtype()))) return {};
  return (*strides)[0];
}

// `result` is row-major and clear of the pieces. It is a table with a row for each place on the
// axes before the joined one, and each piece fills some of the columns.
void fill(const Tensor& result, Inputs pieces, const Axes& axes) {
  if (result.size() == 0) return;
  const int axis = axes.is_all() ? 0 : resolve_axis(single_axis(axes), result.ndim());
  std::int64_t rows = 1;
  for (int outer = 0; outer < axis; ++outer) rows *= result.shape()[outer];
  const DType dtype = result.dtype();

  std::vector<cpu::Strip> strips;
  strips.reserve(pieces.size());
  std::int64_t end = 0;
  for (const Tensor& piece : pieces) {
    if (piece.size() == 0) continue;
    const std::int64_t begin = end;
    end += piece.size() / rows * itemsize(dtype);
    if (const auto stride = row_stride(piece, result, rows); stride && result.device().is_cpu()) {
      strips.push_back({piece.data(), *stride, begin, end});
    } else {
      const Strides strides =
          axes.is_all() ? Tensor::row_major_strides(piece.shape(), dtype) : result.strides();
      assign(view_of(result, {piece.shape(), strides, begin}), piece);
    }
  }
  cpu::join(strips, result.mutable_data(), rows, end);
}

class Concatenate final : public Op {
 public:
  constexpr Concatenate() : Op("concatenate", {0, Arity::kAny}) {}

  Tensor differentiate(const Backward& call) const override {
    return differentiate_by(call, {&call.input, 1})[0];
  }

  Outputs differentiate_by(Backward call, std::span<const std::size_t> inputs) const override {
    const bool is_flat = call.attributes.axis.is_all();
    const int axis =
        is_flat ? 0 : resolve_axis(single_axis(call.attributes.axis), call.result().ndim());
    std::vector<std::int64_t> starts{0};
    for (const Tensor& piece : call.inputs) {
      starts.push_back(starts.back() + (is_flat ? piece.size() : piece.shape()[axis]));
    }
    std::vector<Index> key(axis + 1, Slice{});
    Outputs gradients;
    for (const std::size_t input : inputs) {
      key.back() = Slice{starts[input], starts[input + 1]};
      gradients.push_back(reshape(index(call.gradient(), key), call.inputs[input].shape()));
    }
    return gradients;
  }

  OutputSpecs infer(Inputs pieces, const Attributes& attributes) const override {
    require_pieces(pieces);
    const Shape shape = joined_shape(pieces, attributes.axis);
    const DType dtype = attributes.dtype ? *attributes.dtype : result_type(pieces);
    Device device;
    for (const Tensor& piece : pieces) {
      if (!piece.device().is_cpu()) device = piece.device();
      const bool is_absorbed =
          piece.weak_kind() && result_type({{piece, Tensor::empty({}, dtype)}}) == dtype;
      if (!is_absorbed && !can_cast(piece.dtype(), dtype, attributes.casting)) {
        fail(ErrorKind::kType, "the casting rule does not let ", piece.dtype(), " become ", dtype);
      }
    }
    return {checked_spec(shape, dtype, device)};
  }

  Outputs evaluate(Inputs pieces, const Attributes& attributes) const override {
    const TensorSpec spec = infer(pieces, attributes)[0];
    const Tensor result = Tensor::empty(spec.shape, spec.dtype, spec.device);
    fill(result, pieces, attributes.axis);
    return {result};
  }

  // Each piece is cast straight to the dtype of `out`, not by way of their common one.
  void evaluate_into(Inputs pieces, const Attributes& attributes,
                     const Tensor& out) const override {
    if (attributes.dtype) fail(ErrorKind::kType, "takes out or dtype, not both");
    Attributes like_out = attributes;
    like_out.dtype = out.dtype();
    check_out(infer(pieces, like_out), out);
    const auto overlaps = [&](const Tensor& piece) { return may_overlap(piece, out); };
    if (is_row_major(out) && std::ranges::none_of(pieces, overlaps)) {
      fill(out, pieces, attributes.axis);
    } else {
      copy_elements(evaluate(pieces, like_out)[0], out);
    }
  }
};

Tensor stack_into(Inputs pieces, const Attributes& attributes, const Tensor* out) {
  require_pieces(pieces);
  const std::int64_t axis = single_axis(attributes.axis);
  std::vector<Tensor> slices;
  slices.reserve(pieces.size());
  for (const Tensor& piece : pieces) {
    if (piece.shape() != pieces[0].shape()) {
      fail(ErrorKind::kValue, "all arrays must have the same shape, got ", pieces[0].shape(),
           " and ", piece.shape());
    }
    slices.push_back(expand_dims(piece, axis));
  }
  return concatenate(slices, axis, {attributes.dtype, attributes.casting, out});
}

// A composite that hands `out` on to `concatenate`.
class Stack final : public Op {
 public:
  constexpr Stack() : Op("stack", {0, Arity::kAny}) {}

  bool is_composite() const override { return true; }

  OutputSpecs infer(Inputs pieces, const Attributes& attributes) const override {
    return CompositeOp(name(), arity(), stacked).infer(pieces, attributes);
  }

  Outputs evaluate(Inputs pieces, const Attributes& attributes) const override {
    return stacked(pieces, attributes);
  }

  void evaluate_into(Inputs pieces, const Attributes& attributes,
                     const Tensor& out) const override {
    stack_into(pieces, attributes, &out);
  }

 private:
  static Outputs stacked(Inputs pieces, const Attributes& attributes) {
    return {stack_into(pieces, attributes, nullptr)};
  }
};

constexpr Concatenate kConcatenate;
constexpr Stack kStack;

Tensor join(const Op& op, Inputs pieces, const Axes& axis, const JoinOptions& options) {
  const Attributes attributes{.axis = axis, .dtype = options.dtype, .casting = options.casting};
  return apply(op, pieces, attributes, options.out)[0];
}

}  // namespace

void list_joining(std::vector<const Op*>& ops) { ops.insert(ops.end(), {&kConcatenate, &kStack}); }

Tensor concatenate(const std::vector<Tensor>& pieces, std::optional<std::int64_t> axis,
                   const JoinOptions& options) {
  return join(kConcatenate, pieces, axis_or_all(axis), options);
}

Tensor stack(const std::vector<Tensor>& pieces, std::int64_t axis, const JoinOptions& options) {
  return join(kStack, pieces, axis, options);
}

}  // namespace ndfold
