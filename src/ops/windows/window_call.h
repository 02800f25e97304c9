#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "cpu/windows/extents.h"
#include "ndfold/op.h"
#include "statistics/statistic.h"

namespace ndfold {

struct WindowStatistic {
  enum Order : std::uint8_t { kNoOrder, kMedian, kQuantile };

  std::string_view name;
  Statistic row;  // Of an order statistic, only its lack of sums counts.
  Order order = kNoOrder;
};

// The checked arguments of `rolling`.
struct WindowCall {
  WindowCall(Inputs inputs, const Attributes& attributes);

  // This reads the times, and refuses them unless they are sorted.
  cpu::WindowExtents extents() const;

  const Attributes& attributes;
  std::vector<const WindowStatistic*> statistics;
  int axis;
  std::int64_t length;
  Tensor times;  // These are undefined if the call has none.
  Tensor q;
  Scalar window = 0;
  std::int64_t min_count = 0;
};

}  // namespace ndfold
