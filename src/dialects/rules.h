#pragma once

// The vocabulary of the rules table. A rule says what some of a framework's functions do in some
// cases. The rows themselves are in rows/.

#include <cstdint>
#include <span>
#include <string_view>
#include <variant>

#include "ndfold/dtype.h"
#include "ndfold/error.h"

namespace ndfold::dialects {

using Cases = std::uint64_t;

constexpr Cases input_of(DType dtype) { return Cases{1} << static_cast<int>(dtype); }

// The first cases are the dtypes of the input, or what `dtype` casts it to. Their outcome is the
// result's dtype, kSameDType, kLexicographic or an error.
template <DType... kMembers>
inline constexpr Cases kInputs = (input_of(kMembers) | ...);
inline constexpr Cases kBools = kInputs<DType::kBool>;
inline constexpr Cases kSigned = kInputs<DType::kInt8, DType::kInt16, DType::kInt32, DType::kInt64>;
inline constexpr Cases kUnsigned =
    kInputs<DType::kUInt8, DType::kUInt16, DType::kUInt32, DType::kUInt64>;
inline constexpr Cases kIntegers = kSigned | kUnsigned;
inline constexpr Cases kHalves = kInputs<DType::kFloat16, DType::kBFloat16>;
inline constexpr Cases kFloats = kHalves | kInputs<DType::kFloat32, DType::kFloat64>;
inline constexpr Cases kComplexes = kInputs<DType::kComplex64, DType::kComplex128>;

// The others, each with the outcomes that it has besides errors.
enum Case : Cases {
  kNoAxis = Cases{1} << kDTypes.size(),  // kAllAxes, kFirstAxis, kLastAxis
  kEmptyAxes = kNoAxis << 1,             // kNoAxes, kAllAxes
  kTupleOfAxes = kNoAxis << 2,           // kAccepted
  kListOfAxes = kNoAxis << 3,            // kAccepted
  kRepeatedAxis = kNoAxis << 4,          // kAccepted
  kAxisOutOfRange = kNoAxis << 5,
  kAxisOfScalar = kNoAxis << 6,  // kAccepted, kAcceptedBare, kStaysScalar
  kWideValues = kNoAxis << 7,    // kAccepted, kNarrowed
  kIntegerDType = kNoAxis << 8,  // kAccepted, as for the next four
  kDTypeOfIntegers = kNoAxis << 9,
  kNarrowerDType = kNoAxis << 10,
  kRealDTypeOfComplex = kNoAxis << 11,
  kComplexDTypeOfReal = kNoAxis << 12,
  kOtherOut = kNoAxis << 13,  // kCastLast, kActsAsDType, as for the next two
  kIntegerOut = kNoAxis << 14,
  kOutBesideDType = kNoAxis << 15,
  kEmptySlice = kNoAxis << 16,  // kIdentity, kNan, as for the next three
  kEmptyWhole = kNoAxis << 17,
  kEmptyLeastNorm = kNoAxis << 18,
  kEmptyLargestNorm = kNoAxis << 19,
  kNanAmongValues = kNoAxis << 20,     // kFirstNan, kLastNan, kSkipped
  kOnlyNan = kNoAxis << 21,            // kZero, kMinusOne, kLast
  kTiedPositions = kNoAxis << 22,      // kFirst, kLast
  kEvenCount = kNoAxis << 23,          // kMidpoint, kLower
  kDefaultCorrection = kNoAxis << 24,  // kZero, kOne
  kNoFreedom = kNoAxis << 25,          // kDividesByZero, kNan
  kZeroWeights = kNoAxis << 26,        // kNan
  kVectorAsMatrix = kNoAxis << 27,
  kUnknownOrder = kNoAxis << 28,
  kNegativeOrder = kNoAxis << 29,  // kAccepted, as for the next two
  kSpectralOrder = kNoAxis << 30,
  kNuclearOrder = kNoAxis << 31,
  kOtherBadValue = kNoAxis << 32,
  kOtherBadType = kNoAxis << 33,
  kTiedGradient = kNoAxis << 34,        // kShared, kSharedOrNan, kFirst, kEach
  kGradientAtZero = kNoAxis << 35,      // kZero, kNan, kNanOrOne
  kMatchingOut = kNoAxis << 36,         // kAccepted
  kOtherPositionDType = kNoAxis << 37,  // kAccepted, as for the next
  kZeroOrder = kNoAxis << 38,
  kClassOutOfRange = kNoAxis << 39,
  kWeightsWithoutAxis = kNoAxis << 40,  // kAccepted, as for the next two
  kWeightsOfOtherRank = kNoAxis << 41,
  kWeightsOfOtherLength = kNoAxis << 42,
  kMethodByShare = kNoAxis << 43,  // kAccepted
  kMixedDTypes = kNoAxis << 44,    // kAccepted, kByKind
  kUnfitStacks = kNoAxis << 45,
  kTooManyAxes = kNoAxis << 46,
  kFrequenciesOfOtherKind = kNoAxis << 47,  // kAccepted
};
inline constexpr int kCaseCount = kDTypes.size() + 48;

inline constexpr Cases kObservationWeights =
    kZeroWeights | kWeightsOfOtherRank | kWeightsOfOtherLength | kFrequenciesOfOtherKind;
inline constexpr Cases kSeveralAxes = kTupleOfAxes | kListOfAxes;
inline constexpr Cases kAxisCases =
    kNoAxis | kEmptyAxes | kSeveralAxes | kRepeatedAxis | kAxisOutOfRange | kAxisOfScalar;
inline constexpr Cases kDTypeCases =
    kIntegerDType | kDTypeOfIntegers | kNarrowerDType | kRealDTypeOfComplex | kComplexDTypeOfReal;
inline constexpr Cases kOutCases = kMatchingOut | kOtherOut | kIntegerOut | kOutBesideDType;
inline constexpr Cases kEmptyInput = kEmptySlice | kEmptyWhole;
inline constexpr Cases kBroadcastWeights =
    kWeightsWithoutAxis | kWeightsOfOtherRank | kWeightsOfOtherLength;

enum Behaviour : std::uint8_t {
  // Left to the op. For any case but an input's dtype, this means that it cannot arise, as when
  // the function has no such parameter.
  kUnruled,
  kAccepted,
  kAcceptedBare,
  kStaysScalar,
  kAllAxes,
  kNoAxes,
  kFirstAxis,
  kLastAxis,
  kSameDType,
  kLexicographic,
  kNarrowed,
  kCastLast,
  kActsAsDType,
  kIdentity,
  kNan,
  kNanOrOne,
  kZero,
  kOne,
  kMinusOne,
  kFirstNan,
  kLastNan,
  kSkipped,
  kFirst,
  kLast,
  kMidpoint,
  kLower,
  kDividesByZero,
  kShared,
  kSharedOrNan,
  kEach,
  kByKind,
};

using Outcome = std::variant<Behaviour, DType, ErrorKind>;

inline constexpr ErrorKind kValueError = ErrorKind::kValue;
inline constexpr ErrorKind kTypeError = ErrorKind::kType;
inline constexpr ErrorKind kAxisError = ErrorKind::kAxis;
inline constexpr ErrorKind kIndexError = ErrorKind::kIndex;
inline constexpr ErrorKind kRuntimeError = ErrorKind::kRuntime;
inline constexpr ErrorKind kNotImplementedError = ErrorKind::kNotImplemented;
inline constexpr ErrorKind kInvalidArgumentError = ErrorKind::kInvalidArgument;

struct Rule {
  // Words that choose functions. "max" is those that compute that op, or its form that skips NaN,
  // ".amax" is the one of that name, and "*" is all.
  std::string_view functions;
  Cases cases;
  Outcome outcome;
};

inline constexpr std::string_view kScans = "cumsum cumprod cumulative_sum cumulative_prod";
inline constexpr std::string_view kNorms = "vector_norm matrix_norm norm";
inline constexpr std::string_view kMatrixProducts = "matmul dot tensordot linear";
inline constexpr std::string_view kCovariances = "cov corrcoef";

// A row of the table. A later rule overrides an earlier one, and the parent's come first.
struct Dialect {
  std::string_view name;
  const Dialect* parent;
  // Words such as "amax=max": a function, and the op or compound that it computes. By default that
  // is its own last name, as for "linalg.vector_norm".
  std::string_view functions;
  std::span<const Rule> rules;
};

// The rules of ndfold's own functions, from which every row descends.
extern const Dialect kNdfold;

extern const Dialect kNumPy;
extern const Dialect kTorch;
extern const Dialect kJax;
extern const Dialect kJaxX64;
extern const Dialect kTensorFlow;
extern const Dialect kPaddle;
extern const Dialect kIvy;
extern const Dialect kMindSpore;
extern const Dialect kOnnx;
extern const Dialect kGgml;

}  // namespace ndfold::dialects
