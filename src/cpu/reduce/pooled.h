#pragma once

#include <cstdint>

#include "cpu/kernels.h"
#include "statistics/reduction.h"

namespace ndfold::cpu {

// The fast pass for one floating result over the elements of several tensors.
class PooledPass {
 public:
  // `reduction` has one output, and a recipe that differs from the others' only in its input.
  void add(const Reduction& reduction);
  // Stores the result if it is proven, and tells whether it was.
  bool finish(const Tensor& out);

 private:
  static constexpr std::int64_t kPitch = kVectorPadding / sizeof(std::int64_t);

  alignas(kVectorPadding) std::int64_t words_[kMaxStateWords * kPitch] = {};
  Recipe recipe_;
  ReducerKernels kernels_ = {};
  bool is_mixed_ = false;  // The tensors need more than one kind of state.
};

}  // namespace ndfold::cpu
