#include "cpu/tiles/expression_source.h"

#include <algorithm>
#include <utility>

#include "cpu/tiles/tile_functions.h"
#include "cpu/tiles/tile_source.h"

namespace ndfold::cpu {
namespace {

using Value = Expression::Value;

// Rows of adjacent elements that are long enough to be computed one by one.
bool has_long_rows(const Region& region, int size) {
  return region.column_stride == size && region.columns >= tuning::kLeastStretch;
}

}  // namespace

ExpressionSource::ExpressionSource(const Expression& expression, Value result,
                                   std::span<const Tensor> inputs, std::int64_t capacity,
                                   Scratch& scratch)
    : expression_(expression),
      result_(result),
      inputs_(inputs),
      capacity_(capacity),
      scratch_(scratch) {
  while (std::cmp_less_equal(slots_.size(), result)) slots_.append_result_of([] { return Slot{}; });
  int widest = 1;
  for (Value value = 0; value <= result; ++value) {
    const Expression::Step& step = expression.steps()[value];
    Slot& slot = slots_[value];
    widest = std::max(widest, itemsize(step.dtype));
    for (std::size_t i = 0; i < slot.operands.size(); ++i) {
      // The first stands in for those that a function does not have.
      slot.operands[i] =
          step.operands[i] != Expression::kNone ? &slots_[step.operands[i]] : slot.operands[0];
    }
    if (step.function == Function::kConstant) {
      const auto* constant = static_cast<const std::byte*>(expression.constant_of(step).data());
      slot.values = room(value, nullptr);
      kernels().gather({constant, 1, capacity}, itemsize(step.dtype), slot.buffer);
    } else if (step.function == Function::kCast) {
      slot.convert = kernels().converter(expression.dtype(step.operands[0]), step.dtype);
    } else if (step.function != Function::kInput) {
      const Value typical = step.operands[step.function == Function::kWhere ? 1 : 0];
      slot.function = tile_function(step.function, expression.dtype(typical));
    }
  }
  stretch_ = std::max(tuning::kStretchBytes / widest, tuning::kLeastStretch);
}

std::byte* ExpressionSource::room(Value value, std::byte* destination) {
  if (destination != nullptr) return destination;
  std::byte*& buffer = slots_[value].buffer;
  if (buffer == nullptr) buffer = scratch_.take(capacity_ * itemsize(expression_.dtype(value)));
  return buffer;
}

void ExpressionSource::load(Value value, const Region& region, std::byte* destination) {
  Slot& slot = slots_[value];
  slot.is_new = value == result_ || !slot.region.has_elements_of(region);
  if (!slot.is_new) return;
  slot.region = region;
  const Tensor& input = inputs_[expression_.steps()[value].number];
  const int size = itemsize(input.dtype());
  slot.advance = size;
  slot.gap = 0;
  const bool by_rows = value != result_ && !region.is_packed(size) && has_long_rows(region, size);
  if ((region.is_packed(size) || by_rows) && !input.byte_swapped()) {
    slot.values = region.data;
    if (by_rows) slot.gap = region.row_stride - region.columns * size;
    if (region.lookahead.is_wanted()) streams_.push_back(&slot);
    return;
  }
  std::byte* packed = room(value, destination);
  kernels().gather(region, size, packed);
  if (input.byte_swapped()) swap_bytes(packed, region.rows * region.columns, input.dtype());
  slot.values = packed;
}

// A step keeps a whole tile only if that is the result, or could serve the next tile too.
void ExpressionSource::prepare(Value value, std::int64_t count, std::byte* destination) {
  Slot& slot = slots_[value];
  slot.is_new = std::ranges::any_of(slot.operands, &Slot::is_new);
  if (!slot.is_new && value != result_ && count <= slot.kept) return;
  const bool is_whole = value == result_ || !slot.is_new;
  slot.values = slot.results = room(value, destination);
  slot.advance = is_whole ? itemsize(expression_.dtype(value)) : 0;
  slot.kept = is_whole ? count : 0;
  due_.push_back(&slot);
}

void ExpressionSource::run(std::int64_t count) const {
  const auto* const spaced = std::ranges::find_if(slots_, [](const Slot& s) { return s.gap != 0; });
  const std::int64_t columns = spaced != slots_.end() ? spaced->region.columns : count;
  const std::int64_t stretch = streams_.empty() && due_.size() == 1 ? columns : stretch_;
  for (std::int64_t row = 0, done = 0; done < count; ++row) {
    for (const std::int64_t end = done + columns; done < end;) {
      const std::int64_t length = std::min(stretch, end - done);
      run_stretch(row, done, length);
      done += length;
    }
  }
}

void ExpressionSource::run_stretch(std::int64_t row, std::int64_t first,
                                   std::int64_t length) const {
  for (const Slot* input : streams_) {
    input->region.lookahead.prefetch(input->at(row, first), length * input->advance);
  }
  for (const Slot* step : due_) {
    const auto [a, b, c] = step->operands;
    std::byte* const results = step->results + first * step->advance;
    if (step->convert != nullptr) {
      step->convert(a->at(row, first), results, length);
    } else {
      step->function(a->at(row, first), b->at(row, first), c->at(row, first), results, length);
    }
  }
}

const std::byte* ExpressionSource::read(std::span<const Region> regions, std::int64_t count,
                                        std::byte* destination) {
  streams_.clear();
  due_.clear();
  for (Value value = 0; value <= result_; ++value) {
    const Expression::Step& step = expression_.steps()[value];
    std::byte* target = value == result_ ? destination : nullptr;
    if (step.function == Function::kInput) {
      load(value, regions[step.number], target);
    } else if (step.function != Function::kConstant) {
      prepare(value, count, target);
    }
  }
  run(count);
  return slots_[result_].values;
}

}  // namespace ndfold::cpu
