#include "cpu/matmul/factors.h"

#include <cstring>

#include "cpu/kernels.h"
#include "cpu/map/visit_width.h"

namespace ndfold::cpu::matmul {
namespace {

constexpr std::int64_t kStagedElements = 1024;

// Packs a region in native byte order, at `to`.
void stage(const Vectors& vectors, const Region& region, std::byte* to) {
  kernels().gather(region, itemsize(vectors.dtype), to);
  if (vectors.byte_swapped) {
    kernels().swap_bytes(to, region.rows * region.columns, itemsize(vectors.dtype));
  }
}

// For any strides, dtype and byte order.
void pack_in_stages(const Vectors& vectors, const Region& region, const Packed& packed) {
  alignas(kVectorPadding) std::byte stored[kStagedElements * sizeof(double) + kVectorPadding];
  alignas(kVectorPadding) std::byte widened[kStagedElements * sizeof(double)];
  const std::int64_t width = smaller(region.columns, kStagedElements);
  const std::int64_t height = kStagedElements / width;
  for (std::int64_t row = 0; row < region.rows; row += height) {
    for (std::int64_t column = 0; column < region.columns; column += width) {
      const std::int64_t rows = smaller(height, region.rows - row);
      const std::int64_t columns = smaller(width, region.columns - column);
      stage(vectors,
            {region.data + row * region.row_stride + column * region.column_stride, rows, columns,
             region.row_stride, region.column_stride},
            stored);
      const bool is_cast = !is_floating(vectors.dtype);
      const DType dtype = is_cast ? DType::kFloat64 : vectors.dtype;
      if (is_cast) kernels().converter(vectors.dtype, dtype)(stored, widened, rows * columns);
      kernels().matmul->packer(dtype, true)(
          {is_cast ? widened : stored, rows, columns, columns * itemsize(dtype), itemsize(dtype)},
          packed.data + row * packed.pitch + column, packed.pitch);
    }
  }
}

Packed pack(const Vectors& vectors, Interval which, Interval elements, bool as_rows, double* to,
            std::int64_t pitch) {
  const KernelTable& table = *kernels().matmul;
  const Region by_rows = vectors.region(which, elements);
  const Region region = as_rows ? by_rows : by_rows.transposed();
  const Packed packed{to, region.rows, region.columns, pitch};
  const std::int64_t size = itemsize(vectors.dtype);
  const bool along_rows = region.column_stride == size || region.columns == 1;
  const bool along_columns = region.row_stride == size && region.rows > 1;
  if (is_floating(vectors.dtype) && !vectors.byte_swapped && (along_rows || along_columns)) {
    table.packer(vectors.dtype, along_rows)(region, to, pitch);
  } else {
    pack_in_stages(vectors, region, packed);
  }
  if (vectors.adjustment.changes_values()) {
    Adjustment adjustment = vectors.adjustment;
    if (adjustment.shifts != nullptr) adjustment.shifts += which.first;
    if (adjustment.weights != nullptr) adjustment.weights += elements.first;
    table.adjust(packed, adjustment, as_rows);
  }
  return packed;
}

}  // namespace

Vectors Vectors::rows_of(const Tensor& x, int part) {
  const DType dtype = real_dtype(x.dtype());
  return {x.data() + std::int64_t{part} * itemsize(dtype), x.strides()[x.ndim() - 2],
          x.strides().back(), dtype, x.byte_swapped()};
}

Packed Vectors::pack_as_rows(Interval vectors, Interval elements, double* to,
                             std::int64_t pitch) const {
  return pack(*this, vectors, elements, true, to, pitch);
}

Packed Vectors::pack_as_columns(Interval vectors, Interval elements, double* to,
                                std::int64_t pitch) const {
  return pack(*this, vectors, elements, false, to, pitch);
}

void read_exactly(const Vectors& vectors, std::int64_t vector, Interval elements,
                  ExactElement* to) {
  std::int64_t stored[kExactStretch + kWidest];
  double nearest[kExactStretch];
  auto* const bytes = reinterpret_cast<std::byte*>(stored);
  stage(vectors, vectors.region({vector, 1}, elements), bytes);
  kernels().converter(vectors.dtype, DType::kFloat64)(bytes, reinterpret_cast<std::byte*>(nearest),
                                                      elements.count);
  for (std::int64_t i = 0; i < elements.count; ++i) {
    if (vectors.dtype == DType::kInt64) {
      to[i] = {nearest[i], Term::of(stored[i])};
    } else if (vectors.dtype == DType::kUInt64) {
      to[i] = {nearest[i], Term::of(static_cast<std::uint64_t>(stored[i]))};
    } else {
      to[i] = {nearest[i], Term::of(__builtin_isfinite(nearest[i]) ? nearest[i] : 0.0)};
    }
  }
}

SmallVector<PartPair, 2> part_pairs(int part, bool first_is_complex, bool second_is_complex) {
  SmallVector<PartPair, 2> pairs;
  for (const int first : {0, 1}) {
    const int second = first ^ part;
    if ((first == 0 || first_is_complex) && (second == 0 || second_is_complex)) {
      pairs.push_back({first, second, first + second == 2});
    }
  }
  return pairs;
}

void store_results(const double* values, std::int64_t count, DType dtype, std::byte* to,
                   std::int64_t step) {
  const Convert convert = kernels().converter(DType::kFloat64, dtype);
  const auto* const from = reinterpret_cast<const std::byte*>(values);
  const std::int64_t size = itemsize(dtype);
  if (step == size) return convert(from, to, count);
  std::byte cast[kExactStretch * sizeof(double)];
  for (std::int64_t done = 0; done < count; done += kExactStretch) {
    const std::int64_t length = smaller(kExactStretch, count - done);
    convert(from + done * sizeof(double), cast, length);
    visit_width(size, [&](auto width) {
      for (std::int64_t i = 0; i < length; ++i) {
        std::memcpy(to + (done + i) * step, cast + i * width, width);
      }
    });
  }
}

}  // namespace ndfold::cpu::matmul
