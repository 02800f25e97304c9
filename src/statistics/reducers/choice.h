#pragma once

// Which reducer computes a recipe. The back ends instantiate their kernels through here.

#include <cstdint>
#include <type_traits>

#include "statistics/reducers/count.h"
#include "statistics/reducers/extreme.h"
#include "statistics/reducers/norm2.h"
#include "statistics/reducers/sum.h"
#include "statistics/reducers/variance.h"

namespace ndfold {

// Calls `visitor` with std::type_identity<R>, for the Family<L, T> whose lanes hold `dtype`.
// Unsigned values of 32 and 64 bits wrap into signed lanes.
template <class L, template <class, class> class Family, class Visitor>
auto visit_family(DType dtype, Visitor& visitor) {
  const bool wide = itemsize(dtype) == 8;
  if (is_floating(dtype)) {
    return wide ? visitor(std::type_identity<Family<L, double>>{})
                : visitor(std::type_identity<Family<L, float>>{});
  }
  return wide ? visitor(std::type_identity<Family<L, std::int64_t>>{})
              : visitor(std::type_identity<Family<L, std::int32_t>>{});
}

// Calls `visitor` with std::type_identity<R>, for the reducer R of `recipe` on lanes L.
template <class L, class Visitor>
auto visit_reducer(const Recipe& recipe, Visitor visitor) {
  using std::type_identity;
  const bool floating = is_floating(recipe.input);
  const int size = itemsize(recipe.input);
  const bool narrow = recipe.is_narrow();
  switch (recipe.statistic.reducer) {
    case Reducer::kSum:
      if (!floating && size <= 2) return visitor(type_identity<SmallIntegerSum<L>>{});
      return narrow ? visitor(type_identity<NarrowSum<L, false>>{})
                    : visitor(type_identity<WideSum<L, false>>{});
    case Reducer::kSumOfMagnitudes:
      return narrow ? visitor(type_identity<NarrowSum<L, true>>{})
                    : visitor(type_identity<WideSum<L, true>>{});
    case Reducer::kSumOfSquares:
      return narrow ? visitor(type_identity<NarrowNorm2<L>>{})
                    : visitor(type_identity<WideNorm2<L>>{});
    case Reducer::kVariance:
      if (size == 1) return visitor(type_identity<ByteVariance<L>>{});
      return narrow ? visitor(type_identity<NarrowVariance<L>>{})
                    : visitor(type_identity<WideVariance<L>>{});
    case Reducer::kWrappingSum:
      return size == 8 || recipe.input == DType::kUInt32
                 ? visitor(type_identity<WrappingSum<L, std::int64_t>>{})
                 : visitor(type_identity<WrappingSum<L, std::int32_t>>{});
    case Reducer::kExtreme:
    case Reducer::kExtremeMagnitude:
      return visit_family<L, Extreme>(recipe.input, visitor);
    case Reducer::kPosition:
      return visit_family<L, ArgExtreme>(recipe.input, visitor);
    case Reducer::kCount:
      return visit_family<L, Count>(recipe.input, visitor);
    case Reducer::kPairs:    // visit_paired_reducer has these.
    case Reducer::kMoments:  // And visit_moments_reducer these.
    case Reducer::kNone:
      break;
  }
  refuse_recipe();
}

}  // namespace ndfold
