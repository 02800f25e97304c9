// The loops of Note [Two stacks]. Vectors of columns go from the last to the first, since a partial
// one spills its results into the next row.

#include "cpu/kernels/entries.h"
#include "cpu/kernels/simd/vector_lanes.h"
#include "cpu/kernels/windows/sorted.h"
#include "cpu/windows/spanned_parts.h"
#include "cpu/windows/window_kernels.h"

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

  static NDFOLD_INLINE bool all_columns(MaskOf<F64> holds, const WindowTile& tile,
                                        std::int64_t column) {
    return VectorLanes::all(holds | (lane_numbers<std::int64_t>() >= tile.columns - column));
  }

  // Leaves in fronts[i] the part with the rows from i on.
  static NDFOLD_INLINE void fold_rows(const WindowRecipe& recipe, const double* values,
                                      std::int64_t pitch, std::int64_t rows, Part& part,
                                      auto& pivot, Part* fronts) {
    fronts[rows] = part;
    for (std::int64_t row = rows; row-- > 0;) {
      part.add(load_bytes<F64>(values + row * pitch), pivot, recipe);
      fronts[row] = part;
      if (row % kUntidySteps == 0) part.tidy();
    }
  }

  static void fold(const WindowRecipe& given, const WindowTile& tile, std::byte* parts,
                   const Stacks& stacks, bool keeps_steps) {
    const WindowRecipe recipe = given;
    Upcoming upcoming = tile.upcoming[0];
    const std::int64_t pitch = tile.columns;
    for (std::int64_t column = 0; column < tile.columns; column += kWidth) {
      Part part = *parts_at(parts, column, 1);
      F64 pivot = load_bytes<F64>(stacks.pivots + column);
      Part* const fronts = parts_at(stacks.fronts, column, kMaxWindowSteps + 1);
      const double* const values = tile.values + column;
      fronts[tile.rows] = part;
      for (std::int64_t row = tile.rows; row-- > 0;) {
        upcoming.fetch_line();
        part.add(load_bytes<F64>(values + row * pitch), pivot, recipe);
        if (keeps_steps) fronts[row] = part;
        if (row % kUntidySteps == 0) part.tidy();
      }
      *parts_at(parts, column, 1) = part;
      store_bytes(stacks.pivots + column, pivot);
    }
  }

  // The arithmetic of one result is a longer chain than a processor looks ahead. So each stage goes
  // over this many windows, whose chains overlap.
  static constexpr std::int64_t kBatch = 16;
  static_assert(kBatch <= kUntidySteps);
  static constexpr bool kIsVariance = requires { &Part::root; };
  static constexpr bool kIsSpanned = requires { typename Part::Survey; };
  static constexpr bool kHasPivot = kIsVariance && !kIsSpanned;

  struct Batch {
    Uninitialised<Part, kBatch> wholes;
    Uninitialised<F64, kBatch> pivots;
  };

  // Calls give(i, verdict) for each of `count` windows.
  template <class Pivot, class Give>
  static NDFOLD_INLINE void finish(const WindowRecipe& recipe, const Batch& batch,
                                   const Pivot& last_pivot, std::int64_t count, const Give& give) {
    const Part* wholes = batch.wholes.values;
    if constexpr (kIsVariance) {
      Uninitialised<decltype(wholes->variance(last_pivot, recipe)), kBatch> room;
      auto* balls = room.values;
      const auto pivot = [&](std::int64_t i) __attribute__((always_inline)) {
        if constexpr (kHasPivot) {
          return batch.pivots.values[i];
        } else {
          return last_pivot;
        }
      };
      for (std::int64_t i = 0; i < count; ++i) balls[i] = wholes[i].variance(pivot(i), recipe);
      for (std::int64_t i = 0; i < count && recipe.takes_root; ++i) balls[i] = Part::root(balls[i]);
      for (std::int64_t i = 0; i < count; ++i)
        give(i, wholes[i].finish(balls[i], pivot(i), recipe));
    } else {
      for (std::int64_t i = 0; i < count; ++i) give(i, wholes[i].finish(recipe));
    }
  }

  static NDFOLD_INLINE bool slide_column(const WindowRecipe& recipe, WindowTile& tile,
                                         const Stacks& stacks, std::int64_t column, auto pivot) {
    const std::int64_t pitch = tile.columns;
    const double* values = tile.values + column;
    const bool resumes = !kIsSpanned && stacks.backs != nullptr;
    Part* fronts = parts_at(stacks.fronts, column, resumes ? kMaxWindowSteps + 1 : 0);
    Part back{};
    std::int64_t base = tile.origin;  // The position of fronts[0].
    std::int64_t boundary = resumes ? kHighestInt64 : -1;
    if (resumes) {
      back = *parts_at(stacks.backs, column, 1);
      if constexpr (kHasPivot) pivot = load_bytes<F64>(stacks.pivots + column);
    }

    Batch batch;
    Vector<std::int64_t> open{};
    for (std::int64_t first = 0; first < tile.outputs; first += kBatch) {
      const std::int64_t count = smaller(kBatch, tile.outputs - first);
      back.tidy();
      for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t start = tile.starts[first + i];
        const std::int64_t row = tile.entering + first + i;
        const F64 x = row < tile.rows ? load_bytes<F64>(values + row * pitch) : splat<F64>(kNan);
        if (__builtin_expect(start > boundary, 0)) {
          base = start;
          boundary = tile.origin + smaller(row, tile.rows);
          if constexpr (kHasPivot) pivot = x;
          back = {};
          fold_rows(recipe, values + (start - tile.origin) * pitch, pitch, boundary - start, back,
                    pivot, fronts);
          back = {};
        }
        tile.upcoming[0].fetch_line();
        back.add(x, pivot, recipe);
        Part whole = fronts[start - base];
        whole.merge(back);
        batch.wholes.values[i] = whole;
        if constexpr (kHasPivot) batch.pivots.values[i] = pivot;
      }
      finish(
          recipe, batch, pivot,
          count, [&](std::int64_t i, Verdict<VectorLanes> verdict) __attribute__((always_inline)) {
            tile.upcoming[1].fetch_line();
            const F64 unproven = reinterpret<F64>(Vector<std::int64_t>{} + kUnprovenBits);
            const F64 result = batch.wholes.values[i].count < recipe.min_count
                                   ? splat<F64>(kNan)
                                   : (verdict.proven ? verdict.value : unproven);
            store_bytes(tile.results + (first + i) * pitch + column, result);
            open |= bits(result) == kUnprovenBits;
          });
      if (kIsSpanned && kIsVariance && !all_columns(open == 0, tile, column)) return false;
    }

    if (resumes) {
      *parts_at(stacks.backs, column, 1) = back;
      if constexpr (kHasPivot) store_bytes(stacks.pivots + column, pivot);
    }
    return all_columns(open == 0, tile, column);
  }

  // For a spanned part: tells whether it has given and proven all the column's results.
  static NDFOLD_INLINE bool try_column(const WindowRecipe& recipe, WindowTile& tile,
                                       const Stacks& stacks, std::int64_t column) {
    if (stacks.backs != nullptr) return false;
    const double* values = tile.values + column;
    typename Part::Survey survey;
    typename Part::Survey other;
    for (std::int64_t row = 0; 2 * row < tile.rows; ++row) {
      survey.note(load_bytes<F64>(values + row * tile.columns));
      other.note(load_bytes<F64>(values + (tile.rows - 1 - row) * tile.columns));
    }
    survey.join(other);
    const auto [pivot, holds] = Part::prepare(survey, recipe);
    return all_columns(holds, tile, column) && slide_column(recipe, tile, stacks, column, pivot);
  }

  template <class Spanned>
  static bool slide(const WindowRecipe& given, const WindowTile& whole, const Stacks& stacks) {
    // Copies that the stores cannot alias.
    const WindowRecipe recipe = given;
    WindowTile tile = whole;
    bool proven = true;
    for (std::int64_t column = round_up(tile.columns, kWidth); (column -= kWidth) >= 0;) {
      if constexpr (!std::is_void_v<Spanned>) {
        if (Spanned::try_column(recipe, tile, stacks, column)) continue;
      }
      proven &= slide_column(recipe, tile, stacks, column, F64{});
    }
    return proven;
  }
};

template <template <class> class AnyPart, class Spanned = void>
constexpr SlideKernels kSlideKernels{sizeof(AnyPart<VectorLanes>) / kLanes<double>,
                                     TwoStacks<AnyPart>::fold,
                                     TwoStacks<AnyPart>::template slide<Spanned>};

SlideKernels sliding_kernels(Summary summary) {
  switch (summary) {
    case Summary::kCount:
      return kSlideKernels<CountPart>;
    case Summary::kExtreme:
      return kSlideKernels<ExtremePart>;
    case Summary::kNarrowSum:
      return kSlideKernels<NarrowSumPart, TwoStacks<SpannedNarrowPart>>;
    case Summary::kWideSum:
      return kSlideKernels<WideSumPart, TwoStacks<SpannedWidePart>>;
    case Summary::kNarrowVariance:
      return kSlideKernels<NarrowVariancePart>;
    case Summary::kWideVariance:
      break;
  }
  return kSlideKernels<WideVariancePart, TwoStacks<SpannedVariancePart>>;
}

}  // namespace

const WindowKernels kWindowKernels{sliding_kernels, sort_windows, kLanes<double>};

}  // namespace ndfold::cpu::NDFOLD_ISA
