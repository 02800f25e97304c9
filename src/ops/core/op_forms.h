#pragma once

// The forms that an op's declaration takes. An op that returns views derives from Op itself.

#include <initializer_list>
#include <span>

#include "ndfold/op.h"

namespace ndfold {

// An op that fills new tensors.
class KernelOp : public Op {
 public:
  using Op::Op;

  Outputs evaluate(Inputs inputs, const Attributes& attributes) const override;
  void evaluate_into(Inputs inputs, const Attributes& attributes, const Tensor& out) const final;

 protected:
  ~KernelOp() = default;

  // Fills `outputs`, which are as `infer` described them: row-major, aligned, and clear of the
  // inputs.
  virtual void run(Inputs inputs, const Attributes& attributes,
                   std::span<const Tensor> outputs) const = 0;
};

// A kernel for what other ops could also compute, such as a whole derivative. It needs no
// derivative of its own, since gradients go through those ops.
class DefinedOp : public KernelOp {
 public:
  using KernelOp::KernelOp;

  // The same results, perhaps in a wider dtype. It must not read elements.
  virtual Outputs define(Inputs inputs, const Attributes& attributes) const = 0;

 protected:
  ~DefinedOp() = default;
};

// The results of an op that only calls others, found without running those.
OutputSpecs infer_by_dry_run(const Op& op, Inputs inputs, const Attributes& attributes);

// An op written with other ops. Recorders hear those in its place, so it needs no derivative. If it
// has one all the same, they hear the op itself. It must not read elements.
class CompositeOp : public Op {
 public:
  using Definition = Outputs (*)(Inputs, const Attributes&);

  constexpr CompositeOp(std::string_view name, Arity arity, Definition definition,
                        Derivative derivative = nullptr)
      : Op(name, arity, derivative), definition_(definition), is_whole_(derivative != nullptr) {}

  bool is_composite() const override { return !is_whole_; }
  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override {
    return infer_by_dry_run(*this, inputs, attributes);
  }
  Outputs evaluate(Inputs inputs, const Attributes& attributes) const override {
    return definition_(inputs, attributes);
  }

 private:
  Definition definition_;
  bool is_whole_;
};

// `apply`, for an op with a single result.
inline Tensor call(const Op& op, std::initializer_list<Tensor> inputs,
                   const Attributes& attributes = {}, const Tensor* out = nullptr) {
  return std::move(apply(op, inputs, attributes, out)[0]);
}

// Refuses an `out` that cannot take the result that `specs` describe.
void check_out(const OutputSpecs& specs, const Tensor& out);

// Refuses a tensor that is not on the CPU, for an op that has no device kernel.
void require_cpu(const Tensor& tensor);

}  // namespace ndfold
