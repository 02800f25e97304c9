// Short windows are kept sorted in lanes. For longer ones, a stretch of a series is sorted once,
// with the window before it. A window is then a set of ranks, in which each quantile keeps a cursor
// that moves about one member at a step.

#include <algorithm>
#include <vector>

#include "cpu/runtime/interrupt.h"
#include "cpu/runtime/tasks.h"
#include "cpu/select/sort_by_key.h"
#include "cpu/select/wide_keys.h"
#include "cpu/windows/rank_set.h"
#include "cpu/windows/rolling.h"
#include "cpu/windows/strips.h"

namespace ndfold::cpu {
namespace {

struct RankedJob {
  const Windows& windows;
  const LaneStrips& strips;
  std::span<const RollingQuantile> quantiles;
};

class SortedSlider {
 public:
  explicit SortedSlider(const RankedJob& job)
      : job_(job),
        extents_(job.windows.extents),
        keys_(job.windows.input.dtype()),
        chunk_(job.strips.tile_outputs()),
        counts_(extents_.longest() + 1),
        tiles_(job.strips, keys_.reads(), chunk_ + extents_.longest(), scratch_),
        starts_(scratch_.take<std::int64_t>(chunk_)),
        pairs_(scratch_.take<RankedPair>(chunk_ * job.strips.most_lanes())),
        results_(scratch_.take<double>(chunk_ * job.strips.most_lanes())) {
    for (const RollingQuantile& wanted : job.quantiles) {
      for (std::int64_t count = 0; count < counts_; ++count) {
        const Place place =
            count == 0 ? Place{} : place_of(wanted.q, wanted.q_dtype, count, wanted.method);
        ranks_.push_back(place.rank);
        fractions_.push_back(place.fraction);
      }
    }
  }

  void run(std::int64_t task) {
    const LaneStrip strip = job_.strips[task];
    const std::int64_t least = std::max<std::int64_t>(job_.windows.min_count, 1);
    for (std::int64_t first = strip.first; first < strip.stop; first += chunk_) {
      const std::int64_t outputs = std::min(chunk_, strip.stop - first);
      extents_.find_starts(first, outputs, starts_);
      const std::int64_t origin = starts_[0];
      const std::int64_t rows = extents_.stop(first + outputs - 1) - origin;
      const WindowTile tile{reinterpret_cast<const double*>(tiles_.read(strip, origin, rows)),
                            rows,
                            strip.lanes,
                            starts_,
                            origin,
                            first + extents_.after() - origin,
                            outputs};
      for (std::int64_t k = 0; k < std::ssize(job_.quantiles); ++k) {
        kernels().windows->sort(tile, keys_.reads(), &ranks_[k * counts_], pairs_);
        const double* fractions = &fractions_[k * counts_];
        for (std::int64_t i = 0; i < outputs * strip.lanes; ++i) {
          const auto [lower, upper, count] = pairs_[i];
          results_[i] = count < least ? kNan : keys_.between(lower, upper, fractions[count]);
        }
        const RollingQuantile& wanted = job_.quantiles[k];
        tiles_.write(strip, first, outputs, results_, wanted.output, wanted.plane);
      }
    }
  }

 private:
  const RankedJob& job_;
  const WindowExtents& extents_;
  WideKeys keys_;
  std::int64_t chunk_;
  std::int64_t counts_;  // How many numbers of values a window can have.
  Scratch scratch_;
  StripTiles tiles_;
  std::int64_t* starts_;
  RankedPair* pairs_;
  double* results_;
  // The place of each quantile, for each number of values.
  std::vector<std::int64_t> ranks_;
  std::vector<double> fractions_;
};

class RankedSlider {
 public:
  explicit RankedSlider(const RankedJob& job)
      : job_(job),
        extents_(job.windows.extents),
        keys_(job.windows.input.dtype()),
        chunk_(job.strips.tile_outputs()),
        tiles_(job.strips, keys_.reads(), chunk_, scratch_),
        starts_(chunk_),
        results_(chunk_ * job.quantiles.size()) {}

  void run(std::int64_t task) {
    const LaneStrip strip = job_.strips[task];
    extents_.find_starts(strip.first, 1, starts_.data());
    origin_ = start_ = stop_ = starts_[0];
    rank_values(strip, extents_.stop(strip.stop - 1));
    members_.reset(std::ssize(sorted_));
    cursors_.assign(job_.quantiles.size(), {});
    count_ = 0;
    for (std::int64_t first = strip.first; first < strip.stop; first += chunk_) {
      poll_interrupt();
      const std::int64_t outputs = std::min(chunk_, strip.stop - first);
      extents_.find_starts(first, outputs, starts_.data());
      for (std::int64_t i = 0; i < outputs; ++i) {
        for (const std::int64_t stop = extents_.stop(first + i); stop_ < stop;) move(stop_++, 1);
        while (start_ < starts_[i]) move(start_++, -1);
        for (std::size_t k = 0; k < cursors_.size(); ++k) results_[k * chunk_ + i] = quantile(k);
      }
      for (std::size_t k = 0; k < cursors_.size(); ++k) {
        const RollingQuantile& wanted = job_.quantiles[k];
        tiles_.write(strip, first, outputs, &results_[k * chunk_], wanted.output, wanted.plane);
      }
    }
  }

