#include "dialects/wording.h"

namespace ndfold::dialects {
namespace {

std::string_view words_for(DType dtype) { return name(dtype); }

std::string_view words_for(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kValue:
      return "ValueError";
    case ErrorKind::kType:
      return "TypeError";
    case ErrorKind::kAxis:
      return "AxisError";
    case ErrorKind::kIndex:
      return "IndexError";
    case ErrorKind::kOverflow:
      return "OverflowError";
    case ErrorKind::kZeroDivision:
      return "ZeroDivisionError";
    case ErrorKind::kMemory:
      return "MemoryError";
    case ErrorKind::kNotImplemented:
      return "NotImplementedError";
    case ErrorKind::kInvalidArgument:
      return "InvalidArgumentError";
    case ErrorKind::kDevice:
    case ErrorKind::kRuntime:
      return "RuntimeError";
  }
  return {};
}

std::string_view words_for(Behaviour behaviour) {
  switch (behaviour) {
    case kUnruled:
      return {};
    case kAccepted:
      return "accepted";
    case kAcceptedBare:
      return "accepted, but not in a tuple";
    case kStaysScalar:
      return "accepted, and the result is a scalar";
    case kAllAxes:
      return "all axes";
    case kNoAxes:
      return "no axis is reduced";
    case kFirstAxis:
      return "the first axis";
    case kLastAxis:
      return "the last axis";
    case kSameDType:
      return "the same dtype";
    case kLexicographic:
      return "ordered by real, then imaginary part";
    case kNarrowed:
      return "narrowed to 32 bits";
    case kCastLast:
      return "the result is cast";
    case kActsAsDType:
      return "the input is cast";
    case kIdentity:
      return "the identity";
    case kNan:
      return "NaN";
    case kNanOrOne:
      return "NaN, or 1 at the kink of a magnitude";
    case kZero:
      return "0";
    case kOne:
      return "1";
    case kMinusOne:
      return "-1";
    case kFirstNan:
      return "the first NaN wins";
    case kLastNan:
      return "the last NaN wins";
    case kSkipped:
      return "NaN is skipped";
    case kFirst:
      return "the first";
    case kLast:
      return "the last";
    case kMidpoint:
      return "the midpoint";
    case kLower:
      return "the lower value";
    case kDividesByZero:
      return "division by zero";
    case kShared:
      return "shared evenly";
    case kSharedOrNan:
      return "shared evenly, or all NaN if the extreme is";
    case kEach:
      return "each gets all of it";
    case kByKind:
      return "integers take the floating dtype";
  }
  return {};
}

}  // namespace

std::string_view in_words(const Outcome& outcome) {
  return std::visit([](auto value) { return words_for(value); }, outcome);
}

std::string_view in_words(Case one) {
  switch (one) {
    case kNoAxis:
      return "No axis is given";
    case kEmptyAxes:
      return "The axes are ()";
    case kTupleOfAxes:
      return "A tuple of axes";
    case kListOfAxes:
      return "A list of axes";
    case kRepeatedAxis:
      return "An axis is repeated";
    case kAxisOutOfRange:
      return "An axis is out of range";
    case kAxisOfScalar:
      return "Axis 0 or -1 of a scalar";
    case kWideValues:
      return "Values of 64 bits";
    case kIntegerDType:
      return "dtype is an integer";
    case kDTypeOfIntegers:
      return "dtype is given for integers";
    case kNarrowerDType:
      return "dtype is narrower than the input";
    case kRealDTypeOfComplex:
      return "dtype is real, the input complex";
    case kComplexDTypeOfReal:
      return "dtype is complex, the input real";
    case kMatchingOut:
      return "out has the result's dtype";
    case kOtherOut:
      return "out has another floating dtype";
    case kIntegerOut:
      return "out has another integer dtype";
    case kOutBesideDType:
      return "out differs from dtype";
    case kEmptySlice:
      return "A reduced axis is empty";
    case kEmptyWhole:
      return "All of an empty input";
    case kEmptyLeastNorm:
      return "The least of no magnitudes";
    case kEmptyLargestNorm:
      return "The largest of no magnitudes";
    case kNanAmongValues:
      return "NaN among the values";
    case kOnlyNan:
      return "Only NaN";
    case kTiedPositions:
      return "Position of a tie";
    case kEvenCount:
      return "An even count";
    case kDefaultCorrection:
      return "The default correction";
    case kNoFreedom:
      return "The correction is N or more";
    case kZeroWeights:
      return "The weights sum to zero";
    case kVectorAsMatrix:
      return "The input is a vector";
    case kUnknownOrder:
      return "An unknown order";
    case kNegativeOrder:
      return "A negative order";
    case kSpectralOrder:
      return "Order 2 or -2 of a matrix";
    case kNuclearOrder:
      return "The nuclear norm";
    case kWeightsWithoutAxis:
      return "Weights that only broadcast, with no axis";
    case kWeightsOfOtherRank:
      return "Weights that only broadcast, of another rank than the axes";
    case kWeightsOfOtherLength:
      return "Weights that only broadcast, of other lengths than the axes";
    case kMethodByShare:
      return "The method inverted_cdf";
    case kZeroOrder:
      return "Order 0 of a vector";
    case kOtherPositionDType:
      return "Positions are asked for in neither int32 nor int64";
    case kClassOutOfRange:
      return "A class is out of range";
    case kMixedDTypes:
      return "The operands' dtypes differ";
    case kUnfitStacks:
      return "A scalar operand, or stacks that do not broadcast";
    case kTooManyAxes:
      return "More axes are to be summed than there are";
    case kFrequenciesOfOtherKind:
      return "`fweights` are whole, but of no integer dtype";
    case kOtherBadValue:
      return "Any other bad value";
    case kOtherBadType:
      return "Any other bad dtype";
    case kTiedGradient:
      return "Gradient at a tie";
    case kGradientAtZero:
      return "Gradient where the result is zero";
  }
  return {};
}

}  // namespace ndfold::dialects
