#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "core/float_environment.h"
#include "core/storage.h"
#include "ndfold/op.h"
#include "ops/copy.h"

namespace ndfold {
namespace {

thread_local RecorderScope* innermost_scope = nullptr;

// Keeps a recorder from hearing its own calls.
class Suspension {
 public:
  explicit Suspension(RecorderScope* outer) : suspended_(std::exchange(innermost_scope, outer)) {}
  Suspension(const Suspension&) = delete;
  Suspension& operator=(const Suspension&) = delete;
  ~Suspension() { innermost_scope = suspended_; }

 private:
  RecorderScope* suspended_;
};

void check_inputs(const Op& op, Inputs inputs, bool recording) {
  for (const Tensor& input : inputs) {
    if (!input.defined()) fail(ErrorKind::kValue, op.name(), ": an input is an undefined tensor");
    if (input.node() && !recording) {
      fail(ErrorKind::kValue, op.name(), ": an input is a recorded tensor, which has no elements ",
           "outside its recording");
    }
    if (input.device() != inputs[0].device()) {
      fail(ErrorKind::kDevice, op.name(), ": the operands are on two devices, ", inputs[0].device(),
           " and ", input.device());
    }
  }
}

void check_out(const Op& op, const OutputSpecs& specs, const Tensor& out) {
  if (specs.size() != 1) fail(ErrorKind::kType, op.name(), ": out needs a single result");
  if (!out.writable()) fail(ErrorKind::kValue, op.name(), ": out is read-only");
  if (out.shape() != specs[0].shape) {
    fail(ErrorKind::kValue, op.name(), ": out has shape ", out.shape(),
         " but the result has shape ", specs[0].shape);
  }
  for (int axis = 0; axis < out.ndim(); ++axis) {
    if (out.strides()[axis] == 0 && out.shape()[axis] > 1 && out.size() > 0) {
      fail(ErrorKind::kValue, op.name(), ": out is broadcast along axis ", axis,
           ", so results would overwrite each other");
    }
  }
  if (out.device() != specs[0].device) {
    fail(ErrorKind::kDevice, op.name(), ": the input is on ", specs[0].device, " but out is on ",
         out.device());
  }
  if (kind(out.dtype()) == DTypeKind::kComplex) {
    fail(ErrorKind::kType, op.name(), ": out has the unsupported dtype ", out.dtype());
  }
}

Tensor allocate(const Op& op, const TensorSpec& spec) {
  try {
    return Tensor::empty(spec.shape, spec.dtype, spec.device);
  } catch (const Error& error) {
    fail(error.kind(), op.name(), ": ", error.what());
  }
}

bool can_write_in_place(const Tensor& out, const TensorSpec& spec, Inputs inputs) {
  return out.dtype() == spec.dtype && !out.byte_swapped() && is_row_major(out) && is_aligned(out) &&
         std::ranges::none_of(inputs, [&](const Tensor& input) { return may_overlap(input, out); });
}

Outputs run(const Op& op, Inputs inputs, const Attributes& attributes) {
  Outputs outputs;
  for (const TensorSpec& spec : op.infer(inputs, attributes)) {
    outputs.append_result_of([&] { return allocate(op, spec); });
  }
  op.run(inputs, attributes, outputs);
  return outputs;
}

Outputs run_into(const Op& op, Inputs inputs, Attributes attributes, const Tensor& out) {
  if (is_floating(out.dtype()) && !attributes.dtype) attributes.round_to = out.dtype();
  const OutputSpecs specs = op.infer(inputs, attributes);
  check_out(op, specs, out);
  if (can_write_in_place(out, specs[0], inputs)) {
    op.run(inputs, attributes, {&out, 1});
  } else {
    const Tensor result = allocate(op, specs[0]);
    op.run(inputs, attributes, {&result, 1});
    copy_elements(result, out);
  }
  return {out};
}

}  // namespace

RecorderScope::RecorderScope(Recorder& recorder)
    : recorder_(recorder), outer_(std::exchange(innermost_scope, this)) {}

RecorderScope::~RecorderScope() { innermost_scope = outer_; }

Outputs apply(const Op& op, Inputs inputs, const Attributes& attributes, const Tensor* out) {
  const DefaultFloatEnvironment environment;
  RecorderScope* const scope = innermost_scope;
  check_inputs(op, inputs, scope != nullptr);
  if (scope == nullptr) {
    return out != nullptr ? run_into(op, inputs, attributes, *out) : run(op, inputs, attributes);
  }
  if (out != nullptr) fail(ErrorKind::kValue, op.name(), ": a write to out cannot be recorded");
  const Suspension suspension(scope->outer_);
  return scope->recorder_.record(op, inputs, attributes, op.infer(inputs, attributes));
}

}  // namespace ndfold
