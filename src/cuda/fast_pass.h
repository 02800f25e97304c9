#pragma once

// Launching the kernels of the access patterns, for any reducer and loader.

#include "cuda/kernels/entries.h"
#include "cuda/runtime.h"

namespace ndfold::cuda {

// Throws unless kernels can read `tensor`.
void require_plain(const Tensor& tensor);

Grid grid_for(std::int64_t tasks, int threads);

// For a kernel whose threads take `count` items in turn.
Grid grid_for_items(std::int64_t count);

Stored stored_of(const Tensor& tensor);

// `plain` says that the input is neither masked nor cast.
KernelRequest request_for(const Plan& plan, const Tensor& input, bool plain);

// Launches `kernels` on the current device, with the job's deal and partial states filled in.
void run_fast_pass(const FastPassKernels& kernels, const Plan& plan, Job job, Device device);

}  // namespace ndfold::cuda
