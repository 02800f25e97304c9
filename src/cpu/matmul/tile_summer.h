#pragma once

#include <cstdint>

#include "cpu/matmul/error_bounds.h"
#include "cpu/matmul/schedule.h"
#include "cpu/runtime/scratch.h"

namespace ndfold::cpu::matmul {

// One thread's sums of one tile, with their error bounds. Its memory does not depend on the depth.
class TileSummer {
 public:
  explicit TileSummer(const Schedule& schedule);

  // With `is_upper`, only the results on and above the diagonal are wanted.
  void start(const Product& product, const ResultTile& tile, bool is_upper = false);

  // Each of these reads the tile's vectors once more.
  void sum(int words);
  // Finds what may prove that nothing rounded, unless it has done so for this tile.
  void survey();
  // After a sum in one word, finds a radius for each result from its own terms.
  void find_magnitudes();
  // After a sum in several words, finds the results that are not finite, if there are any.
  void find_specials();

  const TileSums& sums() const { return sums_; }
  const ResultTile& tile() const { return tile_; }
  Scratch& scratch() { return scratch_; }

 private:
  // What a pass adds to.
  struct Target {
    Planes planes;
    double* row_sizes = nullptr;
    double* column_sizes = nullptr;
  };

  struct Pass {
    int words;
    Reading reading;
    Aspect aspect = Aspect::kValues;
  };

  // With those that kernels take beside the last.
  std::int64_t padded_rows(const Pass& pass) const;
  std::int64_t blocks(const Pass& pass) const;
  double* room(double*& buffer, std::int64_t count);
  double* plane(double*& buffer);
  void aim_at_words(int words);

  // It leaves the sums and their scales as they are.
  const double* sum_aspect(Aspect aspect);
  void clear(const Pass& pass, bool planes_too);
  // These return whether anything may have rounded.
  bool add_blocks(const Pass& pass);
  bool add_blocks_in_team(const Pass& pass);
  bool add_block(const Pass& pass, std::int64_t block, bool is_first, bool has_rounded_before);

  Packed pack_rows(const Pass& pass, const Vectors& rows, Interval elements);
  void add_panels(const Pass& pass, const Packed& rows, const Factors& factors, Interval elements,
                  bool is_first);
  void add_along(const Pass& pass, const Packed& rows, const Vectors& columns, Interval elements);
  void add_across(const Pass& pass, const Packed& rows, const Vectors& columns, Interval elements);
  Summation summation(const Pass& pass) const;

  const KernelTable& table_;
  const Schedule& schedule_;
  const std::int64_t most_rows_;
  const std::int64_t pitch_;
  const Product* product_ = nullptr;
  ResultTile tile_;
  bool is_upper_ = false;
  Target target_;
  TileSums sums_;

  // Buffers are taken when they are first needed.
  Scratch scratch_;
  double* packed_rows_ = nullptr;
  double* packed_few_rows_ = nullptr;
  double* panel_ = nullptr;
  double* packed_along_ = nullptr;
  double* words_[kMostWords] = {};
  double* partial_[kMostWords] = {};
  double* aspect_ = nullptr;
  double* overlaps_ = nullptr;
  double* scales_ = nullptr;
  double* surveys_ = nullptr;
};

}  // namespace ndfold::cpu::matmul
