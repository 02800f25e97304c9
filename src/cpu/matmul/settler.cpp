#include "cpu/matmul/settler.h"

#include "cpu/exact/redo.h"
#include "cpu/kernels.h"
#include "cpu/matmul/tuning.h"
#include "cpu/runtime/interrupt.h"

namespace ndfold::cpu::matmul {

void ProductBall::add(const double* a, const double* b, std::int64_t count) {
  kernels().matmul->add_products(a, b, count, {high_, low_, radius_});
}

ScalarBall ProductBall::total() const {
  ScalarBall total;
  for (int lane = 0; lane < kWidest; ++lane) {
    total = total + ScalarBall{high_[lane], low_[lane], radius_[lane]};
  }
  return total;
}

Settler::Settler(const Schedule& schedule)
    : summer_(schedule),
      values_(scratch().take<double>(schedule.tile_columns)),
      open_columns_(scratch().take<std::int32_t>(schedule.tile_columns)) {}

Settler::~Settler() {
  if (counts_.outputs > 0) count_redone(counts_);
}

void Settler::settle(const Product& product, const ResultTile& tile, const Method& method) {
  open_.clear();
  if (method.words == 0) {
    for (std::int32_t row = 0; row < tile.rows.count; ++row) {
      for (std::int32_t column = 0; column < tile.columns.count; ++column) {
        if (!method.is_upper || tile.columns.first + column >= tile.rows.first + row) {
          open_.push_back({row, column});
        }
      }
    }
  } else {
    // So many results cost as much to redo as another pass does, and a survey costs less.
    const double break_even = static_cast<double>(tile.columns.count) *
                              (kPackingCost + kWideCost * static_cast<double>(tile.rows.count)) /
                              method.redo_cost;
    summer_.start(product, tile, method.is_upper);
    for (int words = method.words;; ++words) {
      summer_.sum(words);
      if (method.needs_specials) summer_.find_specials();
      if (round_tile(1 + break_even / 3)) break;
      summer_.survey();
      if (round_tile(words == kMostWords ? kInfinity : 1 + break_even)) break;
      if (words > 1) continue;
      summer_.find_magnitudes();
      if (round_tile(1 + break_even)) break;
    }
  }
  counts_.outputs += std::ssize(open_);
  for (const Place place : open_) {
    poll_interrupt();
    redo(tile.rows.first + place.row, tile.columns.first + place.column);
  }
}

bool Settler::round_tile(double most) {
  const ResultTile& tile = summer_.tile();
  open_.clear();
  for (std::int32_t row = 0; row < tile.rows.count; ++row) {
    const std::int64_t count =
        round_row(summer_.sums(), tile, {row, tile.columns.count, {}, values_, open_columns_});
    for (std::int64_t i = 0; i < count; ++i) open_.push_back({row, open_columns_[i]});
    if (static_cast<double>(open_.size()) > most) return false;
  }
  return true;
}

}  // namespace ndfold::cpu::matmul
