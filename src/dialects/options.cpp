// The rules for empty input, degrees of freedom, weights, the orders of norms and gradients.

#include <cmath>

#include "core/float_format.h"
#include "dialects/call.h"

namespace ndfold::dialects {
namespace {

void translate_empty_slices(Call& call) {
  if (call.attributes.initial || slice_length(call) > 0) return;
  const Case met = call.attributes.axis.is_all() ? kEmptyWhole : kEmptySlice;
  call.function.meet(met, "there is nothing to reduce in shape ", call.x().shape());
  if (call.function.family == Family::kExtreme && call.function.does(met, kIdentity)) {
    // The cast saturates, but for bool.
    const DType dtype = call.x().dtype();
    const double lowest = dtype == DType::kBool ? 0 : -kInfinity;
    call.attributes.initial = Scalar(call.function.seeks_greatest ? lowest : kInfinity).cast(dtype);
  }
}

void check_weights(const Call& call) {
  if (call.inputs.size() < 2) return;
  const Shape& shape = call.x().shape();
  const Shape& weights = call.inputs[1].shape();
  if (weights == shape) return;
  if (call.attributes.axis.is_all()) {
    call.function.meet(kWeightsWithoutAxis, "weights of shape ", weights,
                       " need an axis, since the input has shape ", shape);
    return;
  }
  Shape along;
  for (const std::int64_t axis : call.attributes.axis.list()) along.push_back(shape[axis]);
  if (weights == along) return;
  call.function.meet(weights.size() == along.size() ? kWeightsOfOtherLength : kWeightsOfOtherRank,
                     "the weights must have shape ", shape, " or ", along, ", got ", weights);
}

bool is_of_matrices(const Call& call) {
  if (call.function.family != Family::kNorm) return call.function.family == Family::kMatrixNorm;
  const Axes& axes = call.attributes.axis;
  if (!axes.is_all()) return axes.list().size() == 2;
  return call.x().ndim() == 2 && call.attributes.norm_name != NormName::kEuclidean;
}

void check_named_norm(const Call& call) {
  const NormName name = call.attributes.norm_name;
  if (name == NormName::kEuclidean) return;
  if (!is_of_matrices(call)) call.function.meet(kUnknownOrder, "'fro' and 'nuc' need a matrix");
  if (name == NormName::kNuclear) call.function.meet(kNuclearOrder, "there is no nuclear norm");
}

void check_numbered_norm(const Call& call) {
  const Function& function = call.function;
  const double order = call.attributes.ord;
  const double size = std::abs(order);
  const bool of_matrices = is_of_matrices(call);
  if (order < 0) function.meet(kNegativeOrder, "the order must be positive, got ", order);
  if (order == 0) function.meet(kZeroOrder, "the order must be positive, got 0");
  if (of_matrices && size == 2) function.meet(kSpectralOrder, "there is no norm of order ", order);
  if (of_matrices && size != 1 && size != 2 && size != kInfinity) {
    function.meet(kUnknownOrder, "a matrix has no norm of order ", order);
  }
  if (call.result_dtype && !is_inexact(*call.result_dtype) && size != 1 && size != kInfinity) {
    function.meet(kOtherBadType, "integers have no norm of order ", order);
  }
  if (call.x().size() > 0) return;

  // The axes over which an extreme is taken. For a matrix, that is of its column or row sums.
  Call extreme = call;
  if (of_matrices) {
    const int last = call.x().ndim() - 1;
    const Dims axes =
        call.attributes.axis.is_all() ? Dims{last - 1, last} : call.attributes.axis.list();
    if (axes.size() != 2) return;
    extreme.attributes.axis = size == 2 ? Axes(axes) : Axes(axes[size == 1 ? 1 : 0]);
  }
  if ((of_matrices || size == kInfinity) && slice_length(extreme) == 0) {
    function.meet(order < 0 ? kEmptyLeastNorm : kEmptyLargestNorm, "shape ", call.x().shape(),
                  " is empty, and has no norm of order ", order);
  }
}

void translate_gradient_rules(const Function& function, Attributes& attributes) {
  const auto set_if = [&](Case one, Behaviour behaviour, auto& attribute, auto value) {
    if (!attribute && function.does(one, behaviour)) attribute = value;
  };
  set_if(kTiedGradient, kShared, attributes.ties, Ties::kShared);
  set_if(kTiedGradient, kSharedOrNan, attributes.ties, Ties::kSharedOrNan);
  set_if(kTiedGradient, kFirst, attributes.ties, Ties::kFirst);
  set_if(kTiedGradient, kEach, attributes.ties, Ties::kEach);
  set_if(kGradientAtZero, kZero, attributes.at_zero, AtZero::kZero);
  set_if(kGradientAtZero, kNan, attributes.at_zero, AtZero::kNan);
  set_if(kGradientAtZero, kNanOrOne, attributes.at_zero, AtZero::kNanOrOne);
}

}  // namespace

void translate_options(Call& call) {
  const Function& function = call.function;
  Attributes& attributes = call.attributes;
  translate_gradient_rules(function, attributes);
  if ((cases_of(function.family) & kEmptyInput) != 0) translate_empty_slices(call);
  switch (function.family) {
    case Family::kSpread:
      attributes.ddof = attributes.correction.value_or(function.does(kDefaultCorrection, kOne));
      break;
    case Family::kAverage:
      check_weights(call);
      attributes.allows_zero_total = function.does(kZeroWeights, kNan);
      break;
    case Family::kPosition:
      attributes.reverse = attributes.reverse || function.does(kTiedPositions, kLast);
      break;
    case Family::kMedian:
      if (function.does(kEvenCount, kLower)) attributes.method = QuantileMethod::kLower;
      break;
    case Family::kQuantile:
      if (attributes.method == QuantileMethod::kInvertedCdf) {
        function.meet(kMethodByShare, "there is no method 'inverted_cdf'");
      }
      break;
    case Family::kVectorNorm:
    case Family::kMatrixNorm:
    case Family::kNorm:
      (attributes.norm_name == NormName::kNone ? check_numbered_norm : check_named_norm)(call);
      break;
    default:
      break;
  }
}

}  // namespace ndfold::dialects
