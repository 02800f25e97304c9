#pragma once

// The derivatives of the elementwise ops. See Note [Derivatives].

#include "ops/derivatives/tools.h"

namespace ndfold {

Tensor subtract_gradient(const Backward& call);
Tensor multiply_gradient(const Backward& call);
Tensor divide_gradient(const Backward& call);
Tensor remainder_gradient(const Backward& call);
Tensor pow_gradient(const Backward& call);
Tensor choice_gradient(const Backward& call);  // Of `minimum` and `maximum`.
Tensor negative_gradient(const Backward& call);
Tensor abs_gradient(const Backward& call);
Tensor sign_gradient(const Backward& call);
Tensor square_gradient(const Backward& call);
Tensor reciprocal_gradient(const Backward& call);
Tensor conj_gradient(const Backward& call);
Tensor sqrt_gradient(const Backward& call);
Tensor exp_gradient(const Backward& call);
Tensor log_gradient(const Backward& call);
Tensor expm1_gradient(const Backward& call);
Tensor log1p_gradient(const Backward& call);
Tensor tanh_gradient(const Backward& call);
Tensor erf_gradient(const Backward& call);
Tensor erfc_gradient(const Backward& call);
Tensor sigmoid_gradient(const Backward& call);
Tensor silu_gradient(const Backward& call);
Tensor softplus_gradient(const Backward& call);
Tensor gelu_gradient(const Backward& call);
Tensor gelu_tanh_gradient(const Backward& call);
Tensor clip_gradient(const Backward& call);
Tensor where_gradient(const Backward& call);

}  // namespace ndfold
