#pragma once

#include <cstdint>

namespace ndfold::cpu {

// Writes min(rows, columns) singular values, largest first. `matrix` is row-major,
// with two parts per element if it is complex, and is used up.
void find_singular_values(double* matrix, std::int64_t rows, std::int64_t columns, bool is_complex,
                          double* values);

}  // namespace ndfold::cpu
