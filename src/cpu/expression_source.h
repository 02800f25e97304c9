#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cpu/kernels.h"
#include "cpu/scratch.h"
#include "ndfold/tensor.h"
#include "plan/expression.h"

namespace ndfold::cpu {

// Computes tiles of an expression, one step at a time, in buffers that stay in cache. Steps whose
// operands are those of the last tile, as constants and broadcast rows are, are not computed again.
class ExpressionSource {
 public:
  // No tile will have more than `capacity` elements.
  ExpressionSource(const Expression& expression, Expression::Value result,
                   std::span<const Tensor> inputs, std::int64_t capacity, Scratch& scratch);

  // The `count` results for one region of each input, packed row after row, and valid until the
  // next call. They may be put in `destination` if that is not null, and are then returned there.
  const std::byte* read(std::span<const Region> regions, std::int64_t count,
                        std::byte* destination);

 private:
  struct Stage {
    TileFunction function = nullptr;
    Convert convert = nullptr;
    std::byte* buffer = nullptr;
    const std::byte* values = nullptr;
    std::int64_t count = 0;
    bool changed = false;
    Region region = {};  // Where an input's values came from.
  };

  std::byte* room(Expression::Value value, std::byte* destination);
  void load(Expression::Value value, const Region& region, std::byte* destination);
  void compute(Expression::Value value, std::int64_t count, std::byte* destination);

  const Expression& expression_;
  Expression::Value result_;
  std::span<const Tensor> inputs_;
  std::int64_t capacity_;
  Scratch& scratch_;
  SmallVector<Stage, 8> stages_;
};

}  // namespace ndfold::cpu
