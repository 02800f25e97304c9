#include "cpu/exact/singly.h"

#include <cstring>
#include <span>
#include <type_traits>

#include "cpu/exact/exact_element.h"
#include "statistics/reducers/reducer.h"

namespace ndfold::cpu {
namespace {

// The elements of a tile's part that belong to one cell.
class CellLine {
 public:
  CellLine(const Tile& tile, const TilePart& part, bool along, std::int64_t number,
           cells::Cells& cells)
      : cells_(cells),
        cell_(number + (along ? part.row : part.column)),
        length_(along ? part.columns : part.rows) {
    const auto line_of = [&](const Rows& rows, std::int64_t size) {
      if (rows.data == nullptr) return Line{};
      const std::byte* first = rows.data + part.row * rows.stride + part.column * size;
      return along ? Line{first + number * rows.stride, size}
                   : Line{first + number * size, rows.stride};
    };
    values_ = line_of(tile.values, sizeof(double));
    second_ = line_of(tile.second, sizeof(double));
    mask_ = line_of(tile.mask, 1);
  }

  // Calls take(line, i) for each element that is not masked.
  template <class Take>
  void for_each(const Take& take) const {
    const CellLine self = *this;  // A copy that the stores cannot alias.
    if (self.mask_.data == nullptr) {
      for (std::int64_t i = 0; i < self.length_; ++i) take(self, i);
      return;
    }
    for (std::int64_t i = 0; i < self.length_; ++i) {
      if (self.mask_.at<std::uint8_t>(i) != 0) take(self, i);
    }
  }

  template <class T>
  T value(std::int64_t i) const {
    return values_.at<T>(i);
  }
  template <class T>
  T second(std::int64_t i) const {
    return second_.at<T>(i);
  }

  bool keeps(Summed sum) const { return cells_.layout().keeps(sum); }
  std::int64_t& count(int plane) const { return cells_.plane(plane)[cell_]; }

  // Terms meet in a wide accumulator first, which needs no search for its limbs. An element gives
  // at most eight, and a line two more.
  std::int64_t most_terms() const { return 8 * length_ + 2; }

  template <class Wide>
  void spill(Summed sum, Wide& wide) const {
    std::span<const std::int64_t> used(wide.limbs(), Wide::kLimbs);
    while (!used.empty() && used.back() == 0) used = used.first(used.size() - 1);
    while (!used.empty() && used.front() == 0) used = used.subspan(1);
    if (used.empty()) return;
    const int place = Wide::kFirstPlace + static_cast<int>(used.data() - wide.limbs());
    cells_.spills()[{cell_, sum}].add_limbs(place, used, most_terms());
  }

  // Adds the terms that produce(add) gives, if the cell keeps that sum.
  template <Summed kSum, class Produce>
  void spill(const Produce& produce) const {
    if (!keeps(kSum)) return;
    constexpr int kDegree = powers_of(kSum).degree();
    std::conditional_t<(kDegree > 2), WidePowerAccumulator,
                       std::conditional_t<kDegree == 2, WideSquareAccumulator, WideSumAccumulator>>
        wide;
    wide.add_many(most_terms(), produce);
    spill(kSum, wide);
  }

 private:
  struct Line {
    const std::byte* data = nullptr;
    std::int64_t stride = 0;

    template <class T>
    T at(std::int64_t i) const {
      T value;
      std::memcpy(&value, data + i * stride, sizeof value);
      return value;
    }
  };

