#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "cpu/kernels.h"
#include "cpu/runtime/scratch.h"
#include "ndfold/tensor.h"
#include "plan/expression.h"

namespace ndfold::cpu {

// Computes tiles of an expression, in short stretches, so that each step's values stay in L1.
// Inputs are read in place if they are packed, or have long rows of adjacent elements. Steps
// whose operands are those of the last tile, as constants and broadcast rows are, are not computed
// again.
class ExpressionSource {
 public:
  // No tile will have more than `capacity` elements.
  ExpressionSource(const Expression& expression, Expression::Value result,
                   std::span<const Tensor> inputs, std::int64_t capacity, Scratch& scratch);

  ExpressionSource(const ExpressionSource&) = delete;
  ExpressionSource& operator=(const ExpressionSource&) = delete;

  // The `count` results for one region of each input, packed row after row, and valid until the
  // next call. They may be put in `destination` if that is not null, and are then returned there.
  const std::byte* read(std::span<const Region> regions, std::int64_t count,
                        std::byte* destination);

 private:
  struct Slot {
    TileFunction function = nullptr;
    Convert convert = nullptr;
    std::byte* buffer = nullptr;
    std::byte* results = nullptr;
    const std::byte* values = nullptr;
    // From one element's place to the next: 0 if each stretch starts at `values`.
    std::int64_t advance = 0;
    std::int64_t gap = 0;   // From the end of one row of an input to the start of the next.
    std::int64_t kept = 0;  // How many values are left from an earlier tile.
    bool is_new = false;    // Whether it depends on an input that the last tile did not have.
    Region region = {};     // Where an input's values came from.
    std::array<const Slot*, 3> operands = {};

    // `element` counts from the start of the tile.
    const std::byte* at(std::int64_t row, std::int64_t element) const {
      return values + row * gap + element * advance;
    }
  };

  std::byte* room(Expression::Value value, std::byte* destination);
  void load(Expression::Value value, const Region& region, std::byte* destination);
  void prepare(Expression::Value value, std::int64_t count, std::byte* destination);
  void run(std::int64_t count) const;
  void run_stretch(std::int64_t row, std::int64_t first, std::int64_t length) const;

  const Expression& expression_;
  Expression::Value result_;
  std::span<const Tensor> inputs_;
  std::int64_t capacity_;
  Scratch& scratch_;
  std::int64_t stretch_ = 0;
  SmallVector<Slot, 8> slots_;
  // Of this tile: the inputs to prefetch for, and the steps to compute.
  SmallVector<const Slot*, 8> streams_;
  SmallVector<const Slot*, 8> due_;
};

}  // namespace ndfold::cpu
