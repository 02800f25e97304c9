#pragma once

// Ops that take the same kinds of arguments, and so meet the same cases.

#include <cstdint>
#include <string_view>

#include "dialects/rules.h"

namespace ndfold::dialects {

enum class Family : std::uint8_t {
  kTotal,
  kScan,
  kSpread,
  kExtreme,
  kPosition,
  kCount,
  kMedian,
  kQuantile,
  kAverage,
  kVectorNorm,
  kMatrixNorm,
  kNorm,  // Either of those, by the number of axes.
  kExponential,
  kMatrixProduct,
  kCovariance,
  kOther,  // Its axes are not simply those of its first input.
};

// "max" for "max", and for the compound "max.with_position".
std::string_view subject_of(std::string_view op);

Family family_of(std::string_view op);

// The cases that can arise.
Cases cases_of(Family family);

}  // namespace ndfold::dialects
