#include "cpu/linalg/singular_values.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "core/float_format.h"
#include "cpu/linalg/bidiagonal.h"
#include "cpu/linalg/reflections.h"
#include "cpu/linalg/shared_lines.h"

namespace ndfold::cpu {
namespace svd {
namespace {

// Scales the parts so that no square overflows. Gives the power of two that it divided by: 0 for a
// zero matrix, and NaN for one that is not finite.
double normalize(std::span<double> parts) {
  double peak = 0;
  for (const double part : parts)
    peak = std::isnan(part) ? kInfinity : std::max(peak, std::abs(part));
  if (peak == 0 || peak == kInfinity) return peak == 0 ? 0 : kNan;
  const int exponent = std::max(exponent_of(peak), -1022);
  const double shrink = std::ldexp(1.0, -exponent);
  for (double& part : parts) part *= shrink;
  return power_of_two(exponent);
}

// The rows and columns of the caller's matrix that are not all zero, transposed if that makes them
// tall. So the singular values that the others add are exactly zero.
class TallView {
 public:
  TallView(double* matrix, std::int64_t rows, std::int64_t columns, bool is_complex)
      : matrix_(matrix), is_complex_(is_complex), rows_(rows, -1), columns_(columns, -1) {
    const std::int64_t parts = is_complex ? 2 : 1;
    for (std::int64_t i = 0; i < rows; ++i) {
      for (std::int64_t j = 0; j < columns; ++j) {
        const double* element = matrix + (i * columns + j) * parts;
        if (element[0] == 0 && element[parts - 1] == 0) continue;
        rows_[i] = i * columns * parts;
        columns_[j] = j * parts;
      }
    }
    std::erase(rows_, -1);
    std::erase(columns_, -1);
    if (rows_.size() < columns_.size()) rows_.swap(columns_);
  }

  std::int64_t height() const { return std::ssize(rows_); }
  std::int64_t width() const { return std::ssize(columns_); }
  bool is_complex() const { return is_complex_; }

  Parts at(std::int64_t i, std::int64_t j) const { return element(i, j)[0]; }
  void set(std::int64_t i, std::int64_t j, Parts value) const { element(i, j).set(0, value); }

 private:
  Column element(std::int64_t i, std::int64_t j) const {
    double* real = matrix_ + rows_[i] + columns_[j];
    return {real, is_complex_ ? real + 1 : nullptr, 1};
  }

  double* matrix_;
  bool is_complex_;
  std::vector<std::int64_t> rows_;  // Offsets, which add up to an element's.
  std::vector<std::int64_t> columns_;
};

// A tall matrix as Q B P^H, where B is real and bidiagonal, and Q and P are products of
// reflections.
class Factors {
 public:
  explicit Factors(const TallView& a)
      : a_(a),
        left_(a.height(), a.width(), a.is_complex()),
        right_(a.width(), a.width(), a.is_complex()),
        scratch_(a.height(), 1, a.is_complex()) {
    const std::int64_t width = a.width();
    for (std::int64_t j = 0; j < width; ++j) {
      for (std::int64_t i = 0; i < a.height(); ++i) left_[j].set(i, a.at(i, j));
    }
    b = {std::vector<double>(width), std::vector<double>(width)};
    for (std::int64_t step = 0; step < width; ++step) {
      catch_up(step, step);
      const Column v = left_[step].from(step);
      b.diagonal[step] = find_reflection(v);
      const std::int64_t next = step + 1;
      if (next == width) break;
      const Column u = right_[step].from(next);
      share_lines(u.size, v.size, [&](std::int64_t first, std::int64_t end) {
        for (std::int64_t j = next + first; j < next + end; ++j) {
          catch_up(step, j);
          reflect(left_[j].from(step), v[0].conjugate(), v);
          u.set(j - next, left_[j][step].conjugate());
        }
      });
      b.above[step] = find_reflection(u);
      find_image(next, u);
    }
  }

