#include "cpu/kernels/entries.h"
#include "cpu/kernels/softmax/sweeps.h"
#include "softmax/normalization.h"
#include "softmax/softmax.h"

namespace ndfold::cpu::NDFOLD_ISA {
namespace {

// Stages that differ only in how they settle share one sweep.
template <TallyKind kWhich>
struct Surveying : Stage {
  static constexpr TallyKind kTally = kWhich;
  static constexpr bool kSurveys = true;
};

template <class S, class T>
StageKernels kernels_of(bool along) {
  StageKernels stage{.takes_parameters = S::kTakesParameters, .writes = S::kWrites};
  if constexpr (S::kSurveys) {
    stage.sweep = along ? survey_along<S::kTally, T> : sweep_across<Surveying<S::kTally>, T>;
  } else {
    stage.sweep = along ? sweep_along<S, T> : sweep_across<S, T>;
  }
  if constexpr (S::kTally != TallyKind::kNothing) {
    stage.clear = clear_tallies<S::kTally>;
    stage.merge = merge_tallies<S::kTally>;
    stage.settle = settle_states<S>;
  }
  return stage;
}

template <class T, class... S>
SweepProgram program_of(bool along) {
  return {sizeof...(S), {kernels_of<S, T>(along)...}};
}

// Stages that never sum a long slice on the coarse grid come from kShort, and are compiled once.
template <Precision kPrecision, Precision kShort, class T>
SweepProgram program_in(SweepRequest request) {
  using Soft = SoftmaxStages<VectorLanes, kPrecision>;
  using Short = SoftmaxStages<VectorLanes, kShort>;
  using TopTwo = typename Short::TopTwo;
  using Rest = typename Soft::Rest;
  using Layer = NormalizationStages<VectorLanes, kShort, true>;
  using LayerSums = NormalizationStages<VectorLanes, kPrecision, true>;
  using Rms = NormalizationStages<VectorLanes, kShort, false>;
  using RmsSums = NormalizationStages<VectorLanes, kPrecision, false>;
  const bool along = request.along;
  switch (request.function) {
    case SweepFunction::kLogSumExp:
      return program_of<T, TopTwo, Rest>(along);
    case SweepFunction::kLogSoftmax:
      return program_of<T, TopTwo, Rest, typename Short::LogShares>(along);
    case SweepFunction::kSoftTargetLoss:
      return program_of<T, TopTwo, Rest, typename Short::LossSpan, typename Short::LossSum>(along);
    case SweepFunction::kSoftmax:
      if (request.in_one_tile) {
        return {3,
                {kernels_of<typename Short::Top, T>(along),
                 kernels_of<typename Short::template Terms<true>, T>(along),
                 kernels_of<typename Short::template Shares<true>, double>(along)}};
      }
      return program_of<T, typename Short::Top, typename Soft::template Terms<false>,
                        typename Short::template Shares<false>>(along);
    case SweepFunction::kLayerNorm:
      if constexpr (kPrecision == Precision::kNarrow) {
        return program_of<T, typename Layer::Middle, typename Layer::Moments,
                          typename Layer::Normalized>(along);
      } else {
        return program_of<T, typename Layer::Span, typename LayerSums::Mean,
                          typename LayerSums::Squares, typename Layer::Normalized>(along);
      }
    default:
      return program_of<T, typename Rms::Span, typename RmsSums::Squares, typename Rms::Normalized>(
          along);
  }
}

SweepProgram program(SweepRequest request) {
  using enum Precision;
  static_assert(2 * tuning::kSweptTile <= kLongestCoarseSlice);
  if (request.precision == kWide) return program_in<kWide, kWide, double>(request);
  if (request.precision == kNarrow) return program_in<kNarrow, kNarrow, float>(request);
  return program_in<kLongNarrow, kNarrow, float>(request);
}

}  // namespace

const SweepKernels kSweepKernels{program};

}  // namespace ndfold::cpu::NDFOLD_ISA
