#pragma once

#include <span>
#include <string_view>

#include "ops/op_forms.h"
#include "ops/statistics.h"

namespace ndfold {

using Declarations = SmallVector<const StatisticDeclaration*, 1>;

// An op that computes some statistics of {x} or {x, where} in one pass.
class ReductionOp : public KernelOp {
 public:
  constexpr explicit ReductionOp(std::string_view name) : KernelOp(name, {1, 2}) {}

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const final;
  void run(Inputs inputs, const Attributes& attributes,
           std::span<const Tensor> outputs) const final;

 protected:
  ~ReductionOp() = default;

  struct Request {
    Declarations statistics;
    unsigned accepts = 0;
    // Whether a position that skipping has left undefined is an error, or stays -1.
    bool needs_position = false;
  };

  virtual Request request(const Attributes& attributes) const = 0;
};

}  // namespace ndfold
