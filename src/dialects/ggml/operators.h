#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ndfold/op.h"

namespace ndfold::ggml {

inline constexpr int kDimensions = 4;

// What an operator gives for inputs of shape (..., rows, length).
enum class Gives : std::uint8_t {
  kOneValue,   // ()
  kRowValues,  // (..., rows, 1)
  kPositions,  // (rows,)
  kElements,   // The same shape.
};

// It sees to shapes. Its namesake in the rules table sees to dtypes, axes and ties.
class Operator final : public Op {
 public:
  constexpr Operator(std::string_view name, std::size_t inputs, Gives gives, bool takes_eps = false)
      : Op(name, {inputs}), gives_(gives), takes_eps_(takes_eps) {}

  static const Operator& named(std::string_view name);

  Gives gives() const { return gives_; }

  bool is_composite() const override { return true; }
  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override;
  Outputs evaluate(Inputs inputs, const Attributes& given) const override;

 private:
  void check(Inputs inputs) const;

  Gives gives_;
  bool takes_eps_;
};

}  // namespace ndfold::ggml
