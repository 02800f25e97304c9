#include "cpu/matmul/tile_summer.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>

#include "core/inexact_flag.h"
#include "cpu/kernels.h"
#include "cpu/matmul/tuning.h"
#include "cpu/runtime/thread_pool.h"
#include "exact/wide_ball.h"

namespace ndfold::cpu::matmul {
namespace {

constexpr std::int64_t kColumnsPackedAlong = 4;

// The lines of some elements, unless they lie apart.
Region lines_of(const Vectors& vectors, Interval which, Interval elements) {
  const std::int64_t size = itemsize(vectors.dtype);
  Region region = vectors.region(which, elements);
  if (region.column_stride != size) region = region.transposed();
  if (region.column_stride != size || elements.count == 0) return {};
  region.columns *= size;
  return region;
}

bool has_scaled_columns(const Product& product) {
  return std::ranges::any_of(
      product.terms, [](const Factors& factors) { return factors.columns.adjustment.scales(); });
}

}  // namespace

TileSummer::TileSummer(const Schedule& schedule)
    : table_(*kernels().matmul),
      schedule_(schedule),
      most_rows_(round_up(schedule.tile_rows, kFewRowsAtOnce)),
      pitch_(round_up(schedule.tile_columns, kWidest) + kWidest) {
  target_.planes.pitch = pitch_;
  target_.row_sizes = scratch_.take<double>(most_rows_);
  target_.column_sizes = scratch_.take<double>(pitch_);
}

double* TileSummer::room(double*& buffer, std::int64_t count) {
  if (buffer == nullptr) buffer = scratch_.take<double>(count);
  return buffer;
}

double* TileSummer::plane(double*& buffer) { return room(buffer, most_rows_ * pitch_); }

std::int64_t TileSummer::padded_rows(const Pass& pass) const {
  const std::int64_t rows = tile_.rows.count;
  if (pass.reading == Reading::kPanels) return round_up(rows, kRowsAtOnce);
  return rows == 1 ? 1 : round_up(rows, kFewRowsAtOnce);
}

std::int64_t TileSummer::blocks(const Pass& pass) const {
  return divide_up(product_->depth, block_depth(pass.reading)) * std::ssize(product_->terms);
}

void TileSummer::aim_at_words(int words) {
  for (int i = 0; i < words; ++i) target_.planes.words[i] = plane(words_[i]);
}

void TileSummer::start(const Product& product, const ResultTile& tile, bool is_upper) {
  product_ = &product;
  tile_ = tile;
  is_upper_ = is_upper;
  sums_ = {};
}

void TileSummer::sum(int words) {
  const Pass pass{words, choose_reading(*product_, words)};
  aim_at_words(words);
  const bool rounded = schedule_.depth_threads > 1 ? add_blocks_in_team(pass) : add_blocks(pass);

  const std::int64_t row_room = round_up(most_rows_, kWidest);
  double* const scales = room(scales_, row_room + pitch_);
  table_.to_scales(target_.row_sizes, tile_.rows.count, words, scales);
  table_.to_scales(target_.column_sizes, tile_.columns.count, words, scales + row_room);
  const Summation how = summation(pass);
  sums_.planes = target_.planes;
  sums_.words = words;
  sums_.row_scales = scales;
  sums_.column_scales = scales + row_room;
  sums_.error = rounded ? error_factor(how) : 0;
  sums_.loss = rounded ? how.terms * kUnderflowLoss : 0;
}

Summation TileSummer::summation(const Pass& pass) const {
  const std::int64_t depth = block_depth(pass.reading);
  const std::int64_t count = blocks(pass);
  std::int64_t chain = kBlockDepth;
  std::int64_t merges_in_block = 0;
  if (pass.reading == Reading::kAcross) {
    chain = kSweepDepth;
    merges_in_block = depth / kSweepDepth;
  } else if (pass.reading != Reading::kPanels) {
    chain = divide_up(smaller(depth, product_->depth), table_.lanes);
    merges_in_block = table_.lanes;
  }
  // In one word a term meets only its own block's merges. In more, all count, and short chains are
  // held to the bound of longer ones.
  const std::int64_t merges =
      schedule_.depth_threads + count + merges_in_block * (pass.words == 1 ? 1 : count);
  if (pass.words > 1) chain = larger<std::int64_t>(chain, 16);
  return {pass.words, static_cast<double>(count) * static_cast<double>(depth),
          static_cast<double>(chain), static_cast<double>(merges)};
}

void TileSummer::clear(const Pass& pass, bool planes_too) {
  std::fill_n(target_.row_sizes, round_up(most_rows_, kWidest), 0.0);
  std::fill_n(target_.column_sizes, pitch_, has_scaled_columns(*product_) ? kLeastScaledPeak : 0.0);
  for (int i = 0; planes_too && i < pass.words; ++i) {
    std::fill_n(target_.planes.words[i], padded_rows(pass) * pitch_, 0.0);
  }
}

bool TileSummer::add_blocks(const Pass& pass) {
  const std::int64_t count = blocks(pass);
  const bool first_sets_planes = pass.reading == Reading::kPanels && count > 0 && !is_upper_;
  clear(pass, !first_sets_planes);
  bool rounded = false;
  for (std::int64_t block = 0; block < count; ++block) {
    if (block > 0) poll_interrupt();
    rounded = add_block(pass, block, block == 0 && first_sets_planes, rounded);
  }
  return rounded;
}

bool TileSummer::add_blocks_in_team(const Pass& pass) {
  clear(pass, true);
  bool rounded = false;
  std::mutex mutex;
  TaskQueue queue(blocks(pass), schedule_.depth_threads);
  run_on_threads(schedule_.depth_threads, [&](int /*thread*/) {
    const auto on_heap = std::make_unique<TileSummer>(schedule_);
    TileSummer& member = *on_heap;
    member.start(*product_, tile_, is_upper_);
    member.aim_at_words(pass.words);
    member.clear(pass, true);
    bool own = false;
    queue.drain([&](std::int64_t block) { own = member.add_block(pass, block, false, own); });

    const std::lock_guard lock(mutex);
    lower_inexact_flag();
    table_.merge[pass.words - 1](target_.planes, member.target_.planes, tile_.rows.count * pitch_);
    rounded = rounded || own || has_rounded(this) || !kInexactFlagWorks;
    const auto join = [&](double a, double b) {
      return pass.words == 1 ? a + b : bits(a) > bits(b) ? a : b;
    };
    const Target& theirs = member.target_;
    std::transform(theirs.row_sizes, theirs.row_sizes + most_rows_, target_.row_sizes,
                   target_.row_sizes, join);
    std::transform(theirs.column_sizes, theirs.column_sizes + pitch_, target_.column_sizes,
                   target_.column_sizes, join);
  });
  return rounded;
}

// See Note [Inexact flag]. It is read after each block, since an interrupt's handler may lower it.
bool TileSummer::add_block(const Pass& pass, std::int64_t block, bool is_first,
                           bool has_rounded_before) {
  const std::int64_t depth = block_depth(pass.reading);
  const std::int64_t terms = std::ssize(product_->terms);
  const Interval elements = Interval{0, product_->depth}.piece(block / terms * depth, depth);
  Factors factors = product_->terms[block % terms];
  factors.rows.adjustment.aspect = factors.columns.adjustment.aspect = pass.aspect;

  if (!has_rounded_before) lower_inexact_flag();
  const Packed rows = pack_rows(pass, factors.rows, elements);
  if (pass.reading == Reading::kPanels) {
    add_panels(pass, rows, factors, elements, is_first);
  } else if (pass.reading == Reading::kAcross) {
    add_across(pass, rows, factors.columns, elements);
  } else {
    add_along(pass, rows, factors.columns, elements);
  }
  return has_rounded_before || has_rounded(this) || !kInexactFlagWorks;
}

Packed TileSummer::pack_rows(const Pass& pass, const Vectors& rows, Interval elements) {
  const bool is_few = pass.reading != Reading::kPanels;
  const std::int64_t pitch =
      is_few ? round_up(smaller(kDepthAlong, product_->depth), kWidest) + kWidest : kRowPitch;
  double* const to = room(is_few ? packed_few_rows_ : packed_rows_, most_rows_ * pitch);
  const Packed packed = rows.pack_as_rows(tile_.rows, elements, to, pitch);
  for (std::int64_t row = packed.rows; row < padded_rows(pass); ++row) {
    std::fill_n(to + row * pitch, round_up(elements.count, kWidest), 0.0);
  }
  table_.measure_rows[pass.words > 1](packed, target_.row_sizes);
  return packed;
}

void TileSummer::add_panels(const Pass& pass, const Packed& rows, const Factors& factors,
                            Interval elements, bool is_first) {
  const std::int64_t width = table_.panel_columns;
  const Vectors& columns = factors.columns;
  const Interval next_elements = Interval{0, product_->depth}.piece(elements.end(), kBlockDepth);
  const Region next_rows = lines_of(factors.rows, tile_.rows, next_elements);
  const std::int64_t rows_in_share =
      divide_up(next_rows.rows, divide_up(tile_.columns.count, width));
  double* const to = room(panel_, smaller(kBlockDepth, product_->depth) * width);
  for (std::int64_t column = 0; column < tile_.columns.count; column += width) {
    const Interval which = tile_.columns.piece(column, width);
    Packed wanted = rows;
    if (is_upper_)
      wanted.rows = std::clamp<std::int64_t>(which.end() - tile_.rows.first, 0, rows.rows);
    if (wanted.rows == 0) continue;
    if (which.count < width) std::fill_n(to, elements.count * width, 0.0);
    const Packed panel = columns.pack_as_columns(which, elements, to, width);
    table_.measure_columns[pass.words > 1](panel, target_.column_sizes + column);

    // The next panel is fetched meanwhile, and this panel's share of the next block's rows.
    const Region next_panel =
        which.end() < tile_.columns.end()
            ? lines_of(columns, tile_.columns.piece(column + width, width), elements)
            : lines_of(columns, tile_.columns.piece(0, width), next_elements);
    Region share = next_rows;
    share.data += column / width * rows_in_share * share.row_stride;
    share.rows = smaller(rows_in_share, next_rows.rows - column / width * rows_in_share);
    table_.multiply[pass.words - 1]({wanted,
                                     panel,
                                     target_.row_sizes,
                                     target_.column_sizes + column,
                                     target_.planes,
                                     column,
                                     is_first,
                                     {next_panel, share}});
  }
}

void TileSummer::add_along(const Pass& pass, const Packed& rows, const Vectors& columns,
                           Interval elements) {
  if (pass.reading == Reading::kAlong) {
    return table_.few_rows(columns.dtype, pass.words, true)(
        {rows, columns.region(tile_.columns, elements), target_.column_sizes, target_.planes, 0});
  }
  double* const to = room(packed_along_, kColumnsPackedAlong * rows.pitch);
  for (std::int64_t column = 0; column < tile_.columns.count; column += kColumnsPackedAlong) {
    const Interval which = tile_.columns.piece(column, kColumnsPackedAlong);
    columns.pack_as_rows(which, elements, to, rows.pitch);
    constexpr std::int64_t kSize = sizeof(double);
    const Region copies{reinterpret_cast<const std::byte*>(to), which.count, elements.count,
                        rows.pitch * kSize, kSize};
    table_.few_rows(DType::kFloat64, pass.words,
                    true)({rows, copies, target_.column_sizes, target_.planes, column});
  }
}

// A block is summed apart, so that no term meets the merges of the other blocks' sweeps.
void TileSummer::add_across(const Pass& pass, const Packed& rows, const Vectors& columns,
                            Interval elements) {
  Planes partial{.pitch = pitch_};
  for (int i = 0; i < pass.words; ++i) {
    partial.words[i] = plane(partial_[i]);
    std::fill_n(partial.words[i], padded_rows(pass) * pitch_, 0.0);
  }
  table_.few_rows(columns.dtype, pass.words,
                  false)({rows, columns.region(tile_.columns, elements).transposed(),
                          target_.column_sizes, partial, 0});
  table_.merge[pass.words - 1](target_.planes, partial, rows.rows * pitch_);
}

void TileSummer::survey() {
  if (sums_.overlaps != nullptr || has_scaled_columns(*product_)) return;
  const std::int64_t width = table_.panel_columns;
  const std::int64_t length = round_up(larger(most_rows_, pitch_), kWidest);
  double* place = room(surveys_, 6 * length);
  const auto next = [&] { return std::exchange(place, place + length); };
  const auto new_survey = [&] {
    const Survey found{
        next(), {reinterpret_cast<std::int64_t*>(next()), reinterpret_cast<std::int64_t*>(next())}};
    std::fill_n(found.quanta, length, kInfinity);
    return found;
  };
  const Survey rows = new_survey();
  const Survey columns = new_survey();
  const Packed overlaps{plane(overlaps_), tile_.rows.count, tile_.columns.count, pitch_};
  std::fill_n(overlaps.data, overlaps.rows * pitch_, 0.0);

  double* const to = room(panel_, smaller(kBlockDepth, product_->depth) * width);
  const auto look = [&](const Vectors& vectors, Interval which, Interval elements,
                        const Survey& found) {
    for (std::int64_t first = 0; first < which.count; first += width) {
      table_.survey(vectors.pack_as_columns(which.piece(first, width), elements, to, width), found,
                    first);
    }
  };
  for (const Factors& factors : product_->terms) {
    for (std::int64_t start = 0; start < product_->depth; start += kBlockDepth) {
      poll_interrupt();
      const Interval elements = Interval{0, product_->depth}.piece(start, kBlockDepth);
      look(factors.rows, tile_.rows, elements, rows);
      look(factors.columns, tile_.columns, elements, columns);
      table_.add_overlaps(rows, columns, overlaps);
    }
  }
  sums_.row_quanta = rows.quanta;
  sums_.column_quanta = columns.quanta;
  sums_.overlaps = reinterpret_cast<const std::int64_t*>(overlaps.data);
}

// With finite values reduced to their signs, nothing overflows, and IEEE 754 does the rest.
void TileSummer::find_specials() {
  const auto has_special = [](const double* scales, std::int64_t count) {
    return std::find(scales, scales + count, kInfinity) != scales + count;
  };
  if (sums_.words == 1 || sums_.specials != nullptr ||
      !(has_special(sums_.row_scales, tile_.rows.count) ||
        has_special(sums_.column_scales, tile_.columns.count))) {
    return;
  }
  sums_.specials = sum_aspect(Aspect::kSigns);
}

void TileSummer::find_magnitudes() { sums_.magnitudes = sum_aspect(Aspect::kMagnitudes); }

const double* TileSummer::sum_aspect(Aspect aspect) {
  target_.planes.words[0] = plane(aspect_);
  const Pass pass{1, Reading::kPanels, aspect};
  schedule_.depth_threads > 1 ? add_blocks_in_team(pass) : add_blocks(pass);
  return aspect_;
}

}  // namespace ndfold::cpu::matmul
