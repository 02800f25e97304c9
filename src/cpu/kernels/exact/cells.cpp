// Tiles into cells. A tile is cut into strips one vector wide: stretches of a run, or a few
// columns. Each strip is copied to L1 and surveyed, and then summed as its span allows.

#include "cpu/kernels/entries.h"
#include "cpu/kernels/exact/cell_sums.h"
#include "statistics/cells/proof.h"
#include "statistics/reducers/sum.h"

namespace ndfold::cpu::NDFOLD_ISA {
namespace {

using namespace cells;

// Room for a strip's vectors, and for one more to make their number even.
template <class T>
constexpr int kMostSteps = larger(tuning::kCellRun / kLanes<T>, tuning::kCellRows) + 1;

// A part of a tile as `steps` vectors. Those from `whole_steps` on have only `lanes` elements.
template <class T, bool kAlong>
struct CellStrip {
  using V = Vector<T>;

  const Tile& tile;
  TilePart part;
  int steps;
  int whole_steps;
  int lanes;

  NDFOLD_INLINE CellStrip(const Tile& tile, const TilePart& part) : tile(tile), part(part) {
    steps = static_cast<int>(kAlong ? divide_up<std::int64_t>(part.columns, kLanes<T>) : part.rows);
    lanes = static_cast<int>(part.columns % kLanes<T>);
    whole_steps = lanes == 0 ? steps : kAlong ? steps - 1 : 0;
  }

  NDFOLD_INLINE double reach() const {
    const auto terms = static_cast<double>(kAlong ? part.columns : part.rows);
    return reinterpret<double>(bits(2 * terms - 1) & bits(kInfinity));
  }

  NDFOLD_INLINE std::int64_t cell(int half = 0) const {
    return kAlong ? part.row : part.column + std::int64_t{half} * kLanes<double>;
  }

  NDFOLD_INLINE const std::byte* address(const Rows& rows, int step, std::int64_t size) const {
    return rows.data + part.row * rows.stride + part.column * size +
           step * (kAlong ? kLanes<T> * size : rows.stride);
  }

  NDFOLD_INLINE V read(const Rows& rows, int step) const {
    const std::byte* at = address(rows, step, sizeof(T));
    return step < whole_steps ? load_bytes<V>(at)
                              : load_partial<T, T>(at, lanes, rows.readable_end);
  }

  // The lanes that exist and are not masked.
  NDFOLD_INLINE MaskOf<V> present(int step) const {
    const auto exists = lane_numbers<IntegerOfSize<T>>() < (step < whole_steps ? kLanes<T> : lanes);
    return tile.mask.data == nullptr ? exists : exists & load_mask<T>(address(tile.mask, step, 1));
  }
};

// A strip's finite values, with zeros for the rest, and what was found among them.
template <class T>
struct Surveyed {
  using V = Vector<T>;

  Span<VectorLanes, T> span;
  BitsOf<V> present{};
  BitsOf<V> nans{};

