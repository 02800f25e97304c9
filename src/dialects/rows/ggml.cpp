// ggml's CPU back end, and the counterparts that it lacks. No function takes an axis.

#include <array>

#include "dialects/rules.h"

namespace ndfold::dialects {
namespace {

using enum DType;

constexpr std::string_view kOfRows = ".sum_rows .mean .mean_rows .argmax .cumsum";

constexpr auto kRules = std::to_array<Rule>({
    {"*", kAxisCases & ~kNoAxis, kUnruled},
    {kOfRows, kNoAxis, kLastAxis},

    {"*", kBools | kIntegers | kFloats | kComplexes, kTypeError},
    {"*", kInputs<kFloat32>, kSameDType},
    {".sum .mean_all", kHalves, kSameDType},
    {"argmax", kInputs<kFloat32>, kInt32},
    {"count_equal", kInputs<kFloat32>, kTypeError},
    {"count_equal", kInputs<kInt32>, kInt64},

    {"*", kTiedPositions | kOnlyNan, kLast},
    {"*", kNanAmongValues, kLastNan},
    {kOfRows, kEmptyWhole, kUnruled},
    {".sum .mean_all", kEmptySlice, kUnruled},
    {"*", kDTypeCases | kOutCases, kUnruled},
});

}  // namespace

const Dialect kGgml{"ggml", &kNdfold,
                    "sum sum_rows=sum mean mean_rows=mean mean_all=mean argmax cumsum count_equal "
                    "count_equal_rows=count_equal cross_entropy_loss=cross_entropy "
                    "cross_entropy_loss_rows=cross_entropy norm=layer_norm rms_norm",
                    kRules};

}  // namespace ndfold::dialects
