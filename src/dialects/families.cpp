#include "dialects/families.h"

#include <algorithm>
#include <array>

#include "dialects/words.h"

namespace ndfold::dialects {
namespace {

constexpr Cases kAlways = kBools | kIntegers | kFloats | kComplexes | kWideValues | kOutCases |
                          kAxisOutOfRange | kOtherBadValue | kOtherBadType;
constexpr Cases kReducing = kAxisCases | kEmptyInput;
constexpr Cases kAnyNorm = kAxisCases | kDTypeCases | kEmptyLeastNorm | kEmptyLargestNorm |
                           kNegativeOrder | kZeroOrder | kTiedGradient | kGradientAtZero;
constexpr Cases kOfMatrices = kVectorAsMatrix | kUnknownOrder | kSpectralOrder | kNuclearOrder;

struct Members {
  Family family;
  std::string_view ops;  // With their forms that skip NaN.
  Cases cases;
};

constexpr auto kFamilies = std::to_array<Members>({
    {Family::kTotal, "sum prod mean sum_of_squares", kReducing | kDTypeCases},
    {Family::kScan, "cumsum cumprod cumulative_sum cumulative_prod", kAxisCases | kDTypeCases},
    {Family::kSpread, "var std",
     kReducing | kDTypeCases | kDefaultCorrection | kNoFreedom | kGradientAtZero},
    {Family::kExtreme, "min max minmax ptp", kReducing | kTiedGradient},
    {Family::kPosition, "argmin argmax",
     kReducing | kNanAmongValues | kOnlyNan | kTiedPositions | kOtherPositionDType},
    {Family::kCount, "any all count_nonzero", kAxisCases},
    {Family::kMedian, "median", kReducing | kEvenCount | kTiedGradient},
    {Family::kQuantile, "quantile percentile", kReducing | kMethodByShare | kTiedGradient},
    {Family::kAverage, "average", kAxisCases | kZeroWeights | kBroadcastWeights},
    {Family::kVectorNorm, "vector_norm", kAnyNorm},
    {Family::kMatrixNorm, "matrix_norm", kAnyNorm | kOfMatrices},
    {Family::kNorm, "norm", kAnyNorm | kOfMatrices},
    {Family::kExponential, "logsumexp log_sum softmax log_softmax", kReducing | kDTypeCases},
    {Family::kMatrixProduct, kMatrixProducts,
     kMixedDTypes | kNarrowerDType | kUnfitStacks | kTooManyAxes},
    {Family::kCovariance, kCovariances, kMixedDTypes | kIntegerDType | kObservationWeights},
    {Family::kOther, "", kClassOutOfRange},
});

}  // namespace

std::string_view subject_of(std::string_view op) { return op.substr(0, op.find('.')); }

Family family_of(std::string_view op) {
  const std::string_view plain = subject_of(op).substr(op.starts_with("nan") ? 3 : 0);
  const auto* found = std::ranges::find_if(
      kFamilies, [&](const Members& members) { return has_word(members.ops, plain); });
  return found != kFamilies.end() ? found->family : Family::kOther;
}

Cases cases_of(Family family) {
  return kAlways | std::ranges::find(kFamilies, family, &Members::family)->cases;
}

}  // namespace ndfold::dialects
