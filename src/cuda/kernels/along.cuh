#pragma once

// The kernel for runs: a group of neighbouring threads, from four to a whole block, reads each.

#include "cuda/kernels/loaders.cuh"
#include "cuda/kernels/merge.cuh"

namespace ndfold::cuda {

// This thread's summary of the `count` elements from number `first` on in a stretch. The count is a
// multiple of the loader's width.
template <class Loader, class R, class Opening>
__device__ __forceinline__ typename R::State read_run(const Reducing<R>& reducing,
                                                      const Opening& opening, Cursor origin,
                                                      const Stretch& stretch, int first,
                                                      int count) {
  constexpr int kWidth = Loader::kWidth;
  const Job& job = reducing.job;
  const Offsets& stride = job.layout.reduced.main.stride;
  const int sharers = job.deal.sharers;
  const int sharer = static_cast<int>(threadIdx.x) & (sharers - 1);
  first += sharer * kWidth;

  typename Reducing<R>::Counted blocks[1] = {{reducing.reducer.open(opening), 0}};
  reducing.template read<Loader>(blocks, origin.moved(stretch.start).moved(stride, first), stride,
                                 sharers * kWidth, share_of(count / kWidth, sharer, sharers));
  const auto& counted = blocks[0];

  // A thread's steps are not evenly spaced, so a position is closed as a step and placed
  // afterwards.
  auto state = reducing.reducer.close(counted.block, 0, {static_cast<double>(counted.count), 0, 1});
  if constexpr (requires { state.position; }) {
    const std::int64_t step = state.position;
    if (counted.count > 0) {
      state.position = stretch.start.index +
                       (first + step / kWidth * sharers * kWidth + step % kWidth) * stride.index;
    }
  }
  return state;
}

// Wide loads take the aligned middle of a stretch, and single ones its two edges.
template <class Loader, class R, class Opening>
__device__ __forceinline__ void read_stretch(const Reducing<R>& reducing, const Opening& opening,
                                             Cursor origin, const Stretch& stretch,
                                             typename R::State& state) {
  int head = 0;
  int middle = stretch.length;
  if constexpr (Loader::kWidth > 1) {
    const auto address = reinterpret_cast<std::uintptr_t>(origin.moved(stretch.start).input);
    const auto to_boundary =
        static_cast<int>((0 - address) % Loader::kBytes / Loader::Single::kBytes);
    head = smaller(to_boundary, stretch.length);
    middle = (stretch.length - head) / Loader::kWidth * Loader::kWidth;
    NDFOLD_NO_UNROLL
    for (int edge = 0; edge < 2; ++edge) {
      const int first = edge == 0 ? 0 : head + middle;
      const int count = edge == 0 ? head : stretch.length - first;
      if (count == 0) continue;
      state.merge(
          read_run<typename Loader::Single>(reducing, opening, origin, stretch, first, count));
    }
  }
  state.merge(read_run<Loader>(reducing, opening, origin, stretch, head, middle));
}

template <class R, class Loader>
__global__ __launch_bounds__(kMaxBlockThreads,
                             kResidentBlocks) void reduce_along(const __grid_constant__ Job job) {
  const Deal& deal = job.deal;
  const Reducing<R> reducing(job);
  const std::int64_t task = job.first_task + blockIdx.x;
  std::int64_t group = task;
  const std::int64_t split = take_digit(group, deal.splits);
  const std::int64_t output = group * deal.columns + static_cast<int>(threadIdx.x) / deal.sharers;
  const bool exists = output < job.layout.kept.size;

  typename R::State state{};
  const Offsets place = job.layout.locate(job.layout.kept, exists ? output : 0);
  if (exists) {
    const Cursor origin = Cursor{job.operands.input.data}.moved(place);
    const auto opening = reducing.template opening<Loader>(origin, place.index);
    for (std::int64_t piece = split; piece < deal.pieces; piece += deal.splits) {
      read_stretch<Loader>(reducing, opening, origin, stretch_of_piece(job, piece), state);
    }
  }
  merge_neighbours(state, deal.sharers);
  if (exists && (threadIdx.x & (deal.sharers - 1)) == 0) deliver<R>(job, state, split, place.index);
}

}  // namespace ndfold::cuda
