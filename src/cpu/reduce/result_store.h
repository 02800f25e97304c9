#pragma once

#include <cstdint>

#include "cpu/kernels.h"
#include "cpu/runtime/scratch.h"
#include "cpu/tiles/writer.h"
#include "statistics/reduction.h"

namespace ndfold::cpu {

// Brings one thread's results to the outputs. Kernels write them in place where they can.
class ResultStore {
 public:
  // No batch will have more than `width` outputs.
  ResultStore(const Reduction& reduction, std::int64_t width, Scratch& scratch)
      : reduction_(reduction),
        values_(scratch.take<std::int64_t>(width)),
        proven_(scratch.take<std::int64_t>(width)),
        writer_(scratch) {}

  // For results that are only looked at: float64 or int64 bits.
  Results buffer() const { return {reinterpret_cast<std::byte*>(values_), false, proven_}; }

  // Where a kernel is to put a recipe's results for a batch.
  Results open(std::size_t recipe, const Piece& outputs) const;
  // Redoes those that it left unproven, and stores those that are not in place.
  void close(std::size_t recipe, const Piece& outputs, const Results& results, int threads) {
    if (results.marked != 0 || is_buffered(results)) mend(recipe, outputs, results, threads);
  }

 private:
  bool is_buffered(const Results& results) const { return results.values == buffer().values; }
  void mend(std::size_t recipe, const Piece& outputs, const Results& results, int threads);

  const Reduction& reduction_;
  std::int64_t* values_;
  std::int64_t* proven_;
  TileWriter writer_;
};

}  // namespace ndfold::cpu
