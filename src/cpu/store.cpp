#include "cpu/store.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "cpu/kernels.h"
#include "cpu/tile_source.h"
#include "plan/tiling.h"

namespace ndfold::cpu {
namespace {

constexpr std::int64_t kStretch = 256;

template <int kSize>
void scatter(const std::byte* values, std::int64_t count, std::byte* to, std::int64_t stride) {
  for (std::int64_t i = 0; i < count; ++i) std::memcpy(to + i * stride, values + i * kSize, kSize);
}

}  // namespace

void store_values(const std::byte* values, DType dtype, std::int64_t count, const Tensor& target,
                  std::int64_t offset, std::int64_t stride) {
  const Convert convert = kernels().converter(dtype, target.dtype());
  const int size = itemsize(target.dtype());
  std::byte* to = target.mutable_data() + offset;
  if ((stride == size || count == 1) && !target.byte_swapped()) return convert(values, to, count);

  const auto spread = size == 1   ? scatter<1>
                      : size == 2 ? scatter<2>
                      : size == 4 ? scatter<4>
                                  : scatter<8>;
  std::array<std::byte, kStretch * sizeof(double)> buffer;
  for (std::int64_t done = 0; done < count; done += kStretch) {
    const std::int64_t length = std::min(kStretch, count - done);
    convert(values + done * itemsize(dtype), buffer.data(), length);
    if (target.byte_swapped()) kernels().swap_bytes(buffer.data(), length, size);
    spread(buffer.data(), length, to + done * stride, stride);
  }
}

void copy(const Tensor& from, const Tensor& to) {
  const std::array operands{&from.strides(), &to.strides()};
  const Plan plan = make_plan(from.shape(), AxisSet{}, operands, false);
  const Tiling pieces(plan.kept, kStretch);
  const Offsets& stride = plan.kept.main.stride;
  Scratch scratch;
  TileSource source({from.dtype(), from.byte_swapped(), from.dtype(), from.dtype()}, kStretch,
                    scratch);
  for (std::int64_t number = 0; number < pieces.count(); ++number) {
    const Piece piece = pieces[number];
    const Rows row =
        source.read({from.data() + piece.start.bytes[0], 1, piece.length, 0, stride.bytes[0], {}});
    store_values(row.data, from.dtype(), piece.length, to, piece.start.bytes[1], stride.bytes[1]);
  }
}

}  // namespace ndfold::cpu
