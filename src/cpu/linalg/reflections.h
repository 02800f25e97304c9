#pragma once

// Householder's reflections, on columns of real or complex numbers.

#include <cstdint>
#include <vector>

namespace ndfold::cpu::svd {

// Not std::complex, whose products call a library function.
struct Parts {
  double real;
  double imag = 0;

  Parts conjugate() const { return {real, -imag}; }
  Parts operator-() const { return {-real, -imag}; }
  Parts operator+(Parts b) const { return {real + b.real, imag + b.imag}; }
  // Out of line, since GCC 12's vectoriser would fuse the products on some processors.
  [[gnu::noinline]] Parts operator*(Parts b) const {
    return {real * b.real - imag * b.imag, real * b.imag + imag * b.real};
  }
};

// The parts lie apart, so that loops over a column vectorise.
struct Column {
  double* real;
  double* imag;  // Null for a real column.
  std::int64_t size;

  Parts operator[](std::int64_t i) const { return {real[i], imag != nullptr ? imag[i] : 0}; }
  Column from(std::int64_t i) const {
    return {real + i, imag != nullptr ? imag + i : nullptr, size - i};
  }

  void set(std::int64_t i, Parts value) const {
    real[i] = value.real;
    if (imag != nullptr) imag[i] = value.imag;
  }
};

// A matrix, which starts as zeros.
class Columns {
 public:
  Columns(std::int64_t height, std::int64_t width, bool is_complex)
      : height_(height), step_(is_complex ? 2 * height : height), parts_(step_ * width) {}

  Column operator[](std::int64_t j) {
    double* real = parts_.data() + j * step_;
    return {real, step_ > height_ ? real + height_ : nullptr, height_};
  }

 private:
  std::int64_t height_;
  std::int64_t step_;
  std::vector<double> parts_;
};

// Adds factor * x.
void add_multiple(Column to, Parts factor, Column x);

// Adds factor(k) * column(k) for each k below `count`, in that order. Four real columns share one
// load and one store of `to`.
template <class Factor, class Source>
void add_multiples(Column to, std::int64_t count, const Factor& factor, const Source& column) {
  std::int64_t k = 0;
  for (; to.imag == nullptr && k + 4 <= count; k += 4) {
    const double f[] = {factor(k).real, factor(k + 1).real, factor(k + 2).real, factor(k + 3).real};
    const double* x[] = {column(k).real, column(k + 1).real, column(k + 2).real,
                         column(k + 3).real};
    for (std::int64_t i = 0; i < to.size; ++i)
      to.real[i] = to.real[i] + f[0] * x[0][i] + f[1] * x[1][i] + f[2] * x[2][i] + f[3] * x[3][i];
  }
  for (; k < count; ++k) add_multiple(to, factor(k), column(k));
}

// A reflection is H = I - t v v^H, with v[0] = 1. A column holds v, with t in place of that 1.
//
// Replaces x with the reflection for which H^H x is real and has only its first element. Gives
// that.
double find_reflection(Column x);

// Multiplies x from the left by I - t v v^H.
void reflect(Column x, Parts t, Column v);

}  // namespace ndfold::cpu::svd
