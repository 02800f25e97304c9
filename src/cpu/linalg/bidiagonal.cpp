#include "cpu/linalg/bidiagonal.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.h"
#include "core/float_format.h"
#include "cpu/linalg/shared_lines.h"

namespace ndfold::cpu::svd {
namespace {

// The rotation that takes (f, g) to (length, 0).
struct Turn {
  double cosine = 1;
  double sine = 0;
  double length = 0;

  static Turn of(double f, double g) {
    if (g == 0) return {1, 0, f};
    const bool is_small = std::max(std::abs(f), std::abs(g)) < 0x1p-450;
    const double lift = is_small ? 0x1p600 : 1;
    f *= lift;
    g *= lift;
    const double length = std::sqrt(f * f + g * g);
    return {f / length, g / length, is_small ? length * 0x1p-600 : length};
  }
};

// Part of B with no zero above its diagonal. The steps work best from its larger end, so it may be
// seen reversed and transposed, which swaps the sides of its rotations.
class Stretch {
 public:
  Stretch(Bidiagonal& b, std::int64_t low, std::int64_t high, bool is_reversed,
          Rotations* rotations)
      : start_(is_reversed ? high : low),
        step_(is_reversed ? -1 : 1),
        last_(high - low),
        diagonal_(&b.diagonal[start_]),
        above_(&b.above[is_reversed ? high - 1 : low]),
        rotations_(rotations) {}

  // Either finds an element above the diagonal that no longer counts, or takes one step.
  void improve() {
    constexpr double kNegligible = 0x1p-52;
    if (std::abs(e(last_ - 1)) <= kNegligible * std::abs(d(last_))) return drop(last_ - 1);
    // Near the least singular value of the part so far.
    double bound = std::abs(d(0));
    double least = bound;
    double largest = bound;
    for (std::int64_t i = 0; i < last_; ++i) {
      const double link = std::abs(e(i));
      if (link <= kNegligible * bound || link < 0x1p-1000) return drop(i);
      bound = std::abs(d(i + 1)) * (bound / (bound + link));
      least = std::min(least, bound);
      largest = std::max({largest, link, std::abs(d(i + 1))});
    }
    if (least < 0x1p-26 * largest) return step_without_shift();
    step(power_of_two(-std::max(exponent_of(largest), -1022)));
  }

 private:
  double& d(std::int64_t i) { return diagonal_[i * step_]; }
  double& e(std::int64_t i) { return above_[i * step_]; }
  void drop(std::int64_t i) { e(i) = 0; }

  void note(std::int64_t i, Turn of_rows, Turn of_columns) {
    if (rotations_ == nullptr) return;
    if (step_ < 0) std::swap(of_rows, of_columns);
    const auto first = static_cast<std::int32_t>(start_ + i * step_);
    rotations_->left.push_back({first, first + step_, of_rows.cosine, of_rows.sine});
    rotations_->right.push_back({first, first + step_, of_columns.cosine, of_columns.sine});
  }

  static void rotate(Turn turn, double& a, double& b) {
    const double first = turn.cosine * a + turn.sine * b;
    b = turn.cosine * b - turn.sine * a;
    a = first;
  }

  // The first element of B^T B less Wilkinson's shift, for B times `lift`. It is made of
  // differences, since a shift rounded by itself cannot tell close values apart.
  double shifted_corner(double lift) {
    const auto squares_apart = [](double a, double b) { return (a - b) * (a + b); };
    const double before = last_ > 1 ? e(last_ - 2) * lift : 0;
    const double f = d(last_ - 1) * lift;
    const double g = e(last_ - 1) * lift;
    const double h = d(last_) * lift;
    const double gap = (squares_apart(f, h) + squares_apart(before, g)) / 2;
    const double root = std::copysign(Turn::of(std::abs(gap), f * g).length, gap);
    return squares_apart(d(0) * lift, h) + (f * g * (f * g / (gap + root)) - g * g);
  }

  // The first rotation is that of the shifted B^T B. The others chase its bulge off the end.
  void step(double lift) {
    double lead = shifted_corner(lift);
    double bulge = (d(0) * lift) * (e(0) * lift);
    for (std::int64_t i = 0; i < last_; ++i) {
      const Turn of_columns = Turn::of(lead, bulge);
      if (i > 0) e(i - 1) = of_columns.length;
      rotate(of_columns, d(i), e(i));
      const Turn of_rows = Turn::of(d(i), of_columns.sine * d(i + 1));
      d(i) = of_rows.length;
      d(i + 1) *= of_columns.cosine;
      rotate(of_rows, e(i), d(i + 1));
      note(i, of_rows, of_columns);
      if (i + 1 == last_) break;
      lead = e(i);
      bulge = of_rows.sine * e(i + 1);
      e(i + 1) *= of_rows.cosine;
    }
  }

