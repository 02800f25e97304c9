#include "ndfold/scalar.h"

#include <bit>

#include "core/cast.h"
#include "core/fail.h"
#include "core/float_environment.h"

namespace ndfold {
namespace {

void require_real(DType dtype) {
  if (kind(dtype) == DTypeKind::kComplex) fail(ErrorKind::kType, "a Scalar cannot hold ", dtype);
}

static_assert(std::endian::native == std::endian::little,
              "a Scalar's first bytes are its low bits");

[[gnu::noinline]] Scalar convert(ElementBits bits, DType from, DType to) {
  const ElementBits result = cast_bits(bits, from, to);
  return {&result, to};
}

}  // namespace

Scalar::Scalar(const void* data, DType dtype) : dtype_(dtype) {
  require_real(dtype);
  std::memcpy(&storage_, data, itemsize(dtype));
}

Scalar Scalar::cast(DType dtype) const {
  require_real(dtype);
  const DefaultFloatEnvironment environment;
  return convert(storage_, dtype_, dtype);
}

}  // namespace ndfold
