#include "cpu/operand_reader.h"

#include <algorithm>
#include <cstring>
#include <span>

namespace ndfold::cpu {

Regions regions_of(const Reduction& reduction, const Piece& outputs, const Piece& elements) {
  const auto start = [&](int operand) {
    return outputs.start.bytes[operand] + elements.start.bytes[operand];
  };
  const auto& row_strides = reduction.plan.kept.main.stride.bytes;
  const auto& column_strides = reduction.plan.reduced.main.stride.bytes;
  Regions regions;
  const auto add = [&](const Tensor* tensor, std::int64_t offset, std::int64_t row_stride,
                       std::int64_t column_stride) {
    regions.append_result_of([&] {
      return Region{tensor != nullptr ? tensor->data() + offset : nullptr, outputs.length,
                    elements.length, row_stride, column_stride};
    });
  };
  const auto add_operand = [&](int operand, const Tensor* tensor) {
    add(tensor, start(operand), row_strides[operand], column_strides[operand]);
  };
  add_operand(kInput, &reduction.input);
  add_operand(kMask, reduction.mask);
  if (reduction.second != nullptr) add_operand(kSecond, reduction.second);
  if (const Numbering* numbering = reduction.numbering) {
    const Dims starts = numbering->offsets(start(kSecond));
    const Dims rows = numbering->offsets(row_strides[kSecond]);
    const Dims columns = numbering->offsets(column_strides[kSecond]);
    for (std::size_t i = 0; i < starts.size(); ++i)
      add(&reduction.fusion->inputs[i], starts[i], rows[i], columns[i]);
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
    fused_ = scratch.take(capacity * itemsize(fusion->dtype()));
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
  const std::span<const Region> sources = std::span(regions).subspan(kSecond);
  const auto is_packed = [&](const Region& source) {
    return source.is_packed(itemsize(reduction_.fusion->inputs[&source - sources.data()].dtype()));
  };
  const std::int64_t count = input.rows * input.columns;
  if (input.rows > 1 && !std::ranges::all_of(sources, is_packed)) {
    return {fusion_source_->read(sources, count, nullptr), input.rows, input.columns,
            input.columns * size, size};
  }
  // As one row, it goes in short stretches, whose prefetches overlap the steps of the last.
  Regions stretches(sources.begin(), sources.end());
  for (std::int64_t done = 0; done < count; done += tuning::kFusedStretch) {
    const std::int64_t length = std::min(tuning::kFusedStretch, count - done);
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const Region& source = sources[i];
      const std::int64_t stride = source.columns > 1 ? source.column_stride : source.row_stride;
      stretches[i] = {source.data + done * stride, 1, length, 0, stride, source.lookahead};
    }
    std::byte* const place = fused_ + done * size;
    const std::byte* values = fusion_source_->read(stretches, length, place);
    if (values != place) std::memcpy(place, values, length * size);
  }
  return {fused_, input.rows, input.columns, input.columns * size, size};
}

Rows OperandReader::mask(const Regions& regions) {
  return reduction_.mask != nullptr ? mask_source_.read(regions[kMask]) : Rows{};
}

Rows OperandReader::second(const Regions& regions) {
  return second_source_ ? second_source_->read(regions[kSecond]) : Rows{};
}

}  // namespace ndfold::cpu
