#pragma once

// The singular value decomposition of a real matrix, by Eigen. It takes long to compile, so it has
// a unit of its own, and complex matrices are reduced to real ones.

#include <cstdint>

namespace ndfold::cpu {

// As find_singular_values and pull_back_singular_values, for a finite matrix that has been scaled
// away from both ends of the range.
void find_real_singular_values(const double* matrix, std::int64_t rows, std::int64_t columns,
                               double* values);
void pull_back_real_singular_values(double* matrix, std::int64_t rows, std::int64_t columns,
                                    const double* gradients);

}  // namespace ndfold::cpu
