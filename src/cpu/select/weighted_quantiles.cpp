// Each slice is sorted with its weights. A quantile is the first element whose share, the exact
// weight so far over the exact total, rounds to q or more. Plain running sums settle most shares.

#include "cpu/select/weighted_quantiles.h"

#include <cstring>
#include <optional>
#include <vector>

#include "core/fail.h"
#include "cpu/runtime/tasks.h"
#include "cpu/select/sort_by_key.h"
#include "cpu/select/wide_keys.h"
#include "cpu/tiles/writer.h"
#include "exact/rounding.h"
#include "exact/wide_accumulator.h"

namespace ndfold::cpu {
namespace {

struct WeightedJob {
  const OrderedInput& slices;
  const Tensor& weights;
  const Quantiles& quantiles;
  const Tensor& output;
  Tiling batches;
};

class WeightedFinder {
 public:
  explicit WeightedFinder(const WeightedJob& job) : job_(job), keys_(job.slices.input.dtype()) {}

  void run(std::int64_t task) {
    poll_interrupt();
    const Piece slice = job_.batches[task];
    const bool has_result = collect(slice.start);
    if (has_result) prepare();
    const DimGroup& kept = job_.slices.plan.kept;
    for (std::int64_t i = 0; i < std::ssize(job_.quantiles.q); ++i) {
      std::int64_t result = keys_.reads() == DType::kFloat64 ? bits(kNan) : 0;
      if (has_result) result = keys_.turned(entries_[find(job_.quantiles.q[i])].key);
      writer_.write_batch(&result, keys_.reads(), kept, slice, job_.output, i * kept.size);
    }
  }

 private:
  static std::int64_t word_at(const Tensor& tensor, std::int64_t offset) {
    std::int64_t word = 0;
    std::memcpy(&word, tensor.data() + offset, sizeof word);
    return word;
  }

  // Gathers the elements that have weight, and tells whether the slice's quantiles are among them.
  bool collect(const Offsets& start) {
    const OrderedInput& slices = job_.slices;
    entries_.clear();
    bool has_values = false;
    bool has_weight = false;
    bool has_nan = false;
    for (std::int64_t position = 0; position < slices.length(); ++position) {
      Offsets place = locate(slices.plan.reduced, position);
      place.advance(start, 1);
      if (slices.mask != nullptr &&
          (slices.mask->data()[place.bytes[kMask]] != std::byte{0}) == slices.mask_inverted) {
        continue;
      }
      const std::int64_t value = word_at(slices.input, place.bytes[kInput]);
      const auto weight = reinterpret<double>(word_at(job_.weights, place.bytes[kSecond]));
      if (weight < 0) fail(ErrorKind::kValue, "weights cannot be negative, got ", weight);
      if (keys_.is_missing(value) && job_.quantiles.skips_nan) continue;
      if (!(weight < kInfinity)) fail(ErrorKind::kValue, "weights must be finite, got ", weight);
      has_values = true;
      has_weight |= weight > 0;
      has_nan |= keys_.is_missing(value);
      if (weight > 0) entries_.push_back({keys_.turned(value), bits(weight)});
    }
    if (has_values && !has_weight) fail(ErrorKind::kValue, "the weights of a slice are all zero");
    return has_values && !has_nan;
  }

  double weight(std::int64_t rank) const { return reinterpret<double>(entries_[rank].word); }

  void prepare() {
    sort_by_key(entries_, spare_);
    running_.resize(entries_.size());
    double total = 0;
    for (std::int64_t rank = 0; rank < std::ssize(entries_); ++rank) {
      running_[rank] = total += weight(rank);
    }
    summed_.reset();
  }

  double exact_share(std::int64_t rank) {
    if (!summed_) {
      so_far_ = {};
      for (const Keyed& entry : entries_) so_far_.add(Term::of(reinterpret<double>(entry.word)));
      so_far_.magnitude(ratio_.denominator);
      summed_ = std::ssize(entries_);
    }
    for (; *summed_ <= rank; ++*summed_) so_far_.add(Term::of(weight(*summed_)));
    for (; *summed_ > rank + 1; --*summed_) so_far_.add(Term::of(-weight(*summed_ - 1)));
    so_far_.magnitude(ratio_.numerator);
    return ratio_.round(FloatFormat{});
  }

  // Both sums of n positive terms err by under nu of themselves, and their quotient adds u. The
  // slack doubles that, which covers the rest, and its last term covers underflow.
  bool reaches(std::int64_t rank, double q) {
    // NumPy compares in q's dtype, and takes no share of zero.
    const auto is_enough = [&](double share) {
      const auto rounded = Scalar(share).cast(job_.quantiles.q_dtype).as<double>();
      return rounded >= q && rounded > 0;
    };
    if (running_.back() < kInfinity) {
      const double share = running_[rank] / running_.back();
      const double slack =
          4 * kRoundoff * static_cast<double>(running_.size() + 1) * share + 0x1p-1000;
      if (is_enough(share - slack)) return true;
      if (!is_enough(share + slack)) return false;
    }
    return is_enough(exact_share(rank));
  }

  std::int64_t find(double q) {
    std::int64_t low = 0;
    for (std::int64_t high = std::ssize(entries_) - 1; low < high;) {
      const std::int64_t middle = low + (high - low) / 2;
      if (reaches(middle, q)) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }

  const WeightedJob& job_;
  WideKeys keys_;
  Scratch scratch_;
  TileWriter writer_{scratch_};
  std::vector<Keyed> entries_;
  std::vector<Keyed> spare_;
  std::vector<double> running_;
  WideSumAccumulator so_far_;
  std::optional<std::int64_t> summed_;  // How many weights that holds, once the total is known.
  ExactRatio ratio_;
};

}  // namespace

void find_weighted_quantiles(const OrderedInput& slices, const Tensor& weights,
                             const Quantiles& quantiles, const Tensor& output) {
  const WeightedJob job{slices, weights, quantiles, output, {slices.plan.kept, 1}};
  share_tasks<WeightedFinder>(job, job.batches.count(), threads_for(slices.elements()),
                              [](WeightedFinder& finder, std::int64_t task) { finder.run(task); });
}

}  // namespace ndfold::cpu
