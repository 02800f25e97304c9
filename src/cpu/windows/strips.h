#pragma once

// How the series of a tensor are dealt to lanes and to tasks, and how tiles of them are read and
// written.

#include <cstdint>

#include "cpu/tiles/tile_source.h"
#include "cpu/tiles/writer.h"
#include "cpu/windows/extents.h"
#include "cpu/windows/window_kernels.h"

namespace ndfold::cpu {

// Places and steps count bytes of the input, and elements of a row-major result.
struct SeriesOffset {
  std::int64_t input = 0;
  std::int64_t output = 0;
};

// One task: the windows of positions [first, stop), in lanes that lie equally far apart.
struct LaneStrip {
  SeriesOffset origin;  // Of position 0 in the first lane.
  SeriesOffset lane_step;
  std::int64_t lanes = 0;
  std::int64_t first = 0;
  std::int64_t stop = 0;
  std::int64_t lane_shift = 0;  // The positions from one segment to the next.
};

// What lanes may hold. See LaneStrips.
enum class LaneUse : std::uint8_t { kOneLane, kSegments, kPaddedSegments };

// Lanes hold neighbouring series. If those are few and their windows go by count, lanes hold
// segments of one series instead, but for its ends, where windows are cut short. Long
// windows have long ends, so there the series may be padded with NaN until no window is cut short.
// Positions then count in the padded series, and tiles must be read as float64.
class LaneStrips {
 public:
  // `input` has elements.
  LaneStrips(const Tensor& input, int axis, const WindowExtents& extents, LaneUse use);
  LaneStrips(const LaneStrips&) = delete;
  LaneStrips& operator=(const LaneStrips&) = delete;

  const Tensor& input() const { return input_; }
  const WindowExtents& extents() const { return extents_; }
  const SeriesOffset& step() const { return step_; }  // From one position to the next.
  std::int64_t most_lanes() const { return lanes_; }
  // The outputs of a tile of short windows.
  std::int64_t tile_outputs() const { return tile_outputs_; }
  std::int64_t count() const { return batches_.count() * spans_; }

  LaneStrip operator[](std::int64_t number) const;

  // The elements that a lane has among positions [first, stop).
  struct Held {
    const std::byte* series;
    std::int64_t start;  // These two count from the first of the series, with no padding.
    std::int64_t stop;
    std::int64_t skipped;  // The positions of padding before them.
  };
  Held held(const LaneStrip& strip, std::int64_t lane, std::int64_t first, std::int64_t stop) const;

  // The memory of `count` positions of a strip, from `first` on.
  Upcoming input_at(const LaneStrip& strip, std::int64_t first, std::int64_t count) const;
  Upcoming output_at(const LaneStrip& strip, std::int64_t first, std::int64_t count,
                     const Tensor& output) const;

 private:
  const Tensor& input_;
  WindowExtents extents_;
  std::int64_t length_;       // Without padding.
  std::int64_t padding_ = 0;  // Before the series.
  Plan plan_;
  SeriesOffset origin_;
  SeriesOffset step_;
  Tiling batches_;
  bool in_segments_ = false;
  bool is_padded_ = false;
  std::int64_t lanes_ = 1;
  std::int64_t tile_outputs_;
  std::int64_t span_;   // The positions of a strip.
  std::int64_t spans_;  // The strips of a batch.
};

// One thread's way to a strip's elements, as packed rows in a padded buffer: one row for each
// position, and a column for each lane.
class StripTiles {
 public:
  // `reads` has 8 bytes. No tile will have more than `most_rows`.
  StripTiles(const LaneStrips& strips, DType reads, std::int64_t most_rows, Scratch& scratch);

  // The rows are valid until the next call.
  std::byte* read(const LaneStrip& strip, std::int64_t first, std::int64_t count);

  // The results go to the `plane`th array of the input's shape in `output`.
  void write(const LaneStrip& strip, std::int64_t first, std::int64_t count, const double* results,
             const Tensor& output, std::int64_t plane = 0);

 private:
  std::byte* own_buffer();
  std::byte* read_padded(const LaneStrip& strip, std::int64_t first, std::int64_t count);

  const LaneStrips& strips_;
  std::int64_t capacity_;
  Scratch& scratch_;
  TileSource source_;
  TileWriter writer_;
  std::byte* copy_ = nullptr;
};

}  // namespace ndfold::cpu
