// Short slices are sorted, a vector of them at a time. A long one is sampled to bracket the wanted
// ranks, and one pass keeps only the keys inside. If that misses a rank, a second keeps them all.

#include "cpu/select/quantiles.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "cpu/select/quantile_results.h"
#include "cpu/select/sieve.h"
#include "cpu/tiles/driver.h"

namespace ndfold::cpu {
namespace {

struct QuantileJob {
  QuantileJob(const OrderedInput& slices, const Quantiles& quantiles, const Tensor& output,
              DType reads)
      : slices(slices),
        quantiles(quantiles),
        output(output),
        kernels(cpu::kernels().ranks(reads)),
        threads(threads_for(slices.elements())) {
    const std::int64_t length = slices.length();
    const std::int64_t columns = slices.plan.kept.main.extent;
    std::int64_t width = slices.plan.pattern == Pattern::kAcross ? tuning::kSlicesPerLine : 1;
    sorts = length <= tuning::kLongestNetwork && columns >= tuning::kSlicesPerLine / 2;
    if (sorts) {
      network = sorting_network(length);
      width = round_up(tuning::kScanTile / length, tuning::kSlicesPerLine);
    }
    width = std::min(width, columns);
    batches = Tiling(slices.plan.kept, width);
    span = sorts ? length : std::min(length, tuning::kOrderedTile / width);
    if (length >= tuning::kWorthSampling) {
      // This balances the cost of the sample against that of the keys which it lets through.
      const double root = std::cbrt(static_cast<double>(length));
      samples = std::min(static_cast<std::int64_t>(root * root / 4), span * width);
    }
  }

  const OrderedInput& slices;
  const Quantiles& quantiles;
  const Tensor& output;
  RankKernels kernels;
  int threads;
  bool sorts;
  std::vector<Comparator> network;
  Tiling batches;
  std::int64_t span;  // The positions in a tile.
  std::int64_t samples = 0;
};

// One thread's keys and buffers. Its pieces are spans of positions. See Note [Tiles].
template <class T>
class Finder {
 public:
  using Job = QuantileJob;
  using Key = IntegerOfSize<T>;

  explicit Finder(const QuantileJob& job)
      : job_(job),
        reader_(job.slices, dtype_of<T>(), job.batches.length() * job.span, scratch_),
        results_(job.slices, job.quantiles, job.output, job.batches.length()),
        selector_(job.kernels) {
    if (job.sorts) {
      sorted_ = scratch_.take<Key>(job.span * job.kernels.lanes);
    } else {
      sieves_.resize(job.batches.length());
    }
  }

  void compute(const Piece& batch, Team<Finder>& team) {
    if (job_.sorts) {
      sort(batch);
    } else {
      for (std::int64_t i = 0; i < batch.length; ++i) set_bracket(sieves_[i], slice_of(batch, i));
      sift(batch, 0, team);
      for (std::int64_t i = 0; i < batch.length; ++i) select(batch, i, team);
    }
    results_.store(batch, writer_);
  }

  void join(const Finder& leader) {
    sifted_ = leader.sifted_;
    first_sieve_ = leader.first_sieve_;
    for (std::int64_t i = first_sieve_; i < first_sieve_ + sifted_.length; ++i) {
      sieves_[i].reset_like(leader.sieves_[i]);
    }
  }

  void add(std::int64_t span) {
    const std::int64_t first = span * job_.span;
    const std::int64_t count = std::min(job_.span, job_.slices.length() - first);
    Rows values = reader_.along(sifted_, first, count);
    for (std::int64_t i = first_sieve_; i < first_sieve_ + sifted_.length; ++i) {
      sieves_[i].add(job_.kernels, values, count);
      values.data += values.stride;
    }
  }

  void merge(const Finder& helper) {
    for (std::int64_t i = first_sieve_; i < first_sieve_ + sifted_.length; ++i) {
      sieves_[i].merge(helper.sieves_[i]);
    }
  }

 private:
  Piece slice_of(const Piece& batch, std::int64_t i) const {
    Piece slice{batch.start, 1};
    slice.start.advance(job_.slices.plan.kept.main.stride, i);
    return slice;
  }

