#pragma once

/// ggml's operators on ndfold's tensors, whose shape is `ne` reversed. ggml.h has them for C.

#include <string_view>

#include "ndfold/op.h"

namespace ndfold::ggml {

/// The operator of that name, such as "sum_rows", to be called through `apply`. The only attribute
/// is `eps`, which "norm" and "rms_norm" need.
const Op& find_operator(std::string_view name);

}  // namespace ndfold::ggml
