#include "cpu/windows/strips.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "cpu/runtime/interrupt.h"
#include "cpu/tiles/loops.h"

namespace ndfold::cpu {
namespace {

constexpr std::int64_t kFloat64Lanes = kVectorPadding / sizeof(double);

SeriesOffset series_offset(const Offsets& offsets) {
  return {offsets.bytes[kInput], offsets.bytes[kWritten]};
}

Plan plan_series(const Tensor& input, int axis) {
  const Strides elements = Tensor::row_major_strides(input.shape(), DType::kUInt8);
  const std::array strides{&input.strides(), &elements};
  return make_ordered_plan(input.shape(), AxisSet{1} << axis, strides, /*in_order=*/true);
}

// A single lane is packed alike as a row, which is quicker to copy than a column.
Region region_of_lanes(const std::byte* first, std::int64_t count, std::int64_t step,
                       std::int64_t lanes, std::int64_t lane_step) {
  return lanes == 1 ? Region{first, 1, count, 0, step}
                    : Region{first, count, lanes, step, lane_step};
}

Upcoming lines_of(Region region, std::int64_t size) {
  if (region.column_stride != size) region = region.transposed();
  if (region.column_stride != size) return {};
  const auto address = reinterpret_cast<std::uintptr_t>(region.data);
  const std::int64_t bytes = region.columns * size;
  if (region.row_stride > 0 && region.row_stride <= bytes) {
    return {address, (region.rows - 1) * region.row_stride + bytes, 0, 1};
  }
  return {address, bytes, region.row_stride, region.rows};
}

}  // namespace

LaneStrips::LaneStrips(const Tensor& input, int axis, const WindowExtents& extents, LaneUse use)
    : input_(input),
      extents_(extents),
      length_(extents.length()),
      plan_(plan_series(input, axis)),
      step_(series_offset(plan_.reduced.main.stride)) {
  const std::int64_t length = extents.length();
  if (extents.runs_backwards()) {
    origin_ = {(length - 1) * step_.input, (length - 1) * step_.output};
    step_ = {-step_.input, -step_.output};
  }

  // Whole windows waste no flip.
  const std::int64_t window = extents.longest();
  const std::int64_t reach = std::min(window, tuning::kShortWindow);
  tile_outputs_ = std::min(
      length, reach * std::max(tuning::kWindowsPerTile, divide_up(tuning::kWindowRows, reach)));
  const std::int64_t least_span = std::max(tile_outputs_, tuning::kWindowsPerTile * window);
  span_ = round_up(tuning::kWindowSpan, least_span);

  const std::int64_t series = plan_.kept.main.extent;
  if (use != LaneUse::kOneLane) {
    // Transposing takes a whole vector of the input's elements.
    lanes_ = std::min(kVectorPadding / itemsize(input.dtype()), 4 * kFloat64Lanes);
    // Segments save about 7/8 of the steps, but each series folds one more window in its lanes, at
    // about 3/8 of a step's cost for each position.
    const std::int64_t padding = extents.before() + extents.after();
    is_padded_ = use == LaneUse::kPaddedSegments && !extents.is_timed() &&
                 window > tuning::kShortWindow && series < kFloat64Lanes &&
                 3 * padding + length <= 7 * length / series;
    if (is_padded_) {
      extents_ = {length + padding, extents.before(), extents.after()};
      padding_ = extents.before();
      origin_ = {-padding_ * step_.input, -padding_ * step_.output};
      if (length < lanes_ * least_span) lanes_ = kFloat64Lanes;
      spans_ = divide_up(length, lanes_ * least_span);
      span_ = length / spans_;
      batches_ = Tiling(plan_.kept, 1);
      return;
    }
    const std::int64_t inner = length - extents.before() - extents.after();
    in_segments_ = !extents.is_timed() && series < kFloat64Lanes &&
                   inner >= std::max(2 * series * window, lanes_ * kFloat64Lanes);
    if (in_segments_) {
      if (inner < lanes_ * least_span) lanes_ = kFloat64Lanes;
      span_ = least_span;
      spans_ = divide_up(inner, lanes_ * span_) + 2;
      batches_ = Tiling(plan_.kept, 1);
      return;
    }
    if (plan_.pattern == Pattern::kAcross && window <= tuning::kShortWindow) {
      // An odd number of cache lines spreads the rows of a tile over the sets of L1.
      const std::int64_t columns =
          std::min(tuning::kWindowTile / (tile_outputs_ + window), tuning::kWindowColumns);
      lanes_ = (columns / kFloat64Lanes | 1) * kFloat64Lanes;
    }
    lanes_ = std::min(lanes_, series);
  }
  spans_ = divide_up(length, span_);
  batches_ = Tiling(plan_.kept, lanes_);
}

LaneStrip LaneStrips::operator[](std::int64_t number) const {
  const Piece batch = batches_[number / spans_];
  const std::int64_t span = number % spans_;
  const std::int64_t length = extents_.length();
  const SeriesOffset start = series_offset(batch.start);
  const SeriesOffset origin{origin_.input + start.input, origin_.output + start.output};
  if (is_padded_) {
    // Segments overlap by what the lanes do not divide, and give those results twice.
    const std::int64_t first = padding_ + span * span_;
    const std::int64_t count = span == spans_ - 1 ? length_ - span * span_ : span_;
    const std::int64_t each = count / lanes_;
    return {origin,
            {each * step_.input, each * step_.output},
            lanes_,
            first,
            first + each + count % lanes_,
            each};
  }
  if (!in_segments_) {
    return {origin, series_offset(plan_.kept.main.stride), batch.length, span * span_,
            std::min((span + 1) * span_, length)};
  }
  const std::int64_t head = extents_.before();
  const std::int64_t tail = head + (length - head - extents_.after()) / lanes_ * lanes_;
  if (span == 0) return {origin, {}, 1, 0, head};
  if (span == spans_ - 1) return {origin, {}, 1, tail, length};
  const std::int64_t first = head + (span - 1) * lanes_ * span_;
  const std::int64_t each = std::min(span_, (tail - first) / lanes_);
  return {origin, {each * step_.input, each * step_.output}, lanes_, first, first + each, each};
}

LaneStrips::Held LaneStrips::held(const LaneStrip& strip, std::int64_t lane, std::int64_t first,
                                  std::int64_t stop) const {
  const std::int64_t shift = lane * strip.lane_shift - padding_;
  const std::int64_t start = std::clamp<std::int64_t>(first + shift, 0, length_);
  return {input_.data() + (strip.origin.input + lane * strip.lane_step.input - shift * step_.input),
          start, std::clamp<std::int64_t>(stop + shift, 0, length_), start - (first + shift)};
}

Upcoming LaneStrips::input_at(const LaneStrip& strip, std::int64_t first,
                              std::int64_t count) const {
  return lines_of({input_.data() + (strip.origin.input + first * step_.input), count, strip.lanes,
                   step_.input, strip.lane_step.input},
                  itemsize(input_.dtype()));
}

Upcoming LaneStrips::output_at(const LaneStrip& strip, std::int64_t first, std::int64_t count,
                               const Tensor& output) const {
  const std::int64_t size = itemsize(output.dtype());
  return lines_of({output.data() + (strip.origin.output + first * step_.output) * size, count,
                   strip.lanes, step_.output * size, strip.lane_step.output * size},
                  size);
}

StripTiles::StripTiles(const LaneStrips& strips, DType reads, std::int64_t most_rows,
                       Scratch& scratch)
    : strips_(strips),
      capacity_(most_rows * strips.most_lanes()),
      scratch_(scratch),
      source_(
          {strips.input().dtype(), strips.input().byte_swapped(), strips.input().dtype(), reads},
          capacity_, scratch),
      writer_(scratch) {}

std::byte* StripTiles::own_buffer() {
  if (copy_ == nullptr) copy_ = scratch_.take(capacity_ * std::int64_t{sizeof(double)});
  return copy_;
}

std::byte* StripTiles::read_padded(const LaneStrip& strip, std::int64_t first, std::int64_t count) {
  auto* const rows = reinterpret_cast<double*>(own_buffer());
  const std::int64_t step = strips_.step().input;
  const std::int64_t lanes = strip.lanes;
  std::fill_n(rows, count * lanes, kNan);
  for (std::int64_t lane = 0; lane < lanes; ++lane) {
    const auto [series, start, stop, skipped] = strips_.held(strip, lane, first, first + count);
    if (start == stop) continue;
    const std::byte* values = source_.read({series + start * step, 1, stop - start, 0, step}).data;
    for (std::int64_t i = 0; i < stop - start; ++i) {
      rows[(skipped + i) * lanes + lane] = element_at<double>(values, i);
    }
  }
  return copy_;
}

std::byte* StripTiles::read(const LaneStrip& strip, std::int64_t first, std::int64_t count) {
  poll_interrupt();
  for (const std::int64_t lane : {std::int64_t{0}, strip.lanes - 1}) {
    const LaneStrips::Held held = strips_.held(strip, lane, first, first + count);
    if (held.stop - held.start < count) return read_padded(strip, first, count);
  }
  const std::int64_t step = strips_.step().input;
  const Region region =
      region_of_lanes(strips_.input().data() + (strip.origin.input + first * step), count, step,
                      strip.lanes, strip.lane_step.input);
  // These rows lie in a buffer of the source's.
  if (!source_.reads_in_place(region)) return const_cast<std::byte*>(source_.read(region).data);
  kernels().gather(region, sizeof(double), own_buffer());
  return copy_;
}

void StripTiles::write(const LaneStrip& strip, std::int64_t first, std::int64_t count,
                       const double* results, const Tensor& output, std::int64_t plane) {
  const std::int64_t size = itemsize(output.dtype());
  const std::int64_t step = strips_.step().output;
  const std::int64_t element = plane * strips_.input().size() + strip.origin.output + first * step;
  writer_.write(
      results, DType::kFloat64, output.dtype(),
      region_of_lanes(nullptr, count, step * size, strip.lanes, strip.lane_step.output * size),
      output.mutable_data() + element * size);
}

}  // namespace ndfold::cpu
