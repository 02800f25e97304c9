#pragma once

// This instruction set's entries in the Kernels table.

#include "cpu/kernels.h"

namespace ndfold::cpu::NDFOLD_ISA {

ReducerKernels reducer_kernels(const Recipe& recipe, KernelRequest request);
ReducerKernels paired_kernels(const Recipe& recipe, bool along);
ReducerKernels moments_kernels(const Recipe& recipe, bool along);
Convert converter(DType from, DType to);
void gather(const Region& region, int itemsize, std::byte* packed);
void swap_bytes(std::byte* elements, std::int64_t count, int itemsize);
TileFunction arithmetic_function(Function function, DType dtype);
TileFunction special_function(Function function, DType dtype);
TileFunction logic_function(Function function, DType dtype);
extern const SweepKernels kSweepKernels;
extern const GradientKernels kGradientKernels;
extern const CellKernels kCellKernels;
RunningKernels running_kernels(RunningOp op);
RankKernels rank_kernels(DType dtype);
extern const RecordKernels kRecordKernels;
extern const WindowKernels kWindowKernels;
extern const matmul::KernelTable kMatmulKernels;

}  // namespace ndfold::cpu::NDFOLD_ISA
