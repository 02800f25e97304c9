#include "cpu/operand_reader.h"

namespace ndfold::cpu {

Regions regions_of(const Reduction& reduction, const Piece& outputs, const Piece& elements) {
  const std::array tensors{&reduction.input, reduction.mask, reduction.second};
  Regions regions;
  for (int operand = 0; operand < kMaxOperands; ++operand) {
    if (tensors[operand] == nullptr) continue;
    regions[operand] = {
        tensors[operand]->data() + outputs.start.bytes[operand] + elements.start.bytes[operand],
        outputs.length, elements.length, reduction.plan.kept.main.stride.bytes[operand],
        reduction.plan.reduced.main.stride.bytes[operand]};
  }
  return regions;
}

Conversion conversion_of(const Reduction& reduction, const Recipe& recipe, DType reads) {
  if (reduction.fusion != nullptr) return {reduction.fusion->dtype(), false, recipe.input, reads};
  return {reduction.input.dtype(), reduction.input.byte_swapped(), recipe.input, reads};
}

OperandReader::OperandReader(const Reduction& reduction, DType second_reads, std::int64_t capacity,
                             Scratch& scratch)
    : reduction_(reduction), mask_source_(reduction.mask_inverted, capacity, scratch) {
  if (const Fusion* fusion = reduction.fusion) {
    fusion_source_.emplace(fusion->expression, fusion->result, fusion->inputs, capacity, scratch);
  } else if (const Tensor* second = reduction.second) {
    const Conversion conversion{second->dtype(), second->byte_swapped(),
                                reduction.recipes[0].second, second_reads};
    second_source_.emplace(conversion, capacity, scratch);
  }
}

Region OperandReader::elements(const Regions& regions) {
  const Region& input = regions[kInput];
  if (!fusion_source_) return input;
  const std::int64_t size = itemsize(reduction_.fusion->dtype());
  const std::byte* values = fusion_source_->read(std::array{input, regions[kSecond]},
                                                 input.rows * input.columns, nullptr);
  return {values, input.rows, input.columns, input.columns * size, size};
}

Rows OperandReader::mask(const Regions& regions) {
  return reduction_.mask != nullptr ? mask_source_.read(regions[kMask]) : Rows{};
}

Rows OperandReader::second(const Regions& regions) {
  return second_source_ ? second_source_->read(regions[kSecond]) : Rows{};
}

}  // namespace ndfold::cpu
