#pragma once

#include <cstdint>
#include <vector>

#include "cpu/select/interpolation.h"
#include "cpu/select/quantiles.h"
#include "cpu/select/rank_kernels.h"
#include "cpu/tiles/writer.h"

namespace ndfold::cpu {

// Knows which ranks a slice's quantiles need, and turns the keys there into results.
template <class T>
class QuantileResults {
 public:
  QuantileResults(const OrderedInput& slices, const Quantiles& quantiles, const Tensor& output,
                  std::int64_t width)
      : slices_(slices),
        quantiles_(quantiles),
        output_(output),
        width_(width),
        // Integers that are only picked must not pass through float64.
        gives_(is_floating(output.dtype()) ? DType::kFloat64 : dtype_of<Whole>()),
        results_(quantiles.q.size() * width) {}

  // For a batch's `slice` with so many NaN: one for each q, or none if its results are NaN.
  const std::vector<Place>& places(const Piece& batch, std::int64_t slice, std::int64_t nans) {
    std::int64_t count = nans > 0 && !quantiles_.skips_nan ? 0 : slices_.length() - nans;
    if (quantiles_.masked != nullptr && count > 0) {
      count -= quantiles_.masked[batch.start.index + slice * slices_.plan.kept.main.stride.index];
    }
    if (count == count_) return places_;
    count_ = count;
    places_.clear();
    if (count == 0) return places_;
    for (const double q : quantiles_.q) {
      places_.push_back(place_of(q, quantiles_.q_dtype, count, quantiles_.method));
    }
    return places_;
  }

  // Computes the results of a batch's `slice`, from its key at each rank.
  template <class KeyAt>
  void set(const Piece& batch, std::int64_t slice, std::int64_t nans, const KeyAt& key_at) {
    const std::vector<Place>& wanted = places(batch, slice, nans);
    const auto value_at = [&](std::int64_t rank) {
      return reinterpret<T>(reorder<T>(key_at(rank)));
    };
    for (std::size_t i = 0; i < quantiles_.q.size(); ++i) {
      std::int64_t& result = results_[i * width_ + slice];
      if (wanted.empty()) {
        result = gives_ == DType::kFloat64 ? bits(kNan) : 0;
      } else if (const auto [rank, fraction] = wanted[i]; fraction > 0) {
        result = bits(interpolate(value_at(rank), value_at(rank + 1), fraction));
      } else if (gives_ == DType::kFloat64) {
        result = bits(static_cast<double>(value_at(rank)));
      } else {
        result = static_cast<std::int64_t>(value_at(rank));
      }
    }
  }

  void store(const Piece& batch, TileWriter& writer) const {
    const DimGroup& kept = slices_.plan.kept;
    for (std::int64_t i = 0; i < std::ssize(quantiles_.q); ++i) {
      writer.write_batch(&results_[i * width_], gives_, kept, batch, output_, i * kept.size);
    }
  }

 private:
  using Whole = std::conditional_t<std::is_unsigned_v<T>, std::uint64_t, std::int64_t>;

  const OrderedInput& slices_;
  const Quantiles& quantiles_;
  const Tensor& output_;
  std::int64_t width_;
  DType gives_;
  std::vector<std::int64_t> results_;
  std::vector<Place> places_;
  std::int64_t count_ = -1;  // That `places_` are for.
};

}  // namespace ndfold::cpu
