#pragma once

// The kernels, as the host code sees them.

#include <cstdint>

#include "cuda/job.h"
#include "reducers/exact_moments.h"

namespace ndfold::cuda {

template <class Argument>
using Kernel = void (*)(Argument);

// Bytes per load along runs, and elements per load across columns, where the input allows.
inline constexpr int kWideRunBytes = 16;
inline constexpr int kWideColumns = 2;

struct KernelRequest {
  bool along;
  bool plain;  // The input is neither masked nor cast.
  bool wide;   // Its layout allows wide loads.
};

struct FastPassKernels {
  Kernel<Job> reduce;
  Kernel<Job> merge_splits;
  int width;  // Elements per load.
  int state_bytes;
};

// The kernels of reducer R. Each file of kernels instantiates some, so that they compile in
// parallel.
template <class R>
FastPassKernels fast_pass_kernels(DType stored, KernelRequest request);

// Where the blocks that share the redo of one output meet.
struct SharedRedo {
  ExactMoments moments;
  unsigned arrivals;
};

// Redoes the first of a job's results.
struct RedoJob {
  Job job;
  std::int64_t splits;
  std::int64_t outputs_per_task;
  SharedRedo* shared;  // One per output, zeroed, if there are several splits.
};

Kernel<RedoJob> redo_kernel();

// Operand 0 of the layout is the source, and operand 1 the target.
struct CopyJob {
  const std::byte* from;
  std::byte* to;
  DType from_dtype;
  DType to_dtype;
  int from_size;
  int to_size;
  Layout layout;
};

Kernel<CopyJob> copy_kernel();

}  // namespace ndfold::cuda
