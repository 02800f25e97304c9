#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "ndfold/reductions.h"
#include "ops/core/op_forms.h"
#include "ops/reductions/declarations.h"
#include "plan/plan.h"

namespace ndfold {

struct ReduceCall;

// An op that computes some statistics in one pass. Its inputs are x, then the given mean if it
// `has_mean`, then `where` if there is one.
class ReductionOp : public KernelOp {
 public:
  constexpr explicit ReductionOp(std::string_view name) : KernelOp(name, {1, 3}) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const final;
  // As any KernelOp's, but it reads the arguments once, since small calls are common.
  Outputs evaluate(Inputs inputs, const Attributes& attributes) const final;
  void run(Inputs inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const final;
  Tensor differentiate(const Backward& call) const final;

  struct SharedPass {
    AxisSet reduced;
    SmallVector<Recipe, 1> recipes;  // One per output.
  };

  // What a call comes to, if that is just a ReduceCall, which other calls could share.
  std::optional<SharedPass> as_shared_pass(Inputs inputs, const Attributes& attributes) const;

 protected:
  ~ReductionOp() = default;

  struct Request {
    Declarations statistics;
    unsigned accepts = 0;
    // Whether a position that skipping has left undefined is an error, or stays -1.
    bool needs_position = false;
  };

  virtual Request request(const Attributes& attributes) const = 0;

 private:
  static void compute(const Request& asked, const ReduceCall& reduction,
                      const Attributes& attributes, std::span<const Tensor> outputs);
};

// Calls a reduction with the C++ API's options, which are added to `attributes`.
Outputs reduce(const Op& op, const Tensor& x, const ReduceOptions& options,
               Attributes attributes = {});

}  // namespace ndfold
