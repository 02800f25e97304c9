// Paddle 3.3, in dynamic mode on the CPU.

#include <array>

#include "dialects/rules.h"

namespace ndfold::dialects {
namespace {

using enum DType;

constexpr std::string_view kOfOneAxis = "argmin argmax cumsum cumprod softmax log_softmax";

constexpr auto kRules = std::to_array<Rule>({
    {"*", kListOfAxes | kAxisOfScalar, kAccepted},
    {"*", kEmptyAxes, kAllAxes},
    {"*", kAxisOutOfRange, kValueError},
    {"cumsum", kAxisOutOfRange, kIndexError},
    {"cumsum cumprod", kAxisOfScalar, kStaysScalar},
    {kOfOneAxis, kEmptyAxes | kSeveralAxes, kTypeError},
    {"softmax log_softmax", kNoAxis, kTypeError},
    {"median", kEmptyAxes, kValueError},
    {".median .median(min) .median(min,axis)", kSeveralAxes, kValueError},
    {"quantile", kAxisOfScalar, kValueError},

    {"sum prod mean var median cumprod trace vecdot", kIntegers, kSameDType},
    {"sum .vecdot", kBools | kInputs<kInt32>, kInt64},
    {"cumsum", kBools | kIntegers, kInt64},
    {".nanmean std logsumexp", kBools | kIntegers, kFloat32},
    {".mean var", kBools, kFloat32},
    {".median", kBools | kIntegers | kHalves, kFloat32},
    {".histogram_bin_edges", kBools | kIntegers | kFloats, kFloat32},
    {"quantile vector_norm matrix_norm softmax log_softmax layer_norm rms_norm group_norm "
     "cross_entropy",
     kBools | kIntegers, kRuntimeError},
    {"quantile", kFloats, kSameDType},
    {"vector_norm matrix_norm", kIntegerDType, kRuntimeError},
    {"*", kOtherBadType, kRuntimeError},
    {"var std logsumexp", kDTypeCases, kUnruled},
    {"argmin argmax", kOtherPositionDType, kValueError},
    // Its own `out` takes on the shape and dtype of the result.
    {"*", kOutCases, kUnruled},

    {"argmin argmax", kNanAmongValues, kSkipped},
    {".median(min) .median(min,axis) .nanmedian(min) .nanmedian(min,axis)", kEvenCount, kLower},
    {"*", kMethodByShare, kValueError},
    {"*", kDefaultCorrection, kOne},

    // Its manual has `max` and `min` give each tied element the whole gradient. Its kernels share
    // it, as those of `amax` and `amin` do.
    {"min max", kTiedGradient, kSharedOrNan},
    {"vector_norm", kTiedGradient, kEach},
    {".median(min) .median(min,axis) .nanmedian(min) .nanmedian(min,axis)", kTiedGradient, kFirst},
    {"std", kGradientAtZero, kNan},
});

}  // namespace

const Dialect kPaddle{
    "paddle", &kNdfold,
    "sum nansum prod mean nanmean var std min max amin=min amax=max argmin argmax any all "
    "count_nonzero cumsum cumprod median median(min)=median median(min,axis)=median.with_position "
    "nanmedian nanmedian(min)=nanmedian nanmedian(min,axis)=nanmedian.with_position quantile "
    "nanquantile logsumexp trace vecdot dot=vecdot.unconjugated histogram=histogram.counts "
    "histogram_bin_edges=histogram.edges linalg.vector_norm linalg.matrix_norm "
    "nn.functional.softmax nn.functional.log_softmax nn.functional.layer_norm "
    "nn.functional.rms_norm nn.functional.group_norm "
    "nn.functional.cross_entropy=cross_entropy.of_classes "
    "nn.functional.cross_entropy(soft_label)=cross_entropy.of_shares",
    kRules};

}  // namespace ndfold::dialects
