// ONNX. A dtype is accepted here if some opset takes it; ../onnx/ knows which.

#include <array>

#include "dialects/rules.h"

namespace ndfold::dialects {
namespace {

using enum DType;

constexpr std::string_view kOfOneAxis = "argmin argmax cumsum cumprod softmax log_softmax";

constexpr auto kRules = std::to_array<Rule>({
    {"*", kEmptyAxes, kAllAxes},
    {"*", kListOfAxes | kRepeatedAxis, kAccepted},
    {"*", kAxisOfScalar, kAxisError},
    {kOfOneAxis, kEmptyAxes | kSeveralAxes | kRepeatedAxis, kUnruled},
    {"argmin argmax", kNoAxis, kFirstAxis},
    {"softmax log_softmax", kNoAxis, kLastAxis},
    {"cumsum cumprod", kNoAxis, kValueError},

    {"*", kBools | kIntegers | kComplexes, kTypeError},
    {"sum prod mean sum_of_squares min max vector_norm log_sum logsumexp cumsum cumprod",
     kInputs<kInt32, kInt64, kUInt32, kUInt64>, kSameDType},
    {"min max", kInputs<kBool, kInt8, kUInt8>, kSameDType},
    {"argmin argmax", kIntegers, kInt64},
    {"matmul", kInputs<kInt32, kInt64, kUInt32, kUInt64>, kSameDType},
    // The signatures refuse that, and a Gemm with no C has a placeholder of another dtype.
    {"matmul", kMixedDTypes, kUnruled},

    {"min max", kEmptyInput, kIdentity},
    {"argmin argmax", kEmptyWhole, kUnruled},
    {"*", kDTypeCases | kOutCases | kTiedGradient | kGradientAtZero, kUnruled},
    {"vector_norm", kEmptyLeastNorm | kEmptyLargestNorm | kNegativeOrder, kUnruled},
});

}  // namespace

const Dialect kOnnx{
    "onnx", &kNdfold,
    "ReduceSum=sum ReduceProd=prod ReduceMean=mean ReduceSumSquare=sum_of_squares ReduceMin=min "
    "ReduceMax=max ReduceL1=vector_norm ReduceL2=vector_norm ReduceLogSum=log_sum "
    "ReduceLogSumExp=logsumexp ArgMin=argmin ArgMax=argmax CumSum=cumsum CumProd=cumprod "
    "Softmax=softmax LogSoftmax=log_softmax LayerNormalization=layer_norm "
    "RMSNormalization=rms_norm GroupNormalization=group_norm "
    "SoftmaxCrossEntropyLoss=cross_entropy MatMul=matmul Gemm=matmul.scaled",
    kRules};

}  // namespace ndfold::dialects
