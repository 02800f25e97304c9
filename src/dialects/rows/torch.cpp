// torch 2.

#include <array>

#include "dialects/rules.h"

namespace ndfold::dialects {
namespace {

using enum DType;

constexpr std::string_view kOfOneAxis =
    ".prod(dim) .max(dim) .min(dim) .median(dim) .nanmedian(dim) cumsum cumprod softmax "
    "log_softmax";

constexpr auto kRules = std::to_array<Rule>({
    {"*", kListOfAxes | kAxisOfScalar, kAccepted},
    {"*", kEmptyAxes, kAllAxes},
    {"any all", kEmptyAxes, kNoAxes},
    {"norm", kEmptyAxes, kRuntimeError},
    {"logsumexp", kNoAxis, kTypeError},
    {kOfOneAxis, kNoAxis | kEmptyAxes | kSeveralAxes, kTypeError},
    {"argmin argmax minmax quantile", kEmptyAxes | kSeveralAxes, kTypeError},
    {"cumsum cumprod", kAxisOfScalar, kStaysScalar},
    {"*", kRepeatedAxis, kRuntimeError},
    {"*", kAxisOutOfRange, kIndexError},

    {"sum prod cumsum cumprod trace", kBools | kIntegers, kInt64},
    {"mean var std quantile vecdot", kBools | kIntegers, kRuntimeError},
    {kNorms, kBools | kIntegers, kRuntimeError},
    {"softmax log_softmax layer_norm rms_norm group_norm cross_entropy histogram",
     kBools | kIntegers, kNotImplementedError},
    {"logsumexp", kBools | kIntegers, kFloat32},
    {"histogram quantile", kFloats, kSameDType},
    {"min max minmax median", kComplexes, kNotImplementedError},
    {"softmax log_softmax histogram", kComplexes, kNotImplementedError},
    {".max(dim) .min(dim)", kComplexes, kRuntimeError},
    {"argmin argmax", kBools | kComplexes, kRuntimeError},
    {"any all", kInputs<kUInt8>, kSameDType},

    {"mean", kIntegerDType, kRuntimeError},
    {kNorms, kDTypeCases, kRuntimeError},
    {"var std logsumexp", kDTypeCases, kUnruled},
    {"*", kOtherOut | kIntegerOut | kOutBesideDType, kRuntimeError},
    {"sum prod cumsum cumprod", kOtherOut | kIntegerOut, kActsAsDType},
    {"mean var std logsumexp", kOtherOut, kCastLast},

    {"min max minmax argmin argmax median", kEmptySlice, kIndexError},
    {"min max minmax", kEmptyWhole, kRuntimeError},
    {"argmin argmax", kEmptyWhole, kIndexError},
    {"quantile", kEmptyInput, kRuntimeError},
    {"*", kEmptyLeastNorm, kRuntimeError},
    {"vector_norm", kEmptyLargestNorm, kRuntimeError},
    {"matrix_norm", kEmptyLeastNorm, kIndexError},

    {"*", kEvenCount, kLower},
    {"*", kMethodByShare, kRuntimeError},
    {"*", kDefaultCorrection, kOne},
    {"matrix_norm", kVectorAsMatrix, kRuntimeError},
    {"*", kUnknownOrder | kOtherBadValue | kOtherBadType, kRuntimeError},

    {kMatrixProducts, kMixedDTypes, kRuntimeError},
    {".matmul .mv", kNarrowerDType | kOutBesideDType, kUnruled},
    {".mm .bmm .addmm", kNarrowerDType, kRuntimeError},
    {"matmul", kUnfitStacks, kRuntimeError},
    {"tensordot", kTooManyAxes, kRuntimeError},
    {"tensordot", kMatchingOut, kAccepted},
    {"dot tensordot", kOutBesideDType, kUnruled},
    {"linear", kOutCases, kUnruled},
    {"matmul dot linear", kAxisOutOfRange, kUnruled},

    {kCovariances, kBools, kRuntimeError},
    {kCovariances, kIntegers, kFloat32},
    {kCovariances, kFloats | kComplexes, kSameDType},
    {kCovariances, kIntegerDType | kOutCases | kAxisOutOfRange, kUnruled},
    {"cov", kMixedDTypes, kByKind},
    {"cov", kObservationWeights, kRuntimeError},
    {"corrcoef", kMixedDTypes, kUnruled},

    {".amax .amin minmax", kTiedGradient, kSharedOrNan},
    {".max(dim) .min(dim) .median(dim) .nanmedian(dim)", kTiedGradient, kFirst},

    // Each of these is two functions, one with an axis and one without.
    {".prod .max .min .median .nanmedian", (kAxisCases & ~kNoAxis) | kEmptySlice, kUnruled},
    {".prod(dim) .max(dim) .min(dim) .median(dim) .nanmedian(dim)", kEmptyWhole, kUnruled},
});

}  // namespace

const Dialect kTorch{
    "torch", &kNdfold,
    "sum nansum prod prod(dim)=prod mean nanmean var std var_mean=var.with_mean "
    "std_mean=std.with_mean amin=min min min(dim)=min.with_position amax=max max "
    "max(dim)=max.with_position aminmax=minmax argmin argmax any all count_nonzero cumsum cumprod "
    "median median(dim)=median.with_position nanmedian nanmedian(dim)=nanmedian.with_position "
    "quantile nanquantile trace histogram linalg.vecdot linalg.vector_norm linalg.matrix_norm "
    "linalg.norm logsumexp softmax log_softmax special.logsumexp special.softmax "
    "special.log_softmax nn.functional.layer_norm nn.functional.rms_norm "
    "nn.functional.group_norm nn.functional.cross_entropy=cross_entropy.promoting "
    "matmul mm=matmul.of_matrices bmm=matmul.of_stacks mv=matmul.with_vector "
    "addmm=matmul.scaled_matrices "
    "dot=dot.of_vectors tensordot=tensordot.stretching nn.functional.linear cov corrcoef",
    kRules};

}  // namespace ndfold::dialects
