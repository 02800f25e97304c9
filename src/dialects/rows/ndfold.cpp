// What ndfold's own functions do. The other rows state how they differ from this one.

#include <array>

#include "dialects/rules.h"

namespace ndfold::dialects {
namespace {

constexpr auto kRules = std::to_array<Rule>({
    {"*", kNoAxis, kAllAxes},
    {"*", kEmptyAxes, kNoAxes},
    {"*", kTupleOfAxes, kAccepted},
    {"*", kListOfAxes, kTypeError},
    {"*", kRepeatedAxis, kValueError},
    {"*", kAxisOutOfRange | kAxisOfScalar, kAxisError},
    {"sum prod min max minmax ptp argmin argmax any all count_nonzero", kAxisOfScalar, kAccepted},
    {".nanmean .nanvar .nanstd", kAxisOfScalar, kAccepted},
    {kScans, kAxisOfScalar, kAccepted},
    {kScans, kEmptyAxes | kTupleOfAxes, kTypeError},
    {kScans, kRepeatedAxis, kUnruled},
    {"matrix_norm", kNoAxis | kEmptyAxes | kAxisOfScalar, kUnruled},
    {"norm", kEmptyAxes, kValueError},

    {"*", kWideValues | kDTypeCases | kMatchingOut, kAccepted},
    {"var std logsumexp log_sum softmax log_softmax", kIntegerDType, kTypeError},
    {kNorms, kIntegerDType, kTypeError},
    {"*", kOtherOut | kIntegerOut | kOutBesideDType, kCastLast},
    {"argmin argmax", kOtherOut, kTypeError},
    {"ptp", kIntegerOut, kActsAsDType},

    {"*", kEmptyInput | kEmptyLargestNorm, kIdentity},
    {"mean var std median quantile percentile", kEmptyInput, kNan},
    {"min max minmax ptp argmin argmax", kEmptyInput, kValueError},
    {"softmax log_softmax", kEmptyInput, kUnruled},
    {"*", kEmptyLeastNorm, kValueError},

    {"*", kNanAmongValues, kFirstNan},
    {"*", kOnlyNan, kZero},
    {".nanargmin .nanargmax", kNanAmongValues, kSkipped},
    {".nanargmin .nanargmax", kOnlyNan, kValueError},
    {"*", kTiedPositions, kFirst},
    {"*", kEvenCount, kMidpoint},
    {"*", kMethodByShare, kAccepted},
    {"*", kDefaultCorrection, kZero},
    {"*", kNoFreedom, kDividesByZero},
    {"*", kZeroWeights, ErrorKind::kZeroDivision},
    {".nanaverage", kZeroWeights, kNan},
    {"*", kBroadcastWeights, kAccepted},

    {"matrix_norm", kVectorAsMatrix, kValueError},
    {"*", kUnknownOrder | kOtherBadValue, kValueError},
    {"*", kNegativeOrder | kSpectralOrder | kNuclearOrder, kAccepted},
    {"vector_norm norm", kZeroOrder, kAccepted},
    {"*", kOtherBadType, kTypeError},
    {"cross_entropy", kClassOutOfRange, kIndexError},

    {"*", kMixedDTypes, kAccepted},
    {"matmul", kUnfitStacks, kValueError},
    {"tensordot", kTooManyAxes, kAxisError},
    {"matmul dot linear", kAxisOutOfRange, kUnruled},
    {"dot tensordot linear", kNarrowerDType, kUnruled},
    {"tensordot linear", kOutCases, kUnruled},

    {kCovariances, kIntegerDType, kTypeError},
    {kCovariances, kOutCases | kAxisOutOfRange, kUnruled},
    {"cov", kWeightsOfOtherRank | kWeightsOfOtherLength, kValueError},
    {"cov", kFrequenciesOfOtherKind, kAccepted},
    {"corrcoef", kObservationWeights, kUnruled},

    {"*", kTiedGradient, kShared},
    {"*", kGradientAtZero, kZero},
    {"var", kGradientAtZero, kUnruled},
});

}  // namespace

const Dialect kNdfold{
    "ndfold", nullptr,
    "sum nansum prod nanprod mean nanmean sum_of_squares var nanvar std nanstd min nanmin max "
    "nanmax minmax ptp argmin nanargmin argmax nanargmax any all count_nonzero cumsum nancumsum "
    "cumprod nancumprod cumulative_sum cumulative_prod median nanmedian quantile nanquantile "
    "percentile nanpercentile average nanaverage trace vecdot histogram linalg.vector_norm "
    "linalg.matrix_norm linalg.norm logsumexp log_sum softmax log_softmax layer_norm rms_norm "
    "group_norm cross_entropy count_equal matmul dot tensordot linear cov corrcoef",
    kRules};

}  // namespace ndfold::dialects
