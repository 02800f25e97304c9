#pragma once

// Statistics of pairs (x, y): dot products, weighted means, variances about a given mean, and those
// of complex values. Each is a few sums, kept as balls from the first term on, so that the balls'
// own arithmetic is the whole error analysis.

#include "exact/wide_ball.h"
#include "statistics/reducers/reducer.h"

namespace ndfold {

// Exact terms, as the kind of ball that sums them: Ball for pairs of float32, else WideBall.
template <class L, class AnyBall>
struct Terms {
  using F64 = typename L::F64;
  static constexpr bool kNarrow = std::is_same_v<AnyBall, Ball<L>>;

  static NDFOLD_INLINE AnyBall product(F64 x, F64 y) {
    if constexpr (kNarrow) {
      return AnyBall::exactly(x * y);
    } else {
      const auto product = two_product<L>(x, y);
      const auto underflows = (magnitude(product.rounded) < 0x1p-900) & (x != 0) & (y != 0);
      return {product.rounded, product.error, underflows ? splat<F64>(kUnderflowLoss) : F64{}};
    }
  }

  static NDFOLD_INLINE AnyBall difference(F64 x, F64 y) {
    const auto difference = two_sum(x, -y);
    if constexpr (kNarrow) {
      return {difference.rounded, magnitude(difference.error)};
    } else {
      return {difference.rounded, difference.error, F64{}};
    }
  }
};

// `spread` over `scale` times max(N - ddof, 0), or the root of that. A divisor of zero proves
// nothing, and is left to the redo.
template <class L>
NDFOLD_INLINE Verdict<L> finish_spread(const Recipe& recipe, const WideBall<L>& spread,
                                       typename L::F64 count, typename L::F64 scale) {
  using Wide = WideBall<L>;
  const Wide freedom = Terms<L, Wide>::difference(count, splat<typename L::F64>(recipe.ddof));
  const Wide variance = spread / (freedom * Wide::exactly(scale));
  Verdict<L> verdict =
      (recipe.statistic.takes_root ? variance.sqrt() : variance).round(recipe.format());
  verdict.proven = verdict.proven & (freedom.high > 0);
  return verdict;
}

struct DotSums {
  static constexpr int kCount = 1;

  template <class L, class AnyBall, class F64>
  static NDFOLD_INLINE void add(AnyBall* sums, F64 x, F64 y) {
    sums[0] = sums[0] + Terms<L, AnyBall>::product(x, y);
  }

  template <class L, class F64>
  static NDFOLD_INLINE Verdict<L> finish(const Recipe& recipe, const WideBall<L>* sums,
                                         F64 /*count*/) {
    return sums[0].round(recipe.format());
  }
};

struct WeightedSums {
  static constexpr int kCount = 2;

  template <class L, class AnyBall, class F64>
  static NDFOLD_INLINE void add(AnyBall* sums, F64 x, F64 weight) {
    DotSums::add<L>(sums, x, weight);
    sums[1] = sums[1] + AnyBall::exactly(weight);
  }

  template <class L, class F64>
  static NDFOLD_INLINE Verdict<L> finish(const Recipe& recipe, const WideBall<L>* sums,
                                         F64 /*count*/) {
    const auto weightless = (sums[1].estimate() == 0) & (sums[1].radius == 0);
    return (sums[0] / sums[1]).round(recipe.format()).overruled(weightless, splat<F64>(kNan));
  }
};

struct DistanceSums {
  static constexpr int kCount = 1;

  template <class L, class AnyBall, class F64>
  static NDFOLD_INLINE void add(AnyBall* sums, F64 x, F64 mean) {
    const AnyBall distance = Terms<L, AnyBall>::difference(x, mean);
    sums[0] = sums[0] + distance * distance;
  }

  template <class L, class F64>
  static NDFOLD_INLINE Verdict<L> finish(const Recipe& recipe, const WideBall<L>* sums, F64 count) {
    return finish_spread(recipe, sums[0], count / static_cast<double>(recipe.parts),
                         splat<F64>(1.0));
  }
};

// N times the sum of |z - mean|^2 is N Q - |S|^2, with Q the sum of |z|^2 and S that of z.
struct ComplexSums {
  static constexpr int kCount = 3;

