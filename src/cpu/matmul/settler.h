#pragma once

#include <cstdint>
#include <vector>

#include "cpu/matmul/tile_summer.h"
#include "exact/wide_ball.h"
#include "ndfold/runtime.h"

namespace ndfold::cpu::matmul {

using ScalarBall = WideBall<ScalarLanes>;

// A sum of products, as a ball that measures its errors. If there were none, it settles even a tie.
class ProductBall {
 public:
  // Of two packed rows.
  void add(const double* a, const double* b, std::int64_t count);
  ScalarBall total() const;

 private:
  double high_[kWidest] = {};
  double low_[kWidest] = {};
  double radius_[kWidest] = {};
};

// Makes each result of a tile certain, by the cheapest means that will do. While many are open, the
// tile is surveyed and then summed in more words. The last few are redone one by one.
class Settler {
 public:
  explicit Settler(const Schedule& schedule);
  Settler(const Settler&) = delete;
  Settler& operator=(const Settler&) = delete;

 protected:
  ~Settler();

  struct Method {
    int words;         // Of the first pass. With none, each result is redone.
    double redo_cost;  // Nanoseconds for one term.
    bool is_upper = false;
    bool needs_specials = false;
  };
  void settle(const Product& product, const ResultTile& tile, const Method& method);

  // Stores one row of the tile, and returns how many of its results are open.
  virtual std::int64_t round_row(const TileSums& sums, const ResultTile& tile,
                                 RowResults results) = 0;
  // Stores one result of the whole product.
  virtual void redo(std::int64_t row, std::int64_t column) = 0;

  Scratch& scratch() { return summer_.scratch(); }

  RedoCounts counts_;

 private:
  struct Place {
    std::int32_t row;
    std::int32_t column;
  };

  // It gives up once more than `most` are open.
  bool round_tile(double most);

  TileSummer summer_;

  double* values_;
  std::int32_t* open_columns_;
  std::vector<Place> open_;
};

}  // namespace ndfold::cpu::matmul
