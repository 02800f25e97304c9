#include "cpu/select/histogram.h"

#include <algorithm>
#include <array>
#include <vector>

#include "cpu/tiles/driver.h"
#include "cpu/tiles/loops.h"
#include "cpu/tiles/ordered_reader.h"

namespace ndfold::cpu {
namespace {

template <class T, class Edge>
struct Bins {
  const Edge* edges;
  std::int64_t count;
  T least;
  T most;

  // Arithmetic guesses the bin as if all were equally wide, but only the edges decide.
  // It calls take(i, bin) for each value that has a bin.
  template <class Take>
  void find(const std::byte* values, std::int64_t length, const Take& take) const {
    const Bins self = *this;  // A copy that the stores cannot alias.
    const Edge first = edges[0];
    const Edge last = edges[count];
    const auto origin = static_cast<double>(first);
    const double scale = static_cast<double>(count) / (static_cast<double>(last) - origin);
    const auto last_bin = static_cast<double>(count - 1);
    for (std::int64_t i = 0; i < length; ++i) {
      const T value = element_at<T>(values, i);
      if (std::is_integral_v<T> && (value < self.least || value > self.most)) continue;
      const auto x = static_cast<Edge>(value);
      if (!(x >= first && x <= last)) continue;
      const double guess = smaller((static_cast<double>(x) - origin) * scale, last_bin);
      auto bin = static_cast<std::int64_t>(guess);
      if (x < self.edges[bin] || x >= self.edges[bin + 1]) bin = self.search(x);
      take(i, bin);
    }
  }

  std::int64_t search(Edge x) const {
    return std::upper_bound(edges, edges + count, x) - edges - 1;
  }
};

// One thread's counts. The whole input is one batch. See Note [Tiles].
template <class T, class Edge>
class BinCounter {
 public:
  struct Job {
    OrderedInput input;
    Bins<T, Edge> bins;
    std::int64_t piece_length;
  };

  explicit BinCounter(const Job& job)
      : job_(job),
        reader_(job.input, dtype_of<T>(), job.piece_length, scratch_),
        counts_(job.bins.count) {}

  const std::vector<std::int64_t>& counts() const { return counts_; }

  void join(const BinCounter& /*leader*/) { std::ranges::fill(counts_, 0); }

  void add(std::int64_t piece) {
    const std::int64_t first = piece * job_.piece_length;
    const std::int64_t length = std::min(job_.piece_length, job_.input.length() - first);
    job_.bins.find(
        reader_.along({{}, 1}, first, length).data, length,
        [counts = counts_.data()](std::int64_t /*i*/, std::int64_t bin) { ++counts[bin]; });
  }

  void merge(const BinCounter& helper) {
    std::ranges::transform(counts_, helper.counts_, counts_.begin(), std::plus());
  }

 private:
  const Job& job_;
  Scratch scratch_;
  OrderedReader reader_;
  std::vector<std::int64_t> counts_;
};

template <class T, class Edge>
void count_as(const Tensor& x, const Bins<T, Edge>& bins, const Tensor& counts) {
  const Plan plan =
      make_ordered_plan(x.shape(), ~AxisSet{}, std::array{&x.strides()}, /*in_order=*/false);
  const typename BinCounter<T, Edge>::Job job{
      {plan, x, x.dtype()}, bins, std::clamp<std::int64_t>(x.size(), 1, tuning::kScanTile)};
  // Each thread has counts of its own, so it needs more elements than there are bins.
  const std::int64_t threads =
      std::clamp<std::int64_t>(x.size() / counts.size(), 1, threads_for(x.size()));
  Team<BinCounter<T, Edge>> team(job, static_cast<int>(threads));
  team.read(divide_up(x.size(), job.piece_length));
  std::ranges::copy(team.leader().counts(), reinterpret_cast<std::int64_t*>(counts.mutable_data()));
}

template <class Visit>
auto visit_bins(DType values, const BinEdges& given, const Visit& visit) {
  const auto with = [&]<class T, class Edge>(T, Edge) {
    return visit(Bins<T, Edge>{reinterpret_cast<const Edge*>(given.edges.data()),
                               given.edges.size() - 1, given.least.as<T>(), given.most.as<T>()});
  };
  const auto of_integers = [&]<class T>(T) {
    return given.edges.dtype() == DType::kFloat64 ? with(T{}, double{}) : with(T{}, T{});
  };
  if (values == DType::kInt64) return of_integers(std::int64_t{});
  return values == DType::kUInt64 ? of_integers(std::uint64_t{}) : with(double{}, double{});
}

}  // namespace

void count_in_bins(const Tensor& x, const BinEdges& edges, const Tensor& counts) {
  visit_bins(x.dtype(), edges, [&](const auto& bins) { count_as(x, bins, counts); });
}

Labeller label_by_bins(DType values, const BinEdges& edges) {
  return visit_bins(values, edges, []<class T, class Edge>(const Bins<T, Edge>& bins) {
    return Labeller{
        dtype_of<T>(), [bins](const std::byte* from, std::int64_t count, std::int64_t* labels) {
          std::fill_n(labels, count, -1);
          bins.find(from, count, [=](std::int64_t i, std::int64_t bin) { labels[i] = bin; });
        }};
  });
}

}  // namespace ndfold::cpu
