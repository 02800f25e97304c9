#pragma once

// How a matrix product is cut into tiles of results, and shared among threads.

#include <cstdint>

#include "cpu/matmul/factors.h"

namespace ndfold::cpu::matmul {

// How the columns are read.
enum class Reading : std::uint8_t {
  kPanels,       // Packed side by side, to serve many rows.
  kAlong,        // In place, with the lanes along each vector.
  kAcross,       // In place, with a lane for each vector.
  kPackedAlong,  // As kAlong, from a packed copy.
};

Reading choose_reading(const Product& product, int words);

// So many terms of each sum are packed at once.
std::int64_t block_depth(Reading reading);

struct ResultTile {
  Interval rows;
  Interval columns;
};

struct Schedule {
  // `words` are those of the first pass. There are `batches` products of that shape.
  Schedule(const Product& product, int words, std::int64_t batches = 1);

  std::int64_t tiles() const { return row_tiles * column_tiles; }
  ResultTile tile(std::int64_t number) const {
    return {Interval{0, rows}.piece(number % row_tiles * tile_rows, tile_rows),
            Interval{0, columns}.piece(number / row_tiles * tile_columns, tile_columns)};
  }

  std::int64_t rows;
  std::int64_t columns;
  std::int64_t tile_rows;
  std::int64_t tile_columns;
  std::int64_t row_tiles;
  std::int64_t column_tiles;
  // The threads share the tiles, or else the depth of each.
  int tile_threads = 1;
  int depth_threads = 1;
};

}  // namespace ndfold::cpu::matmul
