#include "dialects/histograms.h"

#include <array>

#include "core/fail.h"
#include "ndfold/elementwise.h"
#include "ndfold/views.h"

namespace ndfold::dialects {
namespace {

Outputs counts_and_edges(Inputs inputs, const Attributes& attributes) {
  return apply(find_op("histogram"), inputs,
               {.bins = attributes.bins, .density = attributes.density});
}

}  // namespace

Outputs histogram_counts(Inputs inputs, const Attributes& attributes) {
  const Tensor counts = counts_and_edges(inputs, attributes)[0];
  return {attributes.density ? astype(counts, DType::kFloat32) : counts};
}

Outputs histogram_edges(Inputs inputs, const Attributes& attributes) {
  return {counts_and_edges(inputs, attributes)[1]};
}

Outputs narrow_histogram(Inputs inputs, const Attributes& attributes) {
  const Outputs found = counts_and_edges(inputs, attributes);
  return {astype(found[0], DType::kFloat32), astype(found[1], DType::kFloat32)};
}

Outputs clamped_histogram(Inputs inputs, const Attributes& attributes) {
  const DType dtype = attributes.dtype.value_or(DType::kInt32);
  if (dtype != DType::kInt32 && dtype != DType::kInt64) {
    fail(ErrorKind::kType, "dtype must be int32 or int64, got ", dtype);
  }
  if (inputs[1].shape() != Shape{2}) {
    fail(ErrorKind::kValue, "the range must be two numbers, got shape ", inputs[1].shape());
  }
  const auto ends = unstack(astype(inputs[1], inputs[0].dtype()));
  const std::array clamped{minimum(maximum(inputs[0], ends[0]), ends[1]), ends[0], ends[1]};
  return {astype(counts_and_edges(clamped, attributes)[0], dtype)};
}

}  // namespace ndfold::dialects
