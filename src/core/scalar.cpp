#include "ndfold/scalar.h"

#include "core/cast.h"
#include "core/fail.h"
#include "core/float_environment.h"

namespace ndfold {
namespace {

void require_real(DType dtype) {
  if (kind(dtype) == DTypeKind::kComplex) fail(ErrorKind::kType, "a Scalar cannot hold ", dtype);
}

template <class Widest>
[[gnu::noinline]] Scalar narrow(Widest value, DType dtype) {
  return visit_dtype(dtype, [&]<class To>(To) {
    const To result = cast<To>(value);
    return Scalar(&result, dtype);
  });
}

// Widening first changes no value, and needs 3 + 13 casts in place of 13 * 13.
[[gnu::noinline]] Scalar convert(const Scalar& scalar, DType dtype) {
  return visit_dtype(scalar.dtype(), [&]<class From>(From stored) {
    std::memcpy(&stored, scalar.data(), sizeof stored);
    using Value = decltype(decode(stored));
    using Integer = std::conditional_t<std::is_signed_v<Value>, std::int64_t, std::uint64_t>;
    using Widest = std::conditional_t<std::is_integral_v<Value>, Integer, double>;
    return narrow(cast<Widest>(stored), dtype);
  });
}

}  // namespace

Scalar::Scalar(const void* data, DType dtype) : dtype_(dtype) {
  require_real(dtype);
  std::memcpy(&storage_, data, itemsize(dtype));
}

Scalar Scalar::cast(DType dtype) const {
  require_real(dtype);
  const DefaultFloatEnvironment environment;
  return convert(*this, dtype);
}

}  // namespace ndfold
