// JAX 0.10, with and without `jax_enable_x64`.

#include <array>

#include "dialects/rules.h"

namespace ndfold::dialects {
namespace {

using enum DType;

constexpr Cases kShortIntegers = kBools | (kIntegers & ~kInputs<kInt64, kUInt64>);

constexpr auto kWideRules = std::to_array<Rule>({
    {"argmin argmax", kEmptyAxes | kSeveralAxes, kTypeError},
    // A jitted function cannot hash a list.
    {"*", kListOfAxes, kValueError},
    {".numpy.sum .numpy.prod .numpy.mean .numpy.var .numpy.std .numpy.min .numpy.amin .numpy.max "
     ".numpy.amax ptp any all average vector_norm logsumexp softmax",
     kListOfAxes, kAccepted},
    {".numpy.argmin .numpy.argmax .numpy.nanargmin .numpy.nanargmax cumulative_sum cumulative_prod",
     kListOfAxes, kTypeError},
    {"*", kAxisOutOfRange | kAxisOfScalar, kValueError},
    {".numpy.mean .numpy.var .numpy.std argmin argmax", kAxisOutOfRange | kAxisOfScalar,
     kIndexError},

    {"cumsum cumprod cumulative_prod", kIntegers, kSameDType},
    {"mean var std median quantile percentile average histogram matrix_norm norm "
     "logsumexp softmax log_softmax",
     kShortIntegers, kFloat32},
    {"histogram", kFloats, kSameDType},
    {"histogram", kInputs<kInt64, kUInt64>, kFloat64},
    {"min max ptp", kComplexes, kLexicographic},
    {"median quantile percentile", kComplexes, kValueError},
    {"var std", kRealDTypeOfComplex | kIntegerDType, kValueError},
    {"*", kOutCases, kNotImplementedError},
    {"vector_norm matrix_norm norm logsumexp softmax log_softmax", kDTypeCases | kOutCases,
     kUnruled},

    {"median quantile percentile", kEmptyInput, kTypeError},
    {".numpy.nanargmin .numpy.nanargmax", kNanAmongValues, kSkipped},
    {".numpy.nanargmin .numpy.nanargmax", kOnlyNan, kMinusOne},
    {"*", kNoFreedom | kZeroWeights, kNan},
    {"*", kBroadcastWeights, kValueError},

    {kMatrixProducts, kMixedDTypes, kByKind},
    {kMatrixProducts, kNarrowerDType, kCastLast},
    {kMatrixProducts, kOtherBadValue, kTypeError},
    {kMatrixProducts, kOutCases, kUnruled},
    {"matmul dot", kAxisOutOfRange, kUnruled},
    {"tensordot", kTooManyAxes, kTypeError},

    {kCovariances, kShortIntegers, kFloat32},
    {kCovariances, kInputs<kInt64, kUInt64>, kFloat64},
    {kCovariances, kFloats | kComplexes, kSameDType},
    {kCovariances, kMixedDTypes, kByKind},
    {kCovariances, kIntegerDType, kValueError},
    {kCovariances, kOutCases | kAxisOutOfRange, kUnruled},
    {"cov", kWeightsOfOtherRank | kWeightsOfOtherLength, kRuntimeError},
    {"cov", kFrequenciesOfOtherKind, kTypeError},
    {"corrcoef", kObservationWeights, kUnruled},

    {"min max ptp", kTiedGradient, kSharedOrNan},
    {"std", kGradientAtZero, kNan},
    {kNorms, kGradientAtZero, kNanOrOne},
});

constexpr auto kNarrowRules = std::to_array<Rule>({{"*", kWideValues, kNarrowed}});

constexpr std::string_view kFunctions =
    "numpy.sum numpy.nansum numpy.prod numpy.nanprod numpy.mean numpy.nanmean numpy.var "
    "numpy.nanvar numpy.std numpy.nanstd numpy.min numpy.amin=min numpy.nanmin numpy.max "
    "numpy.amax=max numpy.nanmax numpy.ptp numpy.argmin numpy.nanargmin numpy.argmax "
    "numpy.nanargmax numpy.any numpy.all numpy.count_nonzero numpy.cumsum numpy.nancumsum "
    "numpy.cumprod numpy.nancumprod numpy.cumulative_sum numpy.cumulative_prod numpy.median "
    "numpy.nanmedian numpy.quantile numpy.nanquantile numpy.percentile numpy.nanpercentile "
    "numpy.average numpy.trace numpy.vecdot numpy.histogram numpy.linalg.trace numpy.linalg.vecdot "
    "numpy.matmul numpy.dot numpy.tensordot numpy.cov numpy.corrcoef numpy.linalg.vector_norm "
    "numpy.linalg.matrix_norm numpy.linalg.norm nn.logsumexp=logsumexp.weighted "
    "nn.softmax=softmax.masked nn.log_softmax=log_softmax.masked";

}  // namespace

const Dialect kJaxX64{"jax_x64", &kNdfold, kFunctions, kWideRules};
const Dialect kJax{"jax", &kJaxX64, kFunctions, kNarrowRules};

}  // namespace ndfold::dialects