 private:
  static constexpr std::int64_t kNoRank = -1;

  struct Cursor {
    std::int64_t rank = 0;
    std::int64_t below = 0;  // The members of lower rank.
    std::int64_t count = 0;  // Of the window that `place` is for.
    Place place = {};
  };

  void rank_values(const LaneStrip& strip, std::int64_t stop) {
    sorted_.clear();
    sorted_.reserve(stop - origin_);
    for (std::int64_t first = origin_; first < stop; first += chunk_) {
      const std::int64_t count = std::min(chunk_, stop - first);
      const auto* words = reinterpret_cast<const std::int64_t*>(tiles_.read(strip, first, count));
      for (std::int64_t i = 0; i < count; ++i) {
        if (!keys_.is_missing(words[i])) sorted_.push_back({keys_.turned(words[i]), first + i});
      }
    }
    sort_by_key(sorted_, spare_);
    ranks_.assign(stop - origin_, kNoRank);
    for (std::int64_t rank = 0; rank < std::ssize(sorted_); ++rank) {
      ranks_[sorted_[rank].word - origin_] = rank;
    }
  }

  // Lets a position enter the window, or with a negative `change` leave it.
  void move(std::int64_t position, std::int64_t change) {
    const std::int64_t rank = ranks_[position - origin_];
    if (rank == kNoRank) return;
    if (change > 0) {
      members_.insert(rank);
    } else {
      members_.erase(rank);
    }
    count_ += change;
    for (Cursor& cursor : cursors_) cursor.below += change * std::int64_t{rank < cursor.rank};
  }

  double quantile(std::size_t k) {
    if (count_ == 0 || count_ < job_.windows.min_count) return kNan;
    Cursor& cursor = cursors_[k];
    if (cursor.count != count_) {
      const RollingQuantile& wanted = job_.quantiles[k];
      cursor.place = place_of(wanted.q, wanted.q_dtype, count_, wanted.method);
      cursor.count = count_;
    }
    const auto [wanted, fraction] = cursor.place;
    std::uint64_t rank = cursor.rank;
    for (; cursor.below > wanted; --cursor.below) rank = members_.last_up_to(rank - 1);
    rank = members_.first_from(rank);
    for (; cursor.below < wanted; ++cursor.below) rank = members_.first_from(rank + 1);
    cursor.rank = static_cast<std::int64_t>(rank);
    const std::uint64_t next = fraction > 0 ? members_.first_from(rank + 1) : rank;
    return keys_.between(sorted_[rank].key, sorted_[next].key, fraction);
  }

  const RankedJob& job_;
  const WindowExtents& extents_;
  WideKeys keys_;
  std::int64_t chunk_;
  Scratch scratch_;
  StripTiles tiles_;
  std::vector<std::int64_t> starts_;
  std::vector<double> results_;
  std::vector<Keyed> sorted_;  // With their positions.
  std::vector<Keyed> spare_;
  std::vector<std::int64_t> ranks_;  // Of each position from `origin_` on.
  std::int64_t origin_ = 0;
  RankSet members_;
  std::vector<Cursor> cursors_;
  // The window, and the number of its values.
  std::int64_t start_ = 0;
  std::int64_t stop_ = 0;
  std::int64_t count_ = 0;
};

template <class Worker>
void roll_by(const RankedJob& job) {
  share_tasks<Worker>(job, job.strips.count(), threads_for(job.windows.input.size()),
                      [](Worker& worker, std::int64_t task) { worker.run(task); });
}

}  // namespace

void roll_quantiles(const Windows& windows, std::span<const RollingQuantile> quantiles) {
  const LaneStrips in_lanes(windows.input, windows.axis, windows.extents, LaneUse::kSegments);
  // Narrow vectors also lack a minimum of 64-bit integers, so their width counts twice.
  const std::int64_t lanes = kernels().windows->lanes;
  const std::int64_t longest =
      tuning::kSortedWindow * lanes * std::min(lanes, in_lanes.most_lanes());
  if (windows.extents.longest() <=
      std::min(longest / std::ssize(quantiles), tuning::kShortWindow)) {
    return roll_by<SortedSlider>({windows, in_lanes, quantiles});
  }
  const LaneStrips singly(windows.input, windows.axis, windows.extents, LaneUse::kOneLane);
  roll_by<RankedSlider>({windows, singly, quantiles});
}

}  // namespace ndfold::cpu
