#include "cpu/matmul/schedule.h"

#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/matmul/tuning.h"
#include "cpu/runtime/tasks.h"

namespace ndfold::cpu::matmul {
namespace {

// The length of equal pieces of at most about `most`, as a multiple of `unit`.
std::int64_t even_piece(std::int64_t length, std::int64_t most, std::int64_t unit) {
  return round_up(divide_up(length, divide_up(length, most)), unit);
}

}  // namespace

Reading choose_reading(const Product& product, int words) {
  if (words > 2 || product.rows > (words == 1 ? kFewRows : kFewWideRows)) return Reading::kPanels;
  const auto can_read = [&](bool along) {
    return std::ranges::all_of(product.terms, [&](const Factors& factors) {
      const Vectors& columns = factors.columns;
      return (along ? columns.step : columns.stride) == itemsize(columns.dtype) &&
             !columns.byte_swapped && !columns.adjustment.changes_values() &&
             kernels().matmul->few_rows(columns.dtype, words, along) != nullptr;
    });
  };
  const bool is_deep = product.depth >= kLeastDepthAlong;
  if (is_deep && can_read(true)) return Reading::kAlong;
  if (is_deep && product.columns <= kFewColumns) return Reading::kPackedAlong;
  return can_read(false) ? Reading::kAcross : Reading::kPanels;
}

std::int64_t block_depth(Reading reading) {
  if (reading == Reading::kPanels) return kBlockDepth;
  return reading == Reading::kAcross ? kDepthAcross : kDepthAlong;
}

Schedule::Schedule(const Product& product, int words, std::int64_t batches)
    : rows(product.rows), columns(product.columns) {
  const std::int64_t panel = kernels().matmul->panel_columns;
  const bool is_across = choose_reading(product, words) == Reading::kAcross;
  tile_rows = even_piece(rows, kTileRows / words, kRowsAtOnce);
  tile_columns = even_piece(columns, is_across ? kTileColumnsAcross : kTileColumns, panel);
  row_tiles = divide_up(rows, tile_rows);
  column_tiles = divide_up(columns, tile_columns);

  // Sixteen terms cost about as much as reading one element does.
  const auto real = [](std::int64_t count) { return static_cast<double>(count); };
  const double outputs = real(rows) * real(columns);
  const double work = real(product.depth) * (outputs * words / 16 + real(rows + columns)) + outputs;
  const int threads = threads_for(static_cast<std::int64_t>(smaller(work * real(batches), 0x1p60)));
  if (batches * tiles() >= threads * kTilesPerThread || threads == 1) {
    tile_threads = threads;
  } else if (product.depth >= kDeep * larger(tile_rows, tile_columns) &&
             product.depth >= kDepthAlong * threads) {
    depth_threads = threads;
  } else {
    // Each thread gets as many tiles as the others, if the columns allow.
    tile_threads = threads;
    while (batches * tiles() % threads != 0 && column_tiles * panel < columns) ++column_tiles;
    tile_columns = round_up(divide_up(columns, column_tiles), panel);
    column_tiles = divide_up(columns, tile_columns);
  }
}

}  // namespace ndfold::cpu::matmul
