// TensorFlow 2.22, in eager mode.

#include <array>

#include "dialects/rules.h"

namespace ndfold::dialects {
namespace {

using enum DType;

constexpr ErrorKind kInvalid = kInvalidArgumentError;

// `tf.norm` is four functions, by its order and by whether it has two axes.
constexpr std::string_view kOfVectors = ".norm .norm(ord)";
constexpr std::string_view kOfSquares = ".norm .norm(fro)";

constexpr auto kRules = std::to_array<Rule>({
    {"*", kListOfAxes, kAccepted},
    {"*", kRepeatedAxis | kAxisOutOfRange | kAxisOfScalar, kInvalid},
    {"argmin argmax", kNoAxis, kFirstAxis},
    {"softmax log_softmax", kNoAxis, kLastAxis},
    {"cumsum cumprod", kNoAxis, kValueError},
    {"argmin cumsum cumprod", kEmptyAxes | kSeveralAxes, kInvalid},
    {"argmax softmax log_softmax", kEmptyAxes | kSeveralAxes, kTypeError},
    {kOfVectors, kEmptyAxes | kSeveralAxes, kValueError},
    {"matrix_norm", kRepeatedAxis, kValueError},

    {"*", kBools, kInvalid},
    {"argmin argmax count_nonzero any all", kBools, kUnruled},
    {"any all", kIntegers | kFloats | kComplexes, kInvalid},
    {"sum prod mean cumsum cumprod trace vector_norm matrix_norm", kIntegers, kSameDType},
    {"var std", kIntegers, kTypeError},
    {"logsumexp softmax log_softmax cross_entropy global_norm", kIntegers, kInvalid},
    {"min max argmin argmax logsumexp softmax log_softmax cross_entropy histogram .nn.moments",
     kComplexes, kInvalid},
    {".math.reduce_euclidean_norm .norm .norm(fro)", kComplexes, kSameDType},
    {kOfSquares, kBools, kTypeError},
    {kOfSquares, kIntegers, kValueError},
    {"*", kDTypeCases | kOutCases, kUnruled},
    {"argmin argmax", kOtherPositionDType, kInvalid},

    {"min max", kEmptyInput, kIdentity},
    {"argmin argmax", kEmptyInput, kInvalid},
    {"argmin argmax", kNanAmongValues, kSkipped},
    {"*", kNoFreedom | kEmptyLeastNorm, kUnruled},

    {"matrix_norm", kVectorAsMatrix, kInvalid},
    {"*", kNegativeOrder | kNuclearOrder, kValueError},
    {"vector_norm", kZeroOrder, kValueError},
    {"*", kOtherBadValue | kOtherBadType, kInvalid},
    {"cross_entropy", kClassOutOfRange, kInvalid},
    {".norm(ord)", kOtherBadType, kTypeError},
    {".norm(ord) .nn.sparse_softmax_cross_entropy_with_logits", kOtherBadValue, kValueError},

    {"min max", kTiedGradient, kSharedOrNan},
    {"std .norm(ord)", kGradientAtZero, kNan},
});

}  // namespace

const Dialect kTensorFlow{
    "tensorflow", &kNdfold,
    "reduce_sum=sum reduce_prod=prod reduce_mean=mean math.reduce_variance=var math.reduce_std=std "
    "reduce_min=min reduce_max=max argmin argmax reduce_any=any reduce_all=all math.count_nonzero "
    "cumsum math.cumprod reduce_logsumexp=logsumexp math.reduce_euclidean_norm=vector_norm "
    "norm=vector_norm norm(ord)=vector_norm norm(fro)=matrix_norm norm(matrix)=matrix_norm "
    "linalg.trace linalg.global_norm histogram_fixed_width=histogram.clamped "
    "nn.moments=var.with_mean nn.softmax nn.log_softmax "
    "nn.softmax_cross_entropy_with_logits=cross_entropy.of_shares "
    "nn.sparse_softmax_cross_entropy_with_logits=cross_entropy.of_classes",
    kRules};

}  // namespace ndfold::dialects
