#include "cpu/expression_source.h"

#include <array>

#include "cpu/tile_functions.h"
#include "cpu/tile_source.h"

namespace ndfold::cpu {
namespace {

using Value = Expression::Value;

bool is_same(const Region& a, const Region& b) {
  return a.data == b.data && a.rows == b.rows && a.columns == b.columns &&
         a.row_stride == b.row_stride && a.column_stride == b.column_stride;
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
  for (Value value = 0; value <= result; ++value) {
    const Expression::Step& step = expression.steps()[value];
    Stage& stage = stages_.append_result_of([] { return Stage{}; });
    if (step.function == Function::kConstant) {
      const auto* constant = static_cast<const std::byte*>(expression.constant_of(step).data());
      stage.values = room(value, nullptr);
      kernels().gather({constant, 1, capacity}, itemsize(step.dtype), stage.buffer);
    } else if (step.function == Function::kCast) {
      stage.convert = kernels().converter(expression.dtype(step.operands[0]), step.dtype);
    } else if (step.function != Function::kInput) {
      const Value typical = step.operands[step.function == Function::kWhere ? 1 : 0];
      stage.function = tile_function(step.function, expression.dtype(typical));
    }
  }
}

std::byte* ExpressionSource::room(Value value, std::byte* destination) {
  if (destination != nullptr) return destination;
  std::byte*& buffer = stages_[value].buffer;
  if (buffer == nullptr) buffer = scratch_.take(capacity_ * itemsize(expression_.dtype(value)));
  return buffer;
}

void ExpressionSource::load(Value value, const Region& region, std::byte* destination) {
  Stage& stage = stages_[value];
  stage.changed = value == result_ || !is_same(stage.region, region);
  if (!stage.changed) return;
  stage.region = region;
  const Tensor& input = inputs_[expression_.steps()[value].number];
  if (region.is_packed(itemsize(input.dtype())) && !input.byte_swapped()) {
    region.lookahead.prefetch(region.data, region.rows * region.columns * itemsize(input.dtype()));
    stage.values = region.data;
    return;
  }
  std::byte* packed = room(value, destination);
  kernels().gather(region, itemsize(input.dtype()), packed);
  if (input.byte_swapped()) swap_bytes(packed, region.rows * region.columns, input.dtype());
  stage.values = packed;
}

void ExpressionSource::compute(Value value, std::int64_t count, std::byte* destination) {
  Stage& stage = stages_[value];
  stage.changed = value == result_ || count > stage.count;
  std::array<const std::byte*, 3> operands{};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Value operand = expression_.steps()[value].operands[i];
    if (operand == Expression::kNone) break;
    operands[i] = stages_[operand].values;
    stage.changed = stage.changed || stages_[operand].changed;
  }
  if (!stage.changed) return;
  std::byte* results = room(value, destination);
  if (stage.convert != nullptr) {
    stage.convert(operands[0], results, count);
  } else {
    stage.function(operands[0], operands[1], operands[2], results, count);
  }
  stage.values = results;
  stage.count = count;
}

const std::byte* ExpressionSource::read(std::span<const Region> regions, std::int64_t count,
                                        std::byte* destination) {
  for (Value value = 0; value <= result_; ++value) {
    const Expression::Step& step = expression_.steps()[value];
    std::byte* target = value == result_ ? destination : nullptr;
    if (step.function == Function::kInput) {
      load(value, regions[step.number], target);
    } else if (step.function != Function::kConstant) {
      compute(value, count, target);
    }
  }
  return stages_[result_].values;
}

}  // namespace ndfold::cpu
