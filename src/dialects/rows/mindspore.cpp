// `mindspore.numpy` of MindSpore 2.10, in PyNative mode on the CPU.

#include <array>

#include "dialects/rules.h"

namespace ndfold::dialects {
namespace {

using enum DType;

constexpr auto kRules = std::to_array<Rule>({
    {"*", kListOfAxes, kAccepted},
    {"*", kEmptyAxes, kAllAxes},
    {"*", kAxisOutOfRange | kAxisOfScalar, kValueError},
    {".numpy.var .numpy.std ptp average", kListOfAxes, kTypeError},
    {"argmin argmax cumsum cumprod", kEmptyAxes | kSeveralAxes, kTypeError},
    {"norm", kEmptyAxes, kValueError},
    {".numpy.sum count_nonzero argmin argmax", kAxisOfScalar, kAccepted},
    {".numpy.sum count_nonzero", kRepeatedAxis, kRuntimeError},

    {"sum mean cumsum cumprod .numpy.average", kIntegers, kSameDType},
    {".numpy.sum trace", kBools | kSigned | kInputs<kUInt8>, kInt64},
    {"trace", kInputs<kUInt16, kUInt32>, kInt64},
    {"cumsum cumprod", kBools | kInputs<kInt8, kInt16, kUInt8>, kInt32},
    {"cumprod", kInputs<kUInt8, kUInt16>, kUInt32},
    {"count_nonzero", kBools | kIntegers | kFloats | kComplexes, kInt32},
    {"argmin", kBools | kIntegers | kFloats, kInt32},
    {"var std .numpy.average(weights)", kBools | kIntegers, kFloat32},
    {".numpy.nanmean .numpy.nanvar .numpy.nanstd norm", kBools | kIntegers | kInputs<kFloat16>,
     kFloat32},
    {".numpy.nanvar .numpy.nanstd", kFloats, kFloat32},
    {".numpy.mean .numpy.var .numpy.std .numpy.average", kBools, kRuntimeError},
    {"min max ptp", kBools, kTypeError},
    {".numpy.var .numpy.std norm", kDTypeCases, kUnruled},
    {"*", kOutCases, kUnruled},

    {"argmin argmax", kEmptyInput, kRuntimeError},
    {"argmin argmax", kNanAmongValues, kSkipped},
    {"*", kZeroWeights, kNan},
    {"*", kBroadcastWeights, kTypeError},
    {"*", kWeightsOfOtherLength, kValueError},
    {"*", kSpectralOrder | kNuclearOrder, kNotImplementedError},

    {"std norm", kGradientAtZero, kNan},
});

}  // namespace

const Dialect kMindSpore{
    "mindspore", &kNdfold,
    "numpy.sum numpy.nansum numpy.mean numpy.nanmean numpy.var numpy.nanvar numpy.std numpy.nanstd "
    "numpy.amin=min numpy.nanmin numpy.amax=max numpy.nanmax numpy.ptp numpy.argmin numpy.argmax "
    "numpy.count_nonzero numpy.cumsum numpy.nancumsum numpy.cumprod numpy.average "
    "numpy.average(weights)=average numpy.trace numpy.histogram=histogram.narrow numpy.norm",
    kRules};

}  // namespace ndfold::dialects
