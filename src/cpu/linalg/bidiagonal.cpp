#include "cpu/linalg/bidiagonal.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/float_format.h"

namespace ndfold::cpu {
namespace {

// Not std::complex, whose products call a library function.
struct Parts {
  double real;
  double imag;

  Parts conjugate() const { return {real, -imag}; }
  Parts operator-() const { return {-real, -imag}; }
  Parts operator+(Parts b) const { return {real + b.real, imag + b.imag}; }
  // Out of line, since GCC 12's vectoriser would fuse the products on some processors.
  [[gnu::noinline]] Parts operator*(Parts b) const {
    return {real * b.real - imag * b.imag, real * b.imag + imag * b.real};
  }
};

// A column has its real parts and then its imaginary parts, so that loops over it vectorise.
template <class T>
struct SplitColumn {
  T* real;
  T* imag;
  std::int64_t size;

  Parts operator[](std::int64_t i) const { return {real[i], imag[i]}; }
  SplitColumn from(std::int64_t i) const { return {real + i, imag + i, size - i}; }
  SplitColumn before(std::int64_t i) const { return {real, imag, i}; }
  operator SplitColumn<const T>() const { return {real, imag, size}; }

  void set(std::int64_t i, Parts value) const {
    real[i] = value.real;
    imag[i] = value.imag;
  }
};

using ReadColumn = SplitColumn<const double>;
using WrittenColumn = SplitColumn<double>;

template <class T>
SplitColumn<T> split_column(T* matrix, std::int64_t height, std::int64_t j) {
  return {matrix + 2 * j * height, matrix + (2 * j + 1) * height, height};
}

// a^H b. Halving keeps the error of a tall matrix as small as that of a square one.
Parts inner_product(ReadColumn a, ReadColumn b) {
  if (a.size > 128) {
    const std::int64_t half = a.size / 2;
    return inner_product(a.before(half), b) + inner_product(a.from(half), b.from(half));
  }
  using Two [[gnu::vector_size(16)]] = double;
  const auto two_at = [](const double* at) { return Two{at[0], at[1]}; };
  Two real{};
  Two imag{};
  std::int64_t i = 0;
  for (; i + 2 <= a.size; i += 2) {
    real += two_at(a.real + i) * two_at(b.real + i) + two_at(a.imag + i) * two_at(b.imag + i);
    imag += two_at(a.real + i) * two_at(b.imag + i) - two_at(a.imag + i) * two_at(b.real + i);
  }
  const Parts sum{real[0] + real[1], imag[0] + imag[1]};
  return i < a.size ? sum + a[i].conjugate() * b[i] : sum;
}

void add_multiple(WrittenColumn to, Parts factor, ReadColumn x) {
  for (std::int64_t i = 0; i < to.size; ++i) {
    const Parts term = x[i];
    to.real[i] += factor.real * term.real - factor.imag * term.imag;
    to.imag[i] += factor.real * term.imag + factor.imag * term.real;
  }
}

// Finds H = I - t v v^H, with v[0] = 1, for which H^H x is real and has only its first element.
// Gives that element, and leaves t and the rest of v in x.
double find_reflection(WrittenColumn x) {
  double peak = std::abs(x.imag[0]);
  for (std::int64_t i = 1; i < x.size; ++i)
    peak = std::max({peak, std::abs(x.real[i]), std::abs(x.imag[i])});
  if (peak == 0) return std::exchange(x.real[0], 0);

  // The squares of a small column would underflow.
  const int exponent = std::max(exponent_of(std::max(peak, std::abs(x.real[0]))), -1022);
  const double lift = std::ldexp(1.0, -exponent);
  for (std::int64_t i = 0; i < x.size; ++i) x.set(i, {x.real[i] * lift, x.imag[i] * lift});

  // With this sign nothing cancels in the pivot.
  const double image = -std::copysign(std::sqrt(inner_product(x, x).real), x.real[0]);
  const Parts pivot{x.real[0] - image, x.imag[0]};
  const double squared = pivot.real * pivot.real + pivot.imag * pivot.imag;
  const Parts inverse{pivot.real / squared, -pivot.imag / squared};
  for (std::int64_t i = 1; i < x.size; ++i) x.set(i, x[i] * inverse);
  x.set(0, {-pivot.real / image, -pivot.imag / image});
  return image * power_of_two(exponent);
}

// Multiplies x by I - t v v^H from the left.
void reflect_column(WrittenColumn x, Parts t, ReadColumn v) {
  const Parts factor = -t * (x[0] + inner_product(v.from(1), x.from(1)));
  x.set(0, x[0] + factor);
  add_multiple(x.from(1), factor, v.from(1));
}

// The same from the right, for the last columns of a matrix, from row `top` down.
void reflect_rows(double* columns, std::int64_t height, std::int64_t top, Parts t, ReadColumn v,
                  WrittenColumn scratch) {
  const auto column = [&](std::int64_t j) { return split_column(columns, height, j).from(top); };
  const WrittenColumn image = scratch.from(top);
  std::copy_n(column(0).real, image.size, image.real);
  std::copy_n(column(0).imag, image.size, image.imag);
  for (std::int64_t j = 1; j < v.size; ++j) add_multiple(image, v[j], column(j));
  // Backwards, to start with what is still in cache.
  for (std::int64_t j = v.size - 1; j > 0; --j)
    add_multiple(column(j), -t * v[j].conjugate(), image);
  add_multiple(column(0), -t, image);
}

}  // namespace

Bidiagonal::Bidiagonal(const double* matrix, std::int64_t rows, std::int64_t columns)
    : is_transposed_(rows < columns),
      height_(std::max(rows, columns)),
      width_(std::min(rows, columns)),
      core_(width_ * width_),
      left_(2 * height_ * width_),
      right_(2 * width_ * width_) {
  const auto column = [&](std::int64_t j) { return split_column(left_.data(), height_, j); };
  for (std::int64_t j = 0; j < width_; ++j) {
    for (std::int64_t i = 0; i < height_; ++i)
      column(j).set(i, {matrix[place_of(i, j)], matrix[place_of(i, j) + 1]});
  }
  std::vector<double> scratch(2 * height_);
  for (std::int64_t step = 0; step < width_; ++step) {
    const WrittenColumn v = column(step).from(step);
    core_[step * width_ + step] = find_reflection(v);
    const std::int64_t next = step + 1;
    if (next == width_) break;
    const WrittenColumn u = split_column(right_.data(), width_, step).from(next);
    for (std::int64_t j = next; j < width_; ++j) {
      reflect_column(column(j).from(step), v[0].conjugate(), v);
      u.set(j - next, column(j)[step].conjugate());
    }
    core_[step * width_ + next] = find_reflection(u);
    reflect_rows(column(next).real, height_, next, u[0], u,
                 split_column(scratch.data(), height_, 0));
  }
}

// P and Q are each applied to one column at a time, which stays in cache: first P B^T, then Q times
// its adjoint.
void Bidiagonal::expand_into(double* matrix) const {
  std::vector<double> turned(right_.size());
  for (std::int64_t j = 0; j < width_; ++j) {
    const WrittenColumn x = split_column(turned.data(), width_, j);
    std::copy_n(core_.data() + j * width_, width_, x.real);
    for (std::int64_t step = width_ - 2; step >= 0; --step) {
      const ReadColumn u = split_column(right_.data(), width_, step).from(step + 1);
      reflect_column(x.from(step + 1), u[0], u);
    }
  }
  std::vector<double> scratch(2 * height_);
  const WrittenColumn x = split_column(scratch.data(), height_, 0);
  for (std::int64_t j = 0; j < width_; ++j) {
    std::ranges::fill(scratch, 0);
    for (std::int64_t i = 0; i < width_; ++i)
      x.set(i, split_column(turned.data(), width_, i)[j].conjugate());
    for (std::int64_t step = width_ - 1; step >= 0; --step) {
      const ReadColumn v = split_column(left_.data(), height_, step).from(step);
      reflect_column(x.from(step), v[0], v);
    }
    for (std::int64_t i = 0; i < height_; ++i) {
      matrix[place_of(i, j)] = x.real[i];
      matrix[place_of(i, j) + 1] = x.imag[i];
    }
  }
}

std::int64_t Bidiagonal::place_of(std::int64_t i, std::int64_t j) const {
  return 2 * (is_transposed_ ? j * height_ + i : i * width_ + j);
}

}  // namespace ndfold::cpu