  void sort(const Piece& batch) {
    const std::int64_t lanes = job_.kernels.lanes;
    Rows values = reader_.across(batch, 0, job_.span);
    for (std::int64_t first = 0; first < batch.length; first += lanes) {
      const std::int64_t columns = std::min(lanes, batch.length - first);
      Key nans[kVectorPadding / sizeof(Key)];
      job_.kernels.sort_columns(values, job_.span, columns, job_.network.data(),
                                std::ssize(job_.network), sorted_, nans);
      for (std::int64_t i = 0; i < columns; ++i) {
        results_.set(batch, first + i, nans[i],
                     [&](std::int64_t rank) { return sorted_[rank * lanes + i]; });
      }
      values.data += columns * sizeof(T);
    }
  }

  // The number of samples below a quantile has a deviation of at most sqrt(count) / 2, and the
  // bracket reaches three of those to each side.
  void set_bracket(Sieve<Key>& sieve, const Piece& slice) {
    sieve.reset(kLeastKey<Key>, kGreatestKey<Key>);
    if (job_.samples == 0) return;
    const OrderedReader::Sample sample = reader_.sample(slice, job_.samples);
    sieve.add(job_.kernels, sample.values, job_.samples);
    const std::int64_t count = job_.samples - sieve.nans() - sample.masked;
    if (sieve.nans() > 0 && !job_.quantiles.skips_nan) return sieve.reset(0, 0);
    const auto [least, most] = std::ranges::minmax(job_.quantiles.q);
    const auto size = static_cast<double>(count);
    const double margin = 1.5 * std::sqrt(size) + 1;
    const auto low = static_cast<std::int64_t>(std::floor(least * size - margin));
    const auto high = static_cast<std::int64_t>(most * size + margin);
    ranks_ = {low, high};
    sieve.select(selector_, ranks_);
    sieve.reset(sieve.at(low), high < count ? sieve.at(high) : kGreatestKey<Key>);
  }

  void sift(const Piece& slices, std::int64_t first_sieve, Team<Finder>& team) {
    sifted_ = slices;
    first_sieve_ = first_sieve;
    team.read(divide_up(job_.slices.length(), job_.span));
  }

  void select(const Piece& batch, std::int64_t i, Team<Finder>& team) {
    Sieve<Key>& sieve = sieves_[i];
    ranks_.clear();
    for (const auto [rank, fraction] : results_.places(batch, i, sieve.nans())) {
      ranks_.push_back(rank);
      if (fraction > 0) ranks_.push_back(rank + 1);
    }
    if (!std::ranges::all_of(ranks_, [&](std::int64_t rank) { return sieve.holds(rank); })) {
      sieve.reset(kLeastKey<Key>, kGreatestKey<Key>);
      sift(slice_of(batch, i), i, team);
    }
    sieve.select(selector_, ranks_);
    results_.set(batch, i, sieve.nans(), [&](std::int64_t rank) { return sieve.at(rank); });
  }

  const QuantileJob& job_;
  Scratch scratch_;
  OrderedReader reader_;
  QuantileResults<T> results_;
  TileWriter writer_{scratch_};
  Selector<Key> selector_;
  Key* sorted_ = nullptr;
  std::vector<Sieve<Key>> sieves_;
  std::vector<std::int64_t> ranks_;
  // The slices that are being sifted, and the sieve of the first.
  Piece sifted_;
  std::int64_t first_sieve_ = 0;
};

template <class T>
void find_as(const OrderedInput& slices, const Quantiles& quantiles, const Tensor& output) {
  const QuantileJob job(slices, quantiles, output, dtype_of<T>());
  // A team's helpers wait while its leader selects, so one is formed only for want of batches.
  const Sharing sharing{job.threads, job.batches.count() < job.threads && !job.sorts};
  run_tiles<Finder<T>>(job, job.batches, sharing, [](Team<Finder<T>>& team, const Piece& batch) {
    team.leader().compute(batch, team);
  });
}

}  // namespace

void find_quantiles(const OrderedInput& slices, const Quantiles& quantiles, const Tensor& output) {
  const auto fits = [&](DType wider) { return can_cast(slices.cast, wider); };
  if (fits(DType::kInt32)) return find_as<std::int32_t>(slices, quantiles, output);
  if (fits(DType::kInt64)) return find_as<std::int64_t>(slices, quantiles, output);
  if (fits(DType::kUInt64)) return find_as<std::uint64_t>(slices, quantiles, output);
  if (fits(DType::kFloat32)) return find_as<float>(slices, quantiles, output);
  find_as<double>(slices, quantiles, output);
}

}  // namespace ndfold::cpu
