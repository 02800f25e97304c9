#pragma once

// The kernels of Note [Stages].

#include <cstddef>
#include <cstdint>

#include "cpu/kernels.h"
#include "softmax/stage.h"

namespace ndfold::cpu {

inline constexpr int kSliceStateWords = sizeof(SliceState<double>) / sizeof(double);

// A tile's second and third operands are the job's parameters, as float64 or float32. Across slices
// it has at most kGridBlockTerms rows.
struct StageKernels {
  void (*sweep)(const Tile&, const WrittenRows&, States) = nullptr;
  // These are null if the stage tallies nothing.
  void (*clear)(States, std::int64_t count) = nullptr;
  void (*merge)(States into, States from, std::int64_t count) = nullptr;
  void (*settle)(States, std::int64_t count, SliceNumbers) = nullptr;
  bool takes_parameters = false;
  // The last stage writes results. An earlier one writes float64 values for the next one to read.
  bool writes = false;
};

struct SweepProgram {
  static constexpr int kMostStages = 4;

  int length = 0;
  StageKernels stages[kMostStages] = {};
};

struct SweepRequest {
  SweepFunction function;
  Precision precision;  // Wide tiles hold float64, and the others float32.
  bool along;
  bool in_one_tile;
};

struct SweepKernels {
  SweepProgram (*program)(SweepRequest);
};

}  // namespace ndfold::cpu
