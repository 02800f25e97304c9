#pragma once

// Note [Records]
// Shuffled labels send each element to another state, so taking one in must be a single addition.
// A record is such a state: a few int64 words, which are added as vectors. Its first word counts,
// and each other holds one level of a sum (Note [Extraction]) as a whole number of steps. All
// records of a call cut their levels at the same places, its grid, so they add up with no error and
// in any order. The grid is fitted to a sample. An element that has bits outside it, a stray, goes
// to a cell by itself.

#include <cstdint>

#include "cpu/exact/cell_kernels.h"

namespace ndfold::cpu {

// Records grow by so many words, and kernels take so many elements at a time.
inline constexpr int kRecordQuantum = 4;
inline constexpr int kRecordBatch = 128;
// Far records are fetched so many elements ahead.
inline constexpr int kRecordsAhead = 192;
inline constexpr int kMostRecordWords = 128;

struct RecordGrid {
  // Zero is on the grid too.
  struct Magnitudes {
    double least;
    double below;
  };

  // Level j counts steps of 2^(lowest + j width).
  struct Levels {
    int first_word = 0;
    int count = 0;
    int lowest = 0;
    int width = 0;
  };

  Magnitudes values;
  Magnitudes weights;
  Levels sums[kSums];
  int words;
  // The upper half of the first word counts NaN. Otherwise they are strays.
  bool counts_nans;

  // A total needs no count, so two levels of it can make a record half the usual size. Its words
  // are then numbered from 1.
  NDFOLD_INLINE bool is_pair() const { return words == 2; }
};

// What will be read next, for the loops that wait for their states.
struct NextTile {
  const std::byte* data[2];
  std::int64_t bytes_per_element[2];

  // Called for every eighth element, or more often.
  NDFOLD_INLINE void prefetch(std::int64_t element) const {
    for (int i = 0; i < 2; ++i) {
      Lookahead::prefetch_line(reinterpret_cast<std::uintptr_t>(data[i]) +
                               element * bytes_per_element[i]);
    }
  }
};

struct RecordTile {
  Rows values;   // One row of float64.
  Rows weights;  // The same, or null.
  // The record of each element. Padded with `nowhere`, a record that is never read.
  const std::int64_t* slots;
  std::int64_t count;
  std::int64_t nowhere;
  NextTile next;
  bool records_are_far;  // They do not fit L2.
};

struct RecordKernels {
  // Copies labels, with `size` for the negative ones, and returns the greatest label.
  std::int64_t (*place)(const std::byte* labels, std::int64_t count, std::int64_t size,
                        std::int64_t* slots);
  // Lists the strays by their places in the tile, and returns how many they are. `planes` is room
  // for kRecordBatch records and their counts.
  std::int64_t (*add)(const RecordGrid&, const RecordTile&, std::uint64_t* records,
                      std::uint64_t* planes, std::int64_t* strays);
  // Adds whole vectors of records to as many cells.
  void (*to_cells)(const RecordGrid&, const std::uint64_t* records, std::int64_t count,
                   const CellTarget&, CellOverflow&);
};

}  // namespace ndfold::cpu
