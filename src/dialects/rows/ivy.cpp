// Ivy 1.0. Where its backends disagree, this is what its documentation says.

#include <array>

#include "dialects/rules.h"

namespace ndfold::dialects {
namespace {

using enum DType;

constexpr auto kRules = std::to_array<Rule>({
    {"*", kListOfAxes, kAccepted},
    {"cumsum cumprod", kNoAxis, kFirstAxis},
    {"softmax log_softmax", kNoAxis, kLastAxis},
    {"argmin argmax cumsum cumprod", kEmptyAxes | kSeveralAxes, kTypeError},

    // Its default dtypes are those of 32 bits.
    {"sum prod cumsum cumprod", kBools | kInputs<kInt8, kInt16, kInt32>, kInt32},
    {"sum prod cumsum cumprod", kInputs<kUInt8, kUInt16, kUInt32>, kUInt32},
    {"*", kMethodByShare, kValueError},
    {"mean var std median quantile vector_norm matrix_norm softmax log_softmax", kBools | kIntegers,
     kFloat32},
    {"*", kNoFreedom, kNan},
});

}  // namespace

const Dialect kIvy{"ivy", &kNdfold,
                   "sum nansum prod nanprod mean nanmean var std min nanmin max argmin argmax any "
                   "all count_nonzero "
                   "cumsum cumprod median nanmedian quantile trace vecdot vector_norm matrix_norm "
                   "softmax log_softmax",
                   kRules};

}  // namespace ndfold::dialects
