// The loops of Note [Two stacks]. Vectors of columns go from the last to the first, since a partial
// one spills its results into the next row.

#include "cpu/kernels/entries.h"
#include "cpu/kernels/simd/vector_lanes.h"
#include "cpu/windows/window_kernels.h"
#include "cpu/windows/window_parts.h"

namespace ndfold::cpu::NDFOLD_ISA {
namespace {

template <template <class> class AnyPart>
struct TwoStacks {
  using Part = AnyPart<VectorLanes>;
  using F64 = Vector<double>;
  static constexpr std::int64_t kWidth = kLanes<double>;

  static NDFOLD_INLINE Part* parts_at(std::byte* parts, std::int64_t column, std::int64_t each) {
    return reinterpret_cast<Part*>(parts) + column / kWidth * each;
  }

  // Leaves in fronts[i] the part with the rows from i on.
  static NDFOLD_INLINE void fold_rows(const WindowRecipe& recipe, const double* values,
                                      std::int64_t pitch, std::int64_t rows, Part& part, F64& pivot,
                                      Part* fronts) {
    fronts[rows] = part;
    for (std::int64_t row = rows; row-- > 0;) {
      part.add(load_bytes<F64>(values + row * pitch), pivot, recipe);
      fronts[row] = part;
    }
  }

  static void fold(const WindowRecipe& given, const WindowTile& tile, std::byte* parts,
                   const Stacks& stacks) {
    const WindowRecipe recipe = given;
    for (std::int64_t column = 0; column < tile.columns; column += kWidth) {
      Part part = *parts_at(parts, column, 1);
      part.tidy();
      F64 pivot = load_bytes<F64>(stacks.pivots + column);
      fold_rows(recipe, tile.values + column, tile.columns, tile.rows, part, pivot,
                parts_at(stacks.fronts, column, kMaxWindowSteps + 1));
      *parts_at(parts, column, 1) = part;
      store_bytes(stacks.pivots + column, pivot);
    }
  }

  static NDFOLD_INLINE bool slide_column(const WindowRecipe& recipe, WindowTile& tile,
                                         const Stacks& stacks, std::int64_t column) {
    const std::int64_t pitch = tile.columns;
    const double* values = tile.values + column;
    const bool resumes = stacks.backs != nullptr;
    Part* fronts = parts_at(stacks.fronts, column, resumes ? kMaxWindowSteps + 1 : 0);
    Part back{};
    F64 pivot{};
    std::int64_t base = tile.origin;  // The position of fronts[0].
    std::int64_t boundary = resumes ? kHighestInt64 : -1;
    if (resumes) {
      back = *parts_at(stacks.backs, column, 1);
      back.tidy();
      pivot = load_bytes<F64>(stacks.pivots + column);
    }

    Vector<std::int64_t> open{};
    for (std::int64_t i = 0; i < tile.outputs; ++i) {
      const std::int64_t start = tile.starts[i];
      const std::int64_t row = tile.entering + i;
      const F64 x = row < tile.rows ? load_bytes<F64>(values + row * pitch) : splat<F64>(kNan);
      if (__builtin_expect(start > boundary, 0)) {
        base = start;
        boundary = tile.origin + smaller(row, tile.rows);
        pivot = x;
        back = {};
        fold_rows(recipe, values + (start - tile.origin) * pitch, pitch, boundary - start, back,
                  pivot, fronts);
        back = {};
      }
      tile.upcoming[0].fetch_line();
      tile.upcoming[1].fetch_line();
      back.add(x, pivot, recipe);
      Part whole = fronts[start - base];
      whole.merge(back);
      const auto [value, proven] = whole.finish(pivot, recipe);
      const F64 unproven = reinterpret<F64>(Vector<std::int64_t>{} + kUnprovenBits);
      const F64 result =
          whole.count < recipe.min_count ? splat<F64>(kNan) : (proven ? value : unproven);
      store_bytes(tile.results + i * pitch + column, result);
      open |= bits(result) == kUnprovenBits;
    }

    if (resumes) {
      *parts_at(stacks.backs, column, 1) = back;
      store_bytes(stacks.pivots + column, pivot);
    }
    return VectorLanes::all((open == 0) | (lane_numbers<std::int64_t>() >= pitch - column));
  }

  static bool slide(const WindowRecipe& given, const WindowTile& whole, const Stacks& stacks) {
    // Copies that the stores cannot alias.
    const WindowRecipe recipe = given;
    WindowTile tile = whole;
    bool proven = true;
    for (std::int64_t column = round_up(tile.columns, kWidth); (column -= kWidth) >= 0;) {
      proven &= slide_column(recipe, tile, stacks, column);
    }
    return proven;
  }

  static constexpr SlideKernels kKernels{sizeof(Part) / kWidth, fold, slide};
};

SlideKernels sliding_kernels(Summary summary) {
  switch (summary) {
    case Summary::kCount:
      return TwoStacks<CountPart>::kKernels;
    case Summary::kExtreme:
      return TwoStacks<ExtremePart>::kKernels;
    case Summary::kNarrowSum:
      return TwoStacks<NarrowSumPart>::kKernels;
    case Summary::kWideSum:
      return TwoStacks<WideSumPart>::kKernels;
    case Summary::kNarrowVariance:
      return TwoStacks<NarrowVariancePart>::kKernels;
    case Summary::kWideVariance:
      break;
  }
  return TwoStacks<WideVariancePart>::kKernels;
}

}  // namespace

const WindowKernels kWindowKernels{sliding_kernels};

}  // namespace ndfold::cpu::NDFOLD_ISA
