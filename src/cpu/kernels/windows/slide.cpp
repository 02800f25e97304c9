#include "cpu/kernels/entries.h"
#include "cpu/windows/window_kernels.h"

namespace ndfold::cpu::NDFOLD_ISA {

const WindowKernels kWindowKernels{};

}  // namespace ndfold::cpu::NDFOLD_ISA