  // The same, arranged so that nothing is subtracted.
  void step_without_shift() {
    Turn of_columns;
    Turn of_rows;
    for (std::int64_t i = 0; i < last_; ++i) {
      of_columns = Turn::of(d(i) * of_columns.cosine, e(i));
      if (i > 0) e(i - 1) = of_rows.sine * of_columns.length;
      of_rows = Turn::of(of_rows.cosine * of_columns.length, d(i + 1) * of_columns.sine);
      d(i) = of_rows.length;
      note(i, of_rows, of_columns);
    }
    const double corner = d(last_) * of_columns.cosine;
    e(last_ - 1) = corner * of_rows.sine;
    d(last_) = corner * of_rows.cosine;
  }

  std::int64_t start_;
  std::int32_t step_;
  std::int64_t last_;
  double* diagonal_;
  double* above_;
  Rotations* rotations_;
};

// Some columns of U or V, row by row. They stay in cache through all the rotations.
constexpr std::int64_t kPanelWidth = 16;
using Panel = std::vector<std::array<double, kPanelWidth>>;

Panel columns_of_product(std::span<const Rotation> rotations, std::size_t size,
                         std::span<const std::size_t> wanted) {
  Panel panel(size);
  for (std::size_t k = 0; k < wanted.size(); ++k) panel[wanted[k]][k] = 1;
  for (std::size_t i = rotations.size(); i-- > 0;) {
    const Rotation turn = rotations[i];
    double* __restrict upper = panel[turn.first].data();
    double* __restrict lower = panel[turn.second].data();
    NDFOLD_UNROLL
    for (std::int64_t k = 0; k < kPanelWidth; k += 2) {
      using Two [[gnu::vector_size(16)]] = double;
      const Two a{upper[k], upper[k + 1]};
      const Two b{lower[k], lower[k + 1]};
      const Two turned[] = {turn.cosine * a - turn.sine * b, turn.sine * a + turn.cosine * b};
      __builtin_memcpy(upper + k, &turned[0], sizeof a);
      __builtin_memcpy(lower + k, &turned[1], sizeof b);
    }
  }
  return panel;
}

}  // namespace

void diagonalize(Bidiagonal& b, Rotations* rotations) {
  const std::int64_t size = std::ssize(b.diagonal);
  std::int64_t steps_left = 100 * size;
  // A stretch keeps its direction while it shrinks, or the steps could undo each other.
  std::int64_t directed_from = size;
  bool is_reversed = false;
  for (std::int64_t high = size - 1; high > 0;) {
    std::int64_t low = high;
    while (low > 0 && b.above[low - 1] != 0) --low;
    if (low == high) {
      --high;
      continue;
    }
    if (high < directed_from) is_reversed = std::abs(b.diagonal[low]) < std::abs(b.diagonal[high]);
    directed_from = low;
    poll_interrupt();
    if (--steps_left < 0) fail(ErrorKind::kRuntime, "the singular values did not converge");
    Stretch(b, low, high, is_reversed, rotations).improve();
  }
}

void add_weighted_directions(const Rotations& rotations, std::span<const double> weights,
                             Columns& sum) {
  const std::size_t size = weights.size();
  std::vector<std::size_t> wanted;
  for (std::size_t k = 0; k < size; ++k) {
    if (weights[k] != 0) wanted.push_back(k);
  }
  const auto height = static_cast<std::int64_t>(size);
  const std::int64_t count = std::ssize(wanted);
  Columns lefts(count, height, false);  // U, transposed.
  Columns rights(height, count, false);
  const auto find_panel = [&](std::int64_t done) {
    const auto some = std::span(wanted).subspan(done, std::min(kPanelWidth, count - done));
    const Panel left = columns_of_product(rotations.left, size, some);
    const Panel right = columns_of_product(rotations.right, size, some);
    for (std::int64_t i = 0; i < height; ++i) {
      for (std::int64_t k = 0; k < std::ssize(some); ++k) {
        lefts[i].real[done + k] = left[i][k];
        rights[done + k].real[i] = weights[some[k]] * right[i][k];
      }
    }
  };
  share_lines(divide_up(count, kPanelWidth), kPanelWidth * std::ssize(rotations.left),
              [&](std::int64_t first, std::int64_t end) {
                for (; first < end; ++first) find_panel(first * kPanelWidth);
              });
  share_lines(height, count * height, [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t i = first; i < end; ++i) {
      add_multiples(
          {sum[i].real, nullptr, height}, count, [&](std::int64_t k) { return lefts[i][k]; },
          [&](std::int64_t k) { return rights[k]; });
    }
  });
}

}  // namespace ndfold::cpu::svd
