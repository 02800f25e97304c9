#include "ndfold/scalar.h"

#include <array>
#include <bit>

#include "core/cast.h"
#include "core/float_environment.h"

namespace ndfold {
namespace {

static_assert(std::endian::native == std::endian::little,
              "a Scalar's first bytes are its low bits");

// The real or the imaginary part of `value`, cast to a real dtype.
[[gnu::noinline]] ElementBits cast_part(const Scalar& value, int part, DType to) {
  const DType from = real_dtype(value.dtype());
  ElementBits bits = 0;
  std::memcpy(&bits, static_cast<const std::byte*>(value.data()) + part * itemsize(from),
              itemsize(from));
  return cast_bits(bits, from, to);
}

}  // namespace

Scalar::Scalar(const void* data, DType dtype) : dtype_(dtype) {
  std::memcpy(storage_, data, itemsize(dtype));
}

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
