#pragma once

// Lets one operand of a Plan stand for any number of them. Its "offsets" number the elements, in a
// way from which each real operand's offset follows. The numbers leave a gap between two axes
// unless all operands run on from one to the other, so the planner merges only where all of them
// allow.

#include <cstdint>
#include <vector>

#include "ndfold/shape.h"

namespace ndfold {

class Numbering {
 public:
  // `operands` are strides over `shape`, and `leader` is the one that decides the order of reading.
  Numbering(const Shape& shape, const Strides& leader, std::vector<Strides> operands);

  // What to give the planner.
  const Strides& strides() const { return strides_; }

  // Each operand's byte offset for an element's number, or its stride for a step in numbers.
  Dims offsets(std::int64_t number) const;

 private:
  std::vector<Strides> operands_;
  Dims slowest_first_;  // The axes longer than one.
  Strides strides_;
};

}  // namespace ndfold
