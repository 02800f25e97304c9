// Prints a digest of each family's results on seeded data. Builds for other processors, by other
// compilers or with other tuning numbers must all print the same.

#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <iostream>
#include <map>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "ndfold/ndfold.h"

namespace ndfold {
namespace {

enum class Data { kOrdinary, kWide, kCancelling, kGaps };

// Made from integers alone, so that no library's rounding has a part.
Tensor make(Data data, DType dtype, const Shape& shape) {
  const Tensor x = Tensor::empty(shape, DType::kFloat64);
  const std::span values(reinterpret_cast<double*>(x.mutable_data()), x.size());
  std::mt19937_64 random(values.size());
  const int binades = data == Data::kOrdinary || data == Data::kGaps ? 3 : 12 * itemsize(dtype);
  for (double& value : values) {
    const auto fraction = static_cast<double>(static_cast<std::int64_t>(random()) >> 11);
    value = std::ldexp(fraction, -49 - static_cast<int>(random() % binades));
    if (data == Data::kGaps && random() % 50 == 0) value = NAN;
  }
  const Tensor cast = astype(x, dtype);
  return data == Data::kCancelling ? cast - flip(cast) : cast;
}

Tensors all_of(const std::vector<std::pair<std::string, Tensor>>& named) {
  Tensors results;
  for (const auto& [name, result] : named) results.push_back(result);
  return results;
}

Tensors statistics(const Tensor& x, std::int64_t axis) {
  const ReduceOptions on{.axis = axis};
  return {sum(x, on),    nanmean(x, on), var(x, on),           nanstd(x, on),
          nanmax(x, on), argmin(x, on),  count_nonzero(x, on), linalg::vector_norm(x, 2, on)};
}

Tensors one_pass(const Tensor& x, std::int64_t axis) {
  return all_of(describe(x, {"mean", "std", "min"}, {.axis = axis, .where = x > -3}));
}

Tensors streams(const Tensor& x, std::int64_t axis) {
  return all_of(Accumulator({"nanmean", "var"}, {.axis = axis}).update(x).update(flip(x)).result());
}

Tensors pairs(const Tensor& x, std::int64_t axis) { return {vecdot(x, flip(x), axis)}; }

Tensors in_order(const Tensor& x, std::int64_t axis) {
  return {nanprod(x, {.axis = axis}), nancumsum(x, {.axis = axis}),
          nanquantile(x, 0.3, {.axis = axis})};
}

Tensors slices(const Tensor& x, std::int64_t axis) {
  return {logsumexp(x, {.axis = axis}), softmax(x, axis), layer_norm(x, axis)};
}

Tensors products(const Tensor& x, std::int64_t axis) {
  if (x.ndim() > 2) return {};
  const Tensor wide = x.shape()[0] < x.shape()[1] ? x : transpose(x);
  const Tensor rows = index(wide, {Slice{.stop = axis == 0 ? 2 : 40}, Slice{.stop = 5000}});
  const Tensor columns = index(wide, {Slice{.start = -40}, Slice{.stop = 5000}});
  return {linear(rows, columns), corrcoef(rows)};
}

Tensors fused(const Tensor& x, std::int64_t axis) {
  return compile([axis](const Tensors& in) -> Tensors {
    const Tensor error = in[0] - in[1];
    return {mean(error * error, {.axis = axis})};
  })({x, flip(x, 0)});
}

// No tuning number has a part in these, so one small shape will do.
Tensors bounded(const Tensor& x, std::int64_t axis) {
  if (x.size() > 2000) return {};
  if (axis == 0) {
    return {linalg::singular_values(x),
            linalg::singular_values(x + flip(x) * std::complex(0.0, 1.0))};
  }
  return {expm1(x),   log1p(x), tanh(x),     erf(x),  erfc(x),
          sigmoid(x), silu(x),  softplus(x), gelu(x), gelu(x, GeluApproximation::kTanh)};
}

// FNV-1a.
void absorb(std::uint64_t& digest, const Tensor& result) {
  const Tensor packed = ravel(result);
  for (const std::byte byte : std::span(packed.data(), packed.size() * itemsize(packed.dtype()))) {
    digest = (digest ^ static_cast<std::uint64_t>(byte)) * 0x100000001b3;
  }
}

using Digests = std::map<std::string, std::uint64_t>;

Digests find_digests() {
  const std::map<std::string, Tensors (*)(const Tensor&, std::int64_t)> families{
      {"statistics", statistics}, {"one pass", one_pass}, {"streams", streams},
      {"pairs", pairs},           {"in order", in_order}, {"slices", slices},
      {"fused", fused},           {"bounded", bounded},   {"products", products}};
  // Between them, these lie on both sides of the tuning numbers' thresholds.
  const std::array<Shape, 6> shapes{
      {{3, 20011}, {701, 7}, {67, 29}, {290, 301}, {11, 2503}, {23, 9, 61}}};
  const std::map<std::string, DType> dtypes{{"float16", DType::kFloat16},
                                            {"float32", DType::kFloat32},
                                            {"float64", DType::kFloat64},
                                            {"uint8", DType::kUInt8}};
  Digests digests;
  for (const auto& [dtype_name, dtype] : dtypes) {
    for (const Data data : {Data::kOrdinary, Data::kWide, Data::kCancelling, Data::kGaps}) {
      if (itemsize(dtype) < 4 && data != Data::kGaps) continue;
      for (const Shape& shape : shapes) {
        const Tensor x = make(data, dtype, shape);
        for (const auto& [name, family] : families) {
          std::uint64_t& digest = digests[(name + ", ").append(dtype_name)];
          for (const std::int64_t axis : {0, 1}) {
            for (const Tensor& result : family(x, axis)) absorb(digest, result);
          }
        }
      }
    }
  }
  return digests;
}

}  // namespace
}  // namespace ndfold

int main() try {
  ndfold::set_num_threads(3);
  ndfold::Digests first;
  for (const std::string_view set : ndfold::instruction_sets()) {
    ndfold::cap_instruction_set(set);
    for (const auto& [name, digest] : ndfold::find_digests()) {
      const auto [known, is_new] = first.emplace(name, digest);
      if (is_new) std::cout << name << ": " << std::hex << digest << '\n';
      if (known->second != digest) {
        std::cerr << name << " differs with " << set << '\n';
        return 1;
      }
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
