#pragma once

#include <cuda_runtime.h>

namespace emulator {

// Runs a grid to its end, or to its first fault.
cudaError_t run_grid(unsigned blocks, unsigned threads, const std::function<void()>& kernel);

// Ends the running grid with `status`. Called by one of its threads.
[[noreturn]] void fault(cudaError_t status);

}  // namespace emulator
