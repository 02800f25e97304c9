#include "ndfold/promotion.h"

#include <nanobind/stl/string.h>

#include <string>
#include <vector>

#include "dtype.h"
#include "module.h"
#include "ndfold/error.h"
#include "number.h"

namespace ndfold::python {
namespace {

/// Of dtypes and Python numbers.
DType common_dtype(const nb::args& operands) {
  std::vector<Tensor> tensors;
  for (const nb::handle operand : operands) {
    tensors.push_back(is_number(operand) ? weak_tensor(operand)
                                         : Tensor::empty({0}, parse_dtype(operand)));
  }
  return result_type(tensors);
}

Casting parse_casting(const std::string& name) {
  // A dtype has no byte order here, which is all that tells these two apart.
  if (name == "no" || name == "equiv") return Casting::kNo;
  if (name == "safe") return Casting::kSafe;
  if (name == "same_kind") return Casting::kSameKind;
  if (name == "unsafe") return Casting::kUnsafe;
  throw Error(ErrorKind::kValue,
              "casting must be 'no', 'equiv', 'safe', 'same_kind' or 'unsafe', got '" + name + "'");
}

}  // namespace

void bind_promotion(nb::module_& module) {
  module.def("result_type", &common_dtype);
  module.def("can_cast", [](DType from, DType to, const std::string& casting) {
    return can_cast(from, to, parse_casting(casting));
  });
}

}  // namespace ndfold::python
