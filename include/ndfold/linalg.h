#pragma once

/// Norms. Those of real values at the orders 0, 1, 2 and infinity, of either sign for matrices, and
/// Frobenius norms are exact, rounded once. docs/norms.md bounds the errors of the rest.

#include <cstdint>
#include <vector>

#include "ndfold/reductions.h"

namespace ndfold {

/// The 2-norm of all the elements of all the tensors, rounded once however they are split. Its
/// dtype is the real counterpart of their common one, or float64 for integers.
Tensor global_norm(const std::vector<Tensor>& tensors);

namespace linalg {

/// A number, or a norm that has only a name.
struct NormOrder {
  NormOrder(double number) : number(number) {}
  NormOrder(NormName name) : name(name) {}

  double number = 2;
  NormName name = NormName::kNone;
};

/// The sum of |x|^ord to the power 1 / ord. Order 0 counts what is not zero, and the infinite ones
/// give the largest and the least magnitude.
Tensor vector_norm(const Tensor& x, double ord = 2, const ReduceOptions& options = {});

/// `ord` is Frobenius, nuclear, or 1, 2 or infinity of either sign. `options.axis` names the rows'
/// axis and then the columns', and is by default the last two.
Tensor matrix_norm(const Tensor& x, NormOrder ord = NormName::kFrobenius,
                   const ReduceOptions& options = {});

/// NumPy's `norm`: a vector norm over one axis, or a matrix norm over two.
Tensor norm(const Tensor& x, NormOrder ord = NormName::kEuclidean,
            const ReduceOptions& options = {});

/// The singular values of the matrices on the last two axes, largest first, in float64. A matrix
/// with a NaN or an infinity gives NaN.
Tensor singular_values(const Tensor& x);

}  // namespace linalg
}  // namespace ndfold