  cells::Cells& cells_;
  std::int64_t cell_;
  std::int64_t length_;
  Line values_;
  Line second_;
  Line mask_;
};

[[gnu::flatten]] void spill_reals(const CellLine& line) {
  const auto each_term = [&](const auto& take) {
    line.for_each([&](const CellLine& self, std::int64_t i) {
      // Testing the bits keeps the value in an integer register, where Term::of needs it.
      const auto word = self.value<std::int64_t>(i);
      if ((word & bits(kInfinity)) != bits(kInfinity)) take(Term::of(reinterpret<double>(word)));
    });
  };
  line.spill<kSumX>(each_term);
  line.spill<kSumAbsX>([&](const auto& add) {
    each_term([&](const Term& x) { add({x.significand, x.exponent}); });
  });
  line.spill<kSumXX>(
      [&](const auto& add) { each_term([&](const Term& x) { for_product(x, x, add); }); });
}

// A line is short enough for 128 bits to hold its sums, and for two such numbers to hold the halves
// of its squares.
template <class Integer, bool kOnlyTotal>
[[gnu::flatten]] void spill_integers(const CellLine& line) {
  using Wide = unsigned __int128;
  __int128 total = 0;
  Wide sizes = 0;
  Wide low_halves = 0;
  Wide high_halves = 0;
  line.for_each([&](const CellLine& self, std::int64_t i) {
    const auto x = self.value<Integer>(i);
    total += x;
    if constexpr (kOnlyTotal) return;
    const std::uint64_t size = Term::of(x).significand;
    const Wide square = Wide{size} * size;
    sizes += size;
    low_halves += static_cast<std::uint64_t>(square);
    high_halves += square >> 64;
  });
  const auto add_wide = [](const auto& add, Wide size, int exponent, bool negative) {
    add(Term{static_cast<std::uint64_t>(size), exponent, negative});
    add(Term{static_cast<std::uint64_t>(size >> 64), exponent + 64, negative});
  };
  line.spill<kSumX>(
      [&](const auto& add) { add_wide(add, total < 0 ? -total : total, 0, total < 0); });
  line.spill<kSumAbsX>([&](const auto& add) { add_wide(add, sizes, 0, false); });
  line.spill<kSumXX>([&](const auto& add) {
    add_wide(add, low_halves, 0, false);
    add_wide(add, high_halves, 64, false);
  });
}

template <class Integer>
auto integer_spiller(const cells::Layout& layout) {
  const bool only_total = !layout.keeps(kSumAbsX) && !layout.keeps(kSumXX);
  return only_total ? spill_integers<Integer, true> : spill_integers<Integer, false>;
}

// A sum of a degree above 2.
template <Summed kSum>
void spill_higher_power(const CellLine& line, const Recipe& recipe) {
  line.spill<kSum>([&](const auto& add) {
    line.for_each([&](const CellLine& self, std::int64_t i) {
      const auto x = ExactElement::of(self.value<std::uint64_t>(i), recipe.input);
      const auto y =
          kSum == kSumXXY ? ExactElement::of(self.second<std::uint64_t>(i), recipe.second) : x;
      if (x.is_finite() && y.is_finite()) for_terms(kSum, x.exact, y.exact, add);
    });
  });
}

[[gnu::flatten]] void spill_line_of_pairs(const CellLine& line, const Recipe& shared_recipe) {
  const Recipe recipe = shared_recipe;  // A copy that the stores cannot alias.
  const Gate<ScalarLanes, double> gate(recipe.skip);
  const bool keeps_y = line.keeps(kSumY);
  const bool keeps_xy = line.keeps(kSumXY);
  const bool keeps_yy = line.keeps(kSumYY);
  ExactSums<2> exact;
  const auto add_xy = [&](const Term& term) { exact.of<kSumXY>().add(term); };
  const auto add_yy = [&](const Term& term) { exact.of<kSumYY>().add(term); };
  line.for_each([&](const CellLine& self, std::int64_t i) {
    const auto x = ExactElement::of(self.value<std::uint64_t>(i), recipe.input);
    const auto y = ExactElement::of(self.second<std::uint64_t>(i), recipe.second);
    if (!gate.passes(x.rounded)) return;
    // Beside an infinite value, a weight still gives the result its sign.
    if (keeps_y && y.is_finite()) exact.of<kSumY>().add(y.exact);
    if (x.is_finite() && y.is_finite()) {
      if (keeps_xy) for_product(x.exact, y.exact, add_xy);
      if (keeps_yy) for_product(y.exact, y.exact, add_yy);
      return;
    }
    ++line.count(special_pair(recipe, x.rounded, y.rounded));
  });
  line.spill(kSumY, exact.of<kSumY>());
  line.spill(kSumXY, exact.of<kSumXY>());
  line.spill(kSumYY, exact.of<kSumYY>());
}

}  // namespace

void spill_values(const Tile& tile, const TilePart& part, bool along, const Recipe& recipe,
                  cells::Cells& cells) {
  const auto spill = recipe.input == DType::kInt64 ? integer_spiller<std::int64_t>(cells.layout())
                     : recipe.input == DType::kUInt64
                         ? integer_spiller<std::uint64_t>(cells.layout())
                         : spill_reals;
  for (std::int64_t number = 0; number < (along ? part.rows : part.columns); ++number) {
    const CellLine line(tile, part, along, number, cells);
    spill(line);
    spill_higher_power<kSumXXX>(line, recipe);
    spill_higher_power<kSumXXXX>(line, recipe);
  }
}

void spill_pairs(const Tile& tile, const TilePart& part, bool along, const Recipe& recipe,
                 cells::Cells& cells) {
  for (std::int64_t number = 0; number < (along ? part.rows : part.columns); ++number) {
    const CellLine line(tile, part, along, number, cells);
    spill_line_of_pairs(line, recipe);
    spill_higher_power<kSumXXY>(line, recipe);
  }
}

}  // namespace ndfold::cpu
