// NumPy 2, with SciPy's logsumexp.

#include <array>

#include "dialects/rules.h"

namespace ndfold::dialects {
namespace {

constexpr auto kRules = std::to_array<Rule>({
    {"argmin argmax", kEmptyAxes | kTupleOfAxes, kTypeError},
    {"median quantile percentile average", kListOfAxes, kAccepted},
    {"sum prod min max ptp any all count_nonzero logsumexp .nanmean .nanvar .nanstd", kAxisOfScalar,
     kAcceptedBare},
    {"matrix_norm", kVectorAsMatrix, kAxisError},
    {"min max ptp argmin argmax", kComplexes, kLexicographic},
    {".quantile .percentile", kEmptyInput, kIndexError},
    {".nanvar .nanstd", kNoFreedom, kNan},
    {"*", kBroadcastWeights, kValueError},
    {"*", kWeightsWithoutAxis, kTypeError},
    {"cumulative_sum cumulative_prod", kTupleOfAxes, kAccepted},
    {"cumulative_sum cumulative_prod", kEmptyAxes | kRepeatedAxis | kOtherBadType, kValueError},
    // It has no gradients, so the rules that `grad` was given apply.
    {"*", kTiedGradient | kGradientAtZero, kUnruled},
    {"vector_norm matrix_norm norm logsumexp", kDTypeCases | kOutCases, kUnruled},
    {"tensordot", kAxisOutOfRange | kTooManyAxes, kIndexError},
    {"dot", kOtherOut | kIntegerOut, kValueError},
    {"dot", kOutBesideDType, kUnruled},
    {".inner .vdot .linalg.matmul", kNarrowerDType | kOutCases, kUnruled},
    {"cov", kWeightsOfOtherRank | kWeightsOfOtherLength, kRuntimeError},
    {"corrcoef", kObservationWeights, kUnruled},
});

}  // namespace

const Dialect kNumPy{
    "numpy", &kNdfold,
    "sum nansum prod nanprod mean nanmean var nanvar std nanstd min amin=min nanmin max amax=max "
    "nanmax ptp argmin nanargmin argmax nanargmax any all count_nonzero cumsum nancumsum cumprod "
    "nancumprod cumulative_sum cumulative_prod median nanmedian quantile nanquantile percentile "
    "nanpercentile average trace vecdot histogram linalg.trace linalg.vecdot linalg.vector_norm "
    "linalg.matrix_norm linalg.norm matmul dot inner=dot.inner vdot=dot.flat tensordot "
    "linalg.matmul linalg.tensordot cov corrcoef "
    "logsumexp=logsumexp.weighted",
    kRules};

}  // namespace ndfold::dialects
