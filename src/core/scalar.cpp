#include "ndfold/scalar.h"

#include <array>
#include <bit>
#include <cmath>

#include "core/cast.h"
#include "core/float_environment.h"

namespace ndfold {
namespace {

static_assert(std::endian::native == std::endian::little,
              "a Scalar's first bytes are its low bits");

// The odd one of the two float64 around a number rounds to any narrower format as the number does.
ElementBits rounded_to_odd(ElementBits nearest, int side) {
  if (nearest % 2 == 1) return nearest;
  return reinterpret<ElementBits>(std::nextafter(reinterpret<double>(nearest), side * kInfinity));
}

// The real or the imaginary part of `value`, cast to a real dtype.
[[gnu::noinline]] ElementBits cast_part(const Scalar& value, int part, DType to) {
  const DType from = real_dtype(value.dtype());
  ElementBits bits = 0;
  std::memcpy(&bits, static_cast<const std::byte*>(value.data()) + part * itemsize(from),
              itemsize(from));
  if (value.side() != 0 && is_floating(to) && to != from) bits = rounded_to_odd(bits, value.side());
  return cast_bits(bits, from, to);
}

}  // namespace

Scalar::Scalar(const void* data, DType dtype) : dtype_(dtype) {
  std::memcpy(storage_, data, itemsize(dtype));
}

Scalar Scalar::beside(double nearest, int side) {
  Scalar number(nearest);
  number.storage_[1] = static_cast<std::uint64_t>(side > 0 ? 1 : side < 0 ? -1 : 0);
  return number;
}

int Scalar::side() const { return dtype_ == DType::kFloat64 ? static_cast<int>(storage_[1]) : 0; }

Scalar Scalar::cast(DType dtype) const {
  const DefaultFloatEnvironment environment;
  const DType part = real_dtype(dtype);
  const ElementBits real = cast_part(*this, 0, part);
  const ElementBits imag = is_complex(dtype_) ? cast_part(*this, 1, part) : 0;
  std::array words{real, imag};
  if (dtype == DType::kBool) words[0] |= imag;
  if (dtype == DType::kComplex64) words[0] |= imag << 32;
  return {words.data(), dtype};
}

}  // namespace ndfold