  NDFOLD_INLINE V take(V x) {
    nans = is_nan(x) ? nans + 1 : nans;
    x = is_nan(x) ? V{} : x;
    span.add(x);
    return x;
  }
};

template <class T, bool kAlong>
NDFOLD_INLINE Surveyed<T> survey_strip(const CellStrip<T, kAlong>& strip, Vector<T>* kept) {
  Surveyed<T> found;
  const Rows& values = strip.tile.values;
  const std::int64_t ahead = values.lookahead.distance;
  const std::int64_t stride = kAlong ? kVectorBytes : values.stride;
  const int plain_steps = strip.tile.mask.data == nullptr ? strip.whole_steps : 0;
  const std::byte* at = strip.address(values, 0, sizeof(T));
  int step = 0;
  for (; step < plain_steps; ++step, at += stride) {
    Lookahead::prefetch_line(reinterpret_cast<std::uintptr_t>(at) + ahead);
    kept[step] = found.take(load_bytes<Vector<T>>(at));
  }
  found.present += plain_steps;
  for (; step < strip.steps; ++step, at += stride) {
    Lookahead::prefetch_line(reinterpret_cast<std::uintptr_t>(at) + ahead);
    const auto present = strip.present(step);
    found.present = present ? found.present + 1 : found.present;
    kept[step] = found.take(present ? strip.read(values, step) : Vector<T>{});
  }
  // A run that starts within a line reaches into one more.
  if (kAlong) Lookahead::prefetch_line(reinterpret_cast<std::uintptr_t>(at) + ahead);
  kept[step] = Vector<T>{};
  return found;
}

template <class T>
struct Infinities {
  Span<VectorLanes, T> span;  // Of what remains.
  BitsOf<Vector<T>> positive{};
  BitsOf<Vector<T>> negative{};
};

template <class T>
[[gnu::noinline]] Infinities<T> take_out_infinities(Vector<T>* kept, int steps) {
  constexpr auto kEndless = static_cast<T>(kInfinity);
  Infinities<T> found;
  for (int step = 0; step < steps; ++step) {
    const Vector<T> x = kept[step];
    found.positive -= x == kEndless;
    found.negative -= x == -kEndless;
    kept[step] = magnitude(x) == kEndless ? Vector<T>{} : x;
    found.span.add(kept[step]);
  }
  return found;
}

// The sums of float32 values that lie close together, in one sweep.
//
// They are multiples of some q > least * 2^-24 (Note [Span proof]). If peak * reach <= least *
// 2^28, their plain sum is exact. A square is exact too, and a splitter leaves at most peak^2 reach
// 2^-51 of it (Note [Extraction]). All of those come to at most least^2 2^5 < q^2 2^53, so they add
// up exactly.
template <bool kAlong>
NDFOLD_INLINE void add_close_values(const Vector<float>* kept, int steps, const F64 (&peaks)[2],
                                    const LaneCells<kAlong> (&targets)[2]) {
  const F64 splitters[2] = {splitter_for(peaks[0] * peaks[0], targets[0].reach),
                            splitter_for(peaks[1] * peaks[1], targets[1].reach)};
  F64 sums[2] = {};
  F64 squares[2] = {splitters[0], splitters[1]};
  F64 rests[2] = {};
  for (int step = 0; step < steps; ++step) {
    NDFOLD_UNROLL
    for (int half = 0; half < 2; ++half) {
      const F64 x = VectorLanes::load_as_f64(reinterpret_cast<const std::byte*>(kept + step), half);
      const F64 next = VectorLanes::multiply_add(x, x, squares[half]);
      rests[half] += VectorLanes::multiply_add(x, x, squares[half] - next);
      squares[half] = next;
      sums[half] += x;
    }
  }
  const auto deliver = [&](Summed sum, F64 first, F64 second) {
    if (!targets[0].job.layout.keeps(sum)) return;
    targets[0].add(sum, kAlong ? first + second : first);
    if constexpr (!kAlong) targets[1].add(sum, second);
  };
  deliver(kSumX, sums[0], sums[1]);
  deliver(kSumXX, squares[0] - splitters[0], squares[1] - splitters[1]);
  deliver(kSumXX, rests[0], rests[1]);
}

// The sums whose terms hold the square of x: its higher powers, or its product with y. The square
// is an exact pair, whose low part is under 2^-52 of the high one.
template <bool kAlong>
[[gnu::noinline]] void add_beyond_squares(const F64* x, const F64* y, int steps, F64 x_peak,
                                          F64 y_peak, const LaneCells<kAlong>& target) {
  constexpr int kMost = 2 * kMostSteps<float>;
  F64 highs[kMost];
  F64 lows[kMost];
  F64 rounded[kMost];
  F64 errors[kMost];
  for (int step = 0; step < steps; ++step) {
    const Split<F64> square = two_product<VectorLanes>(x[step], x[step]);
    highs[step] = square.rounded;
    lows[step] = square.error;
  }
  const F64 peak = x_peak * x_peak;
  const auto add_square_times = [&](Summed sum, const F64* factors, F64 factor_peak) {
    if (!target.job.layout.keeps(sum)) return;
    target.add_products(sum, highs, factors, steps, peak * factor_peak, rounded, errors);
    target.add_products(sum, lows, factors, steps, peak * 0x1p-52 * factor_peak, rounded, errors);
  };
  if (y != nullptr) return add_square_times(kSumXXY, y, y_peak);
  add_square_times(kSumXXX, x, x_peak);
  add_square_times(kSumXXXX, highs, peak);
  add_square_times(kSumXXXX, lows, peak * 0x1p-52);
}

// Adds the sums that the cells keep, for the halves of a strip's lanes that
// belong to `target`: along runs all of them, and otherwise the one given. float64 values are used
// up.
template <class T, bool kAlong>
[[gnu::noinline]] void add_any_values(Vector<T>* kept, int half, int steps, F64 peak,
                                      bool were_close, const LaneCells<kAlong>& target) {
  constexpr int kHalves = kAlong ? VectorLanes::kParts<T> : 1;
  F64 widened[kHalves * kMostSteps<T>];
  F64 terms[kHalves * kMostSteps<T>];
  F64 errors[kHalves * kMostSteps<T>];
  const auto is_due = [&](Summed sum) {
    return ((sum != kSumX && sum != kSumXX) || !were_close) && target.job.layout.keeps(sum);
  };
  steps += steps % 2;
  F64* values = widened;
  if constexpr (std::is_same_v<T, double>) {
    values = kept;
  } else {
    for (int step = 0; step < steps; ++step) {
      NDFOLD_UNROLL
      for (int i = 0; i < kHalves; ++i) {
        widened[kHalves * step + i] = VectorLanes::to_f64(kept[step], kAlong ? i : half);
      }
    }
  }
  steps *= kHalves;
  if (is_due(kSumXXX)) add_beyond_squares(values, nullptr, steps, peak, F64{}, target);
  if (is_due(kSumXX))
    target.add_products(kSumXX, values, values, steps, peak * peak, terms, errors);
  if (is_due(kSumAbsX)) {
    for (int step = 0; step < steps; ++step) terms[step] = magnitude(values[step]);
    target.add_in_levels(kSumAbsX, terms, steps, peak);
  }
  if (is_due(kSumX)) target.add_in_levels(kSumX, values, steps, peak);
}

// Whether the values, or products of so many `factors`, span so few levels that vectors are
// faster.
template <bool kAlong>
NDFOLD_INLINE bool has_few_levels(const Span<VectorLanes, double>& span, int factors) {
  const double widest = power_of_two(40 * tuning::kMaxLevels / factors - 53);
  return VectorLanes::all(LaneCells<kAlong>::greatest(span.peak) <= span.least * widest);
}

template <bool kAlong>
NDFOLD_INLINE bool are_terms(const Span<VectorLanes, double>& span, double exact_below) {
  return VectorLanes::all(span.peak < smaller(exact_below, kLargestTerm)) &&
         has_few_levels<kAlong>(span, 1);
}

template <bool kAlong>
NDFOLD_INLINE bool are_factors(const Span<VectorLanes, double>& span, double exact_below,
                               int degree) {
  const double largest = smaller(exact_below, power_of_two(largest_factor_exponent(degree)));
  return VectorLanes::all((span.peak < largest) &
                          (span.least > power_of_two(least_factor_exponent(degree)))) &&
         has_few_levels<kAlong>(span, degree);
}

template <class T, bool kAlong>
NDFOLD_INLINE void add_values(const CellStrip<T, kAlong>& strip, const CellTarget& job,
                              CellOverflow& overflow) {
  using Cells = LaneCells<kAlong>;
  constexpr int kHalves = VectorLanes::kParts<T>;
  Vector<T> kept[kMostSteps<T>];
  Surveyed<T> found = survey_strip(strip, kept);
  Infinities<T> infinities;
  const bool has_infinities =
      any_lane(reinterpret<I64>(found.span.peak == static_cast<T>(kInfinity)) != 0);
  if (has_infinities) [[unlikely]] {
    infinities = take_out_infinities<T>(kept, strip.steps);
    found.span = infinities.span;
  }
  const Cells targets[2] = {{job, overflow, strip.cell(0), strip.reach()},
                            {job, overflow, strip.cell(1), strip.reach()}};
  const auto count = [&](Counted which, BitsOf<Vector<T>> lanes) {
    const I64 first = VectorLanes::to_i64(lanes, 0);
    const I64 second = kHalves == 2 ? VectorLanes::to_i64(lanes, 1) : I64{};
    targets[0].count(which, kAlong ? first + second : first);
    if constexpr (!kAlong && kHalves == 2) targets[1].count(which, second);
  };
  count(kFinite, found.present - found.nans - infinities.positive - infinities.negative);
  count(kNans, found.nans);
  if (has_infinities) [[unlikely]] {
    count(kPositiveInfinities, infinities.positive);
    count(kNegativeInfinities, infinities.negative);
  }

  if (!job.layout.keeps(kSumX) && !job.layout.keeps(kSumAbsX) && !job.layout.keeps(kSumXX)) return;
  if constexpr (kHalves == 1) {
    const bool fits =
        job.layout.keeps(kSumXX)
            ? are_factors<kAlong>(found.span, job.exact_values_below, job.layout.degree)
            : are_terms<kAlong>(found.span, job.exact_values_below);
    if (!fits) return overflow.add_values_singly(strip.part);
  }
  F64 peaks[2] = {VectorLanes::to_f64(found.span.peak, 0), VectorLanes::to_f64(found.span.peak, 1)};
  bool were_close = false;
  if constexpr (kHalves == 2) {
    if (kAlong) peaks[0] = peaks[1] = Cells::greatest(VectorLanes::max(peaks[0], peaks[1]));
    const auto is_close = [&](int half) {
      return peaks[half] * strip.reach() <= VectorLanes::to_f64(found.span.least, half) * 0x1p28;
    };
    if (VectorLanes::all(is_close(0) & is_close(1))) [[likely]] {
      if (job.layout.keeps(kSumX) || job.layout.keeps(kSumXX)) {
        add_close_values(kept, strip.steps, peaks, targets);
      }
      if (!job.layout.keeps(kSumAbsX) && !job.layout.keeps(kSumXXX)) return;
      were_close = true;
    }
  }
  for (int half = 0; half < (kAlong ? 1 : kHalves); ++half) {
    add_any_values<T>(kept, half, strip.steps, peaks[half], were_close, targets[half]);
  }
}

template <bool kAlong>
NDFOLD_INLINE void add_pairs(const CellStrip<double, kAlong>& strip, const CellTarget& job,
                             CellOverflow& overflow) {
  F64 values[kMostSteps<double>];
  F64 seconds[kMostSteps<double>];
  F64 rounded[kMostSteps<double>];
  F64 errors[kMostSteps<double>];
  const Gate<VectorLanes, double> gate(job.pair_skip);
  Span<VectorLanes, double> value_span;
  Span<VectorLanes, double> second_span;
  I64 nans{};
  for (int step = 0; step < strip.steps; ++step) {
    const F64 x = strip.read(strip.tile.values, step);
    const I64 keep = strip.present(step) & gate.passes(x);
    values[step] = keep ? x : F64{};
    seconds[step] = keep ? strip.read(strip.tile.second, step) : F64{};
    value_span.add(values[step]);
    second_span.add(seconds[step]);
    nans |= is_nan(values[step]) | is_nan(seconds[step]);
  }
  if (any_lane(nans) ||
      !are_factors<kAlong>(value_span, job.exact_values_below, job.layout.degree) ||
      !are_factors<kAlong>(second_span, job.exact_seconds_below, job.layout.degree)) {
    return overflow.add_pairs_singly(strip.part);
  }
  values[strip.steps] = seconds[strip.steps] = F64{};
  const int steps = strip.steps + strip.steps % 2;
  const LaneCells<kAlong> target{job, overflow, strip.cell(), strip.reach()};
  const auto add_products = [&](Summed sum, const F64* factors, F64 peak) {
    if (!job.layout.keeps(sum)) return;
    target.add_products(sum, factors, seconds, steps, peak * second_span.peak, rounded, errors);
  };
  add_products(kSumXY, values, value_span.peak);
  add_products(kSumYY, seconds, second_span.peak);
  if (job.layout.keeps(kSumXXY))
    add_beyond_squares(values, seconds, steps, value_span.peak, second_span.peak, target);
  // This comes last, since it uses its terms up.
  if (job.layout.keeps(kSumY)) target.add_in_levels(kSumY, seconds, steps, second_span.peak);
}

template <class T, bool kAlong, auto kAdd>
void add_strips(const Tile& shared_tile, const CellTarget& shared_job, CellOverflow& overflow) {
  const Tile tile = shared_tile;  // Copies that the stores cannot alias.
  const CellTarget job = shared_job;
  constexpr std::int64_t kWidth = kAlong ? tuning::kCellRun : kLanes<T>;
  const std::int64_t rows = kAlong ? 1 : tile.rows;
  for (std::int64_t row = 0; row < tile.rows; row += rows) {
    if (kAlong && job.left_out != nullptr && job.left_out[row] != 0) continue;
    for (std::int64_t column = 0; column < tile.columns; column += kWidth) {
      kAdd(CellStrip<T, kAlong>(tile, {row, rows, column, smaller(kWidth, tile.columns - column)}),
           job, overflow);
    }
  }
}

std::int64_t prove_cells(const Recipe& shared_recipe, const Layout& layout, States cells,
                         std::int64_t count, std::int64_t* results, std::int64_t* proven) {
  const Recipe recipe = shared_recipe;  // A copy that the stores cannot alias.
  std::int64_t first = 0;
  for (; first + kLanes<double> <= count; first += kLanes<double>) {
    const auto plane = [&](int number) __attribute__((always_inline)) {
      return load_bytes<I64>(cells.words + number * cells.pitch + first);
    };
    const auto ball = [&](Summed sum) __attribute__((always_inline)) {
      const auto [top, depth] = layout.sums[sum];
      WideBall<VectorLanes> total{reinterpret<F64>(plane(top)), reinterpret<F64>(plane(top + 1))};
      for (int level = 2; level < depth; ++level) {
        total = total + WideBall<VectorLanes>::exactly(reinterpret<F64>(plane(top + level)));
      }
      return total;
    };
    I64 others = plane(kFinite) >> 52;
    if (recipe.skip == Skip::kNothing) others |= plane(kNans);
    for (int number = kPositiveInfinities; number < layout.counts; ++number)
      others |= plane(number);
    const Verdict<VectorLanes> verdict =
        prove_from_sums<VectorLanes>(recipe, VectorLanes::to_f64(plane(kFinite), 0), ball);
    store_bytes(results + first, verdict.value);
    store_bytes(proven + first, verdict.proven & (others == 0));
  }
  return first;
}

template <class T, bool kAlong>
constexpr AddToCells kAddValues = add_strips<T, kAlong, add_values<T, kAlong>>;

template <bool kAlong>
constexpr AddToCells kAddPairs = add_strips<double, kAlong, add_pairs<kAlong>>;

}  // namespace

const CellKernels kCellKernels{{kAddValues<float, false>, kAddValues<float, true>},
                               {kAddValues<double, false>, kAddValues<double, true>},
                               {kAddPairs<false>, kAddPairs<true>},
                               prove_cells};

}  // namespace ndfold::cpu::NDFOLD_ISA