  // Writes Q M P^H over the matrix, given M^T. The columns of a range meet each reflection in turn,
  // while it is in cache.
  void expand(Columns& turned) {
    const std::int64_t width = a_.width();
    const std::int64_t height = a_.height();
    const std::int64_t groups = divide_up(width, kGroup);
    share_lines(groups, kGroup * width * width, [&](std::int64_t first, std::int64_t end) {
      for (std::int64_t step = width - 2; step >= 0; --step) {
        const Column u = right_[step].from(step + 1);
        for (std::int64_t j = first * kGroup; j < std::min(width, end * kGroup); ++j)
          reflect(turned[j].from(step + 1), u[0], u);
      }
    });
    share_lines(groups, kGroup * width * height, [&](std::int64_t first, std::int64_t end) {
      const std::int64_t start = first * kGroup;
      const std::int64_t count = std::min(width, end * kGroup) - start;
      Columns some(height, count, a_.is_complex());
      for (std::int64_t i = 0; i < width; ++i) {
        for (std::int64_t j = 0; j < count; ++j) some[j].set(i, turned[i][start + j].conjugate());
      }
      for (std::int64_t step = width - 1; step >= 0; --step) {
        const Column v = left_[step].from(step);
        for (std::int64_t j = 0; j < count; ++j) reflect(some[j].from(step), v[0], v);
      }
      for (std::int64_t i = 0; i < height; ++i) {
        for (std::int64_t j = 0; j < count; ++j) a_.set(i, start + j, some[j][i]);
      }
    });
  }

  Bidiagonal b;

 private:
  static constexpr std::int64_t kGroup = 4;

  // A reflection from the right takes a multiple of one image off each column of the corner that
  // starts at `first`. Going backwards starts with the columns that are still in cache.
  void find_image(std::int64_t first, Column u) {
    const std::int64_t height = a_.height() - first;
    const int threads = threads_for(height * u.size);
    for_each_task(threads, height * u.size, [&](std::int64_t task) {
      const std::int64_t top = first + height * task / threads;
      Column image = scratch_[0].from(top);
      image.size = first + height * (task + 1) / threads - top;
      for (std::int64_t i = 0; i < image.size; ++i) image.set(i, left_[first][top + i]);
      add_multiples(
          image, u.size - 1, [&](std::int64_t k) { return u[u.size - 1 - k]; },
          [&](std::int64_t k) { return left_[first + u.size - 1 - k].from(top); });
    });
  }

  // Takes it off column j. That waits for the next step, which reads the column anyway.
  void catch_up(std::int64_t first, std::int64_t j) {
    if (first == 0) return;
    const Column u = right_[first - 1];
    const Parts factor = j == first ? -u[first] : -u[first] * u[j].conjugate();
    add_multiple(left_[j].from(first), factor, scratch_[0].from(first));
  }

  const TallView& a_;
  Columns left_;  // The reflections of Q, and of P.
  Columns right_;
  Columns scratch_;
};

// The gradients are in the order of the singular values, and the diagonal is not.
std::vector<double> weights_of(const std::vector<double>& diagonal, const double* gradients) {
  std::vector<std::pair<double, std::size_t>> ranked;
  ranked.reserve(diagonal.size());
  for (const double value : diagonal) ranked.emplace_back(-std::abs(value), ranked.size());
  std::sort(ranked.begin(), ranked.end());
  std::vector<double> weights(diagonal.size());
  for (const auto& [size, k] : ranked) {
    weights[k] = size == 0 ? 0 : diagonal[k] < 0 ? -*gradients : *gradients;
    ++gradients;
  }
  return weights;
}

}  // namespace
}  // namespace svd

void find_singular_values(double* matrix, std::int64_t rows, std::int64_t columns, bool is_complex,
                          double* values) {
  const std::span results(values, std::min(rows, columns));
  const double unit = svd::normalize(std::span(matrix, rows * columns * (is_complex ? 2 : 1)));
  std::ranges::fill(results, unit > 0 ? 0 : unit);
  if (!(unit > 0)) return;
  const svd::TallView tall(matrix, rows, columns, is_complex);
  svd::Factors factors(tall);
  svd::diagonalize(factors.b, nullptr);
  for (const double value : factors.b.diagonal) *values++ = std::abs(value) * unit;
  std::sort(results.begin(), results.end(), std::greater());
}

void pull_back_singular_values(double* matrix, std::int64_t rows, std::int64_t columns,
                               bool is_complex, const double* gradients) {
  const std::span parts(matrix, rows * columns * (is_complex ? 2 : 1));
  const double unit = svd::normalize(parts);
  if (!(unit > 0)) return std::fill(parts.begin(), parts.end(), unit);
  const svd::TallView tall(matrix, rows, columns, is_complex);
  svd::Factors factors(tall);
  svd::Rotations rotations;
  svd::diagonalize(factors.b, &rotations);
  svd::Columns turned(tall.width(), tall.width(), is_complex);
  svd::add_weighted_directions(rotations, svd::weights_of(factors.b.diagonal, gradients), turned);
  factors.expand(turned);
}

}  // namespace ndfold::cpu