  template <class L, class AnyBall, class F64>
  static NDFOLD_INLINE void add(AnyBall* sums, F64 real, F64 imag) {
    DotSums::add<L>(sums, real, real);
    DotSums::add<L>(sums, imag, imag);
    sums[1] = sums[1] + AnyBall::exactly(real);
    sums[2] = sums[2] + AnyBall::exactly(imag);
  }

  template <class L, class F64>
  static NDFOLD_INLINE Verdict<L> finish(const Recipe& recipe, const WideBall<L>* sums, F64 count) {
    const auto spread =
        sums[0] * WideBall<L>::exactly(count) + -(sums[1] * sums[1] + sums[2] * sums[2]);
    return finish_spread(recipe, spread, count, count);
  }
};

template <class L, class T, class Sums>
struct Paired : ReducerBase<L, T> {
  using V = typename L::template Of<T>;
  using F64 = typename L::F64;
  using ReducerBase<L, T>::ReducerBase;
  static constexpr bool kTakesPairs = true;
  static constexpr bool kNarrow = std::is_same_v<T, float>;
  static constexpr int kParts = L::template kParts<T>;

  struct Block {
    std::conditional_t<kNarrow, Ball<L>, WideBall<L>> sums[kParts][Sums::kCount]{};
    V peak{};
  };

  struct State {
    F64 count{};
    F64 peak{};
    WideBall<L> sums[Sums::kCount]{};

    NDFOLD_INLINE void merge(const State& other) {
      count += other.count;
      peak = larger(peak, other.peak);
      NDFOLD_UNROLL
      for (int i = 0; i < Sums::kCount; ++i) sums[i] = sums[i] + other.sums[i];
    }
  };

  NDFOLD_INLINE Block open(V /*sample*/) const { return {}; }

  template <class Keep>
  NDFOLD_INLINE void add(Block& block, V x, V y, Keep keep) const {
    x = kept_or(keep, x, V{});
    y = kept_or(keep, y, V{});
    block.peak = L::max(magnitude(x), L::max(magnitude(y), block.peak));
    NDFOLD_UNROLL
    for (int part = 0; part < kParts; ++part) {
      Sums::template add<L>(block.sums[part], L::to_f64(x, part), L::to_f64(y, part));
    }
  }

  NDFOLD_INLINE State close(const Block& block, int part, const BlockInfo<L>& info) const {
    State state{info.count, L::to_f64(block.peak, part)};
    NDFOLD_UNROLL
    for (int i = 0; i < Sums::kCount; ++i) {
      if constexpr (kNarrow) {
        state.sums[i] = WideBall<L>::from(block.sums[part][i]);
      } else {
        state.sums[i] = block.sums[part][i];
      }
    }
    return state;
  }

  // Below this peak no 2^63 terms overflow, so a NaN among the sums was one among the inputs.
  NDFOLD_INLINE Verdict<L> finish(const State& state) const {
    const Verdict<L> verdict = Sums::finish(this->recipe, state.sums, state.count);
    return unless_rounded_on_load(verdict, this->recipe, state.peak)
        .overruled(is_nan(state.sums[0].high) & (state.peak < 0x1p450), splat<F64>(kNan));
  }
};

// As visit_reducer, for a recipe that takes pairs.
template <class L, class Visitor>
auto visit_paired_reducer(const Recipe& recipe, Visitor visitor) {
  const auto visit = [&]<class Sums>(Sums) {
    return recipe.is_narrow() ? visitor(std::type_identity<Paired<L, float, Sums>>{})
                              : visitor(std::type_identity<Paired<L, double, Sums>>{});
  };
  switch (recipe.statistic.second) {
    case Second::kFactor:
      return visit(DotSums{});
    case Second::kWeight:
      return recipe.statistic.finish == Finish::kTotal ? visit(DotSums{}) : visit(WeightedSums{});
    case Second::kGivenMean:
      return visit(DistanceSums{});
    case Second::kImaginaryPart:
      // N Q and |S|^2 cancel, so even float32 needs the wide sums.
      return visitor(std::type_identity<Paired<L, double, ComplexSums>>{});
    case Second::kNone:
      break;
  }
  refuse_recipe();
}

}  // namespace ndfold
