#pragma once

// Loops and sums over one row, in the order of Note [Gradients of rows].

#include "cpu/kernels/softmax/written.h"
#include "cpu/softmax/gradient_kernels.h"

namespace ndfold::cpu::NDFOLD_ISA {

inline constexpr int kStrandParts = kGradientStrands / kLanes<double>;

struct StrandSum {
  F64 parts[kStrandParts] = {};

  // Adds strand i + 8 to strand i, then i + 4, and so on.
  NDFOLD_INLINE double total() const {
    StrandSum sum = *this;
    NDFOLD_UNROLL
    for (int half = kStrandParts / 2; half > 0; half /= 2) {
      NDFOLD_UNROLL
      for (int part = 0; part < half; ++part) sum.parts[part] += sum.parts[part + half];
    }
    return of_lanes<kLanes<double> / 2>(sum.parts[0]);
  }

 private:
  template <int kDistance>
  static NDFOLD_INLINE double of_lanes(F64 x) {
    x += pick_lanes<kLanes<double>, kDistance, 1>(x, x);
    if constexpr (kDistance > 1) return of_lanes<kDistance / 2>(x);
    return x[0];
  }
};

// One vector's place in a row. Only at the end of the row are some of its lanes missing.
template <bool kPartial>
struct VectorAt {
  std::int64_t column;
  int part;  // Of the strands.
  int count = kLanes<double>;

  NDFOLD_INLINE F64 read(const std::byte* floats) const {
    const std::byte* at = floats + column * std::int64_t{sizeof(float)};
    if constexpr (!kPartial) return VectorLanes::load_as_f64(at, 0);
    return VectorLanes::to_f64(load_partial<float, float>(at, count, nullptr), 0);
  }

  NDFOLD_INLINE F64 read(const double* padded) const { return load_bytes<F64>(padded + column); }
  NDFOLD_INLINE void write(double* padded, F64 x) const { store_bytes(padded + column, x); }

  NDFOLD_INLINE F64 existing(F64 x) const {
    if constexpr (!kPartial) return x;
    return lane_numbers<std::int64_t>() < count ? x : F64{};
  }

  NDFOLD_INLINE void add(StrandSum& sum, F64 term) const { sum.parts[part] += existing(term); }
  NDFOLD_INLINE void add_aside(StrandSum& sum, F64 term) const {
    sum.parts[part] = VectorLanes::add_aside(existing(term), sum.parts[part]);
  }
};

template <class Step>
NDFOLD_INLINE void for_last_vectors(std::int64_t length, const Step& step) {
  const std::int64_t start = length & -kGradientStrands;
  NDFOLD_UNROLL
  for (int part = 0; part < kStrandParts; ++part) {
    const std::int64_t column = start + part * kLanes<double>;
    const auto count = static_cast<int>(smaller<std::int64_t>(kLanes<double>, length - column));
    if (count > 0) step(VectorAt<true>{column, part, count});
  }
}

// Calls `step` with the VectorAt of each vector of a row from `start` on, and `fetch` with a column
// of each cache line of float32.
template <class Step, class Fetch>
NDFOLD_INLINE void for_each_vector(std::int64_t length, const Step& step, const Fetch& fetch,
                                   std::int64_t start = 0) {
  for (std::int64_t column = start; column + kGradientStrands <= length;
       column += kGradientStrands) {
    fetch(column);
    NDFOLD_UNROLL
    for (int part = 0; part < kStrandParts; ++part) {
      step(VectorAt<false>{column + part * kLanes<double>, part});
    }
  }
  for_last_vectors(length, step);
}

// The same, as step(at, value(at)), for a value whose chain of arithmetic is longer than a
// processor looks ahead. Several are computed side by side.
template <class Value, class Step, class Fetch>
NDFOLD_INLINE void for_each_value(std::int64_t length, const Value& value, const Step& step,
                                  const Fetch& fetch) {
  constexpr int kTogether = 8;
  constexpr std::int64_t kTurn = kTogether * kLanes<double>;
  std::int64_t column = 0;
  for (; column + kTurn <= length; column += kTurn) {
    const auto at = [column](int i) {
      return VectorAt<false>{column + i * kLanes<double>, i % kStrandParts};
    };
    F64 values[kTogether];
    NDFOLD_UNROLL
    for (int i = 0; i < kTogether; ++i) values[i] = value(at(i));
    NDFOLD_UNROLL
    for (int i = 0; i < kTogether; ++i) {
      if (i % kStrandParts == 0) fetch(at(i).column);
      step(at(i), values[i]);
    }
  }
  for_each_vector(
      length, [&](auto at) { step(at, value(at)); }, fetch, column);
}

// The same, and writes what `value` gives.
template <class Value, class Fetch>
NDFOLD_INLINE void write_row(std::byte* row, DType dtype, std::int64_t length, const Value& value,
                             const Fetch& fetch) {
  for (std::int64_t column = 0; column + kGradientStrands <= length; column += kGradientStrands) {
    fetch(column);
    F64 values[kStrandParts];
    NDFOLD_UNROLL
    for (int part = 0; part < kStrandParts; ++part) {
      values[part] = mended(value(VectorAt<false>{column + part * kLanes<double>, part}));
    }
    write_vectors(row, dtype, column, values);
  }
  for_last_vectors(length, [&](VectorAt<true> at) {
    write_vector<true>(row, dtype, at.column, mended(value(at)), at.count);
  });
}

}  // namespace ndfold::cpu::NDFOLD_ISA
