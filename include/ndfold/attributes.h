#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ndfold/dtype.h"
#include "ndfold/scalar.h"
#include "ndfold/shape.h"
#include "ndfold/skip.h"

namespace ndfold {

/// Every argument of an op that is not a tensor. An op reads those that it takes.
struct Attributes {
  Axes axis = {};
  bool keepdims = false;
  /// Each element is cast to this first.
  std::optional<DType> dtype = {};
  /// The floating dtype that correctly rounded results are rounded to, if not their usual one.
  std::optional<DType> round_to = {};
  std::optional<Scalar> initial = {};
  double ddof = 0;
  double ord = 2;
  Skip skip = Skip::kNothing;
  /// The mask marks the elements to leave out, as that of a masked array does.
  bool where_inverted = false;
  std::vector<std::string> statistics = {};
};

}  // namespace ndfold
