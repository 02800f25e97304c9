#include "cpu/linalg/real_svd.h"

#include <Eigen/SVD>
#include <algorithm>

namespace ndfold::cpu {

// Read in Eigen's order, a matrix is its transpose, which has the same singular values.
using Matrix = Eigen::MatrixXd;

void find_real_singular_values(const double* matrix, std::int64_t rows, std::int64_t columns,
                               double* values) {
  const Matrix transposed = Eigen::Map<const Matrix>(matrix, columns, rows);
  const Eigen::BDCSVD<Matrix> svd(transposed);
  std::copy_n(svd.singularValues().data(), svd.singularValues().size(), values);
}

void pull_back_real_singular_values(double* matrix, std::int64_t rows, std::int64_t columns,
                                    const double* gradients) {
  Eigen::Map<Matrix> transposed(matrix, columns, rows);
  const Eigen::BDCSVD<Matrix> svd(Matrix(transposed), Eigen::ComputeThinU | Eigen::ComputeThinV);
  Matrix left = svd.matrixU();
  for (Eigen::Index i = 0; i < left.cols(); ++i)
    left.col(i) *= svd.singularValues()[i] == 0 ? 0 : gradients[i];
  const Matrix right = svd.matrixV().adjoint();
  transposed = Matrix(left * right);
}

}  // namespace ndfold::cpu
