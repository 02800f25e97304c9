#include "ops/core/op_forms.h"

#include <algorithm>
#include <memory>

#include "core/fail.h"
#include "core/storage.h"
#include "ops/core/copy.h"

namespace ndfold {
namespace {

Tensor allocate(const TensorSpec& spec) {
  return Tensor::empty(spec.shape, spec.dtype, spec.device);
}

bool can_write_in_place(const Tensor& out, const TensorSpec& spec, Inputs inputs) {
  return out.dtype() == spec.dtype && !out.byte_swapped() && is_row_major(out) && is_aligned(out) &&
         std::ranges::none_of(inputs, [&](const Tensor& input) { return may_overlap(input, out); });
}

// Lets ops check their arguments, and runs none.
class DryRun final : public Recorder {
 public:
  Outputs record(const Op& /*op*/, Inputs /*inputs*/, const Attributes& /*attributes*/,
                 const OutputSpecs& specs) override {
    Outputs outputs;
    for (const TensorSpec& spec : specs) outputs.push_back(Tensor::recorded(spec, node_));
    return outputs;
  }

 private:
  std::shared_ptr<Node> node_ = std::make_shared<Node>();
};

}  // namespace

void check_out(const OutputSpecs& specs, const Tensor& out) {
  if (specs.size() != 1) fail(ErrorKind::kType, "out needs a single result");
  if (!out.writable()) fail(ErrorKind::kValue, "out is read-only");
  if (out.shape() != specs[0].shape) {
    fail(ErrorKind::kValue, "out has shape ", out.shape(), " but the result has shape ",
         specs[0].shape);
  }
  for (int axis = 0; axis < out.ndim(); ++axis) {
    if (out.strides()[axis] == 0 && out.shape()[axis] > 1 && out.size() > 0) {
      fail(ErrorKind::kValue, "out is broadcast along axis ", axis,
           ", so results would overwrite each other");
    }
  }
  if (out.device() != specs[0].device) {
    fail(ErrorKind::kDevice, "the input is on ", specs[0].device, " but out is on ", out.device());
  }
}

void require_cpu(const Tensor& tensor) {
  if (!tensor.device().is_cpu()) {
    fail(ErrorKind::kDevice, "the op has no kernel for ", tensor.device(),
         "; move the tensor to the CPU first");
  }
}

void Op::evaluate_into(Inputs inputs, const Attributes& attributes, const Tensor& out) const {
  check_out(infer(inputs, attributes), out);
  copy_elements(evaluate(inputs, attributes)[0], out);
}

Tensor Op::differentiate(const Backward& call) const {
  if (derivative_ == nullptr) fail(ErrorKind::kType, "the op has no derivative");
  return derivative_(call);
}

Outputs Op::differentiate_by(Backward call, std::span<const std::size_t> inputs) const {
  Outputs gradients;
  for (const std::size_t input : inputs) {
    call.input = input;
    gradients.push_back(differentiate(call));
  }
  return gradients;
}

Outputs KernelOp::evaluate(Inputs inputs, const Attributes& attributes) const {
  Outputs outputs;
  for (const TensorSpec& spec : infer(inputs, attributes)) {
    outputs.append_result_of([&] { return allocate(spec); });
  }
  run(inputs, attributes, outputs);
  return outputs;
}

void KernelOp::evaluate_into(Inputs inputs, const Attributes& attributes, const Tensor& out) const {
  const OutputSpecs specs = infer(inputs, attributes);
  check_out(specs, out);
  if (can_write_in_place(out, specs[0], inputs)) return run(inputs, attributes, {&out, 1});
  const Tensor result = allocate(specs[0]);
  run(inputs, attributes, {&result, 1});
  copy_elements(result, out);
}

OutputSpecs infer_by_dry_run(const Op& op, Inputs inputs, const Attributes& attributes) {
  DryRun dry_run;
  const RecorderScope scope(dry_run);
  OutputSpecs specs;
  for (const Tensor& output : op.evaluate(inputs, attributes)) specs.push_back(output.spec());
  return specs;
}

}  // namespace ndfold
