#include "ops/view_op.h"

#include "ops/dimensions.h"

namespace ndfold {

Tensor view_of(const Tensor& source, const Layout& layout) {
  return Tensor::borrow(source.data() + (source.size() > 0 ? layout.offset : 0),
                        layout.dtype.value_or(source.dtype()), layout.shape, layout.strides,
                        {.owner = source.owner(),
                         .writable = source.writable() && !layout.read_only,
                         .byte_swapped = source.byte_swapped(),
                         .device = source.device()});
}

OutputSpecs ViewOp::infer(Inputs inputs, const Attributes& attributes) const {
  const Tensor& x = inputs[0];
  const Layout layout = definition_(x, attributes);
  return {checked_spec(layout.shape, layout.dtype.value_or(x.dtype()), x.device())};
}

Outputs ViewOp::evaluate(Inputs inputs, const Attributes& attributes) const {
  Outputs outputs;
  outputs.append_result_of([&] { return view_of(inputs[0], definition_(inputs[0], attributes)); });
  return outputs;
}

}  // namespace ndfold
