#include "cpu/groups/bundles.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "core/storage.h"
#include "cpu/runtime/tasks.h"
#include "cpu/tiles/loops.h"

namespace ndfold::cpu {
namespace {

constexpr std::int64_t kLabelSpan = tuning::tuned(4 << 10);
constexpr std::int64_t kSpansPerTask = 16;
constexpr std::int64_t kBundleElements = tuning::tuned(64 << 10);
constexpr std::int64_t kBundleElementsInPlace = 8 * kBundleElements;
// A run of one label must hold so many elements, over all outputs, to repay its copy. A bundle in
// place must hold many more to repay its call.
constexpr std::int64_t kWorthGathering = tuning::tuned(16);
constexpr std::int64_t kWorthACall = tuning::tuned(2 << 10);
// Past these, memory would grow with the input.
constexpr std::int64_t kMostRuns = 256 << 10;
constexpr std::int64_t kMostRunsPerGroup = 16;
constexpr std::int64_t kMostGatheredElements = 1 << 20;

// Runs of one length, one after the other, whose labels count up. Resampling gives few of these.
struct Stripe {
  std::int64_t label;
  std::int64_t first;
  std::int64_t length;
  std::int64_t runs = 1;

  std::int64_t end() const { return first + length * runs; }
};

// Joins what is appended into as few stripes as it can. None crosses a line of `line` positions.
class Stripes {
 public:
  explicit Stripes(std::int64_t line) : line_(line) {}

  NDFOLD_INLINE void append(Stripe next) {
    is_sorted_ &= open_.label <= next.label;
    if (open_.label == next.label && touches(open_, next)) {
      open_.length += next.length;
      if (--next.runs == 0) return;
      next = {next.label + 1, next.first + next.length, next.length, next.runs};
    }
    close(open_);
    if (next.runs > 1) close({next.label, next.first, next.length, next.runs - 1});
    open_ = {next.label + next.runs - 1, next.end() - next.length, next.length};
  }

  bool is_sorted() const { return is_sorted_; }
  std::int64_t size() const { return std::ssize(closed_); }

  std::vector<Stripe> finish() && {
    close(open_);
    return std::move(closed_);
  }

 private:
  bool touches(const Stripe& before, const Stripe& after) const {
    return before.end() == after.first && (after.first < line_ || after.first % line_ != 0);
  }

  NDFOLD_INLINE void close(const Stripe& next) {
    if (next.label < 0) return;
    Stripe* const last = closed_.empty() ? nullptr : &closed_.back();
    if (last != nullptr && last->label + last->runs == next.label && last->length == next.length &&
        touches(*last, next)) {
      last->runs += next.runs;
    } else {
      closed_.push_back(next);
    }
  }

  std::int64_t line_;
  bool is_sorted_ = true;
  std::vector<Stripe> closed_;
  Stripe open_{-1, 0, 0};  // The last run, which may go on.
};

struct LabelScanner {
  explicit LabelScanner(const Groups& groups) : groups(groups) {}

  // Calls visit(label, stretch) for each run of a label that is not left out.
  template <class Visit>
  void scan(PositionSpans::Span span, const Visit& visit) {
    const std::byte* const values = labels.read(span);
    for (std::int64_t first = 0, end = 0; first < span.length; first = end) {
      const auto label = element_at<std::int64_t>(values, first);
      if (label >= groups.size) groups.refuse_label(label);
      Lookahead::prefetch_line(reinterpret_cast<std::uintptr_t>(values) + 8 * first +
                               tuning::kPage);
      while (end < span.length && element_at<std::int64_t>(values, end) == label) ++end;
      if (label >= 0) visit(label, Stretch{span.first + first, end - first});
    }
  }

  const Groups& groups;
  Scratch scratch;
  LabelReader labels{groups, kLabelSpan, scratch};
};

// In the order of their positions. A run may go on from one part to the next.
using StripeParts = std::vector<std::vector<Stripe>>;

// There is no result if the labels of a part fall, or it has far more than its share of the `most`.
std::optional<StripeParts> find_stripes(const Groups& groups, std::int64_t most) {
  const PositionSpans spans(groups.plan.reduced, kLabelSpan);
  StripeParts parts(divide_up(spans.count(), kSpansPerTask));
  std::atomic<bool> gave_up = false;
  const auto find_part = [&](LabelScanner& scanner, std::int64_t task) {
    Stripes found(groups.plan.reduced.main.extent);
    const std::int64_t end = std::min((task + 1) * kSpansPerTask, spans.count());
    for (std::int64_t span = task * kSpansPerTask; span < end && !gave_up; ++span) {
      scanner.scan(spans[span], [&](std::int64_t label, Stretch run) {
        found.append({label, run.first, run.length});
      });
      if (!found.is_sorted() || found.size() > 2 * (most / std::ssize(parts) + 2)) gave_up = true;
    }
    parts[task] = std::move(found).finish();
  };
  share_tasks<LabelScanner>(groups, std::ssize(parts), threads_for(groups.positions()), find_part);
  return gave_up ? std::nullopt : std::optional(std::move(parts));
}

// All as one list, if the labels rise and the stripes are long enough for a call each.
std::optional<std::vector<Stripe>> sorted_stripes(const Groups& groups, const StripeParts& parts) {
  Stripes joined(groups.plan.reduced.main.extent);
  for (const std::vector<Stripe>& part : parts) {
    for (const Stripe& stripe : part) {
      if (joined.size() > groups.elements() / kWorthACall) return std::nullopt;
      joined.append(stripe);
    }
  }
  std::vector<Stripe> stripes = std::move(joined).finish();
  const auto are_out_of_order = [](const Stripe& a, const Stripe& b) {
    return a.label + a.runs > b.label;
  };
  if (std::ranges::adjacent_find(stripes, are_out_of_order) != stripes.end()) return std::nullopt;
  return stripes;
}

// Across columns, a task takes long rows. Along runs it takes a few, to spread a call's cost.
std::int64_t choose_width(const Groups& groups, std::int64_t elements) {
  const bool across = groups.plan.pattern == Pattern::kAcross;
  const std::int64_t width = elements / std::max<std::int64_t>(groups.positions() / groups.size, 1);
  return std::min(groups.plan.kept.main.extent,
                  across ? std::clamp(round_up(width, kMaxLanes), kMaxLanes, tuning::kMaxColumns)
                         : std::clamp<std::int64_t>(width, 1, kMaxLanes));
}

// Appends `whole` in parts of about so many elements.
void append_in_parts(const Bundle& whole, std::int64_t elements, Bundling& bundling) {
  const std::int64_t most = std::max<std::int64_t>(
      elements / bundling.width / std::max<std::int64_t>(whole.length, kMaxLanes), 1);
  for (std::int64_t done = 0; done < whole.groups; done += most) {
    bundling.bundles.push_back({whole.length, std::min(most, whole.groups - done),
                                whole.first + done,
                                whole.position + (whole.is_in_place() ? done * whole.length : 0)});
  }
}

Bundling bundles_in_place(const Groups& groups, const std::vector<Stripe>& stripes) {
  Bundling bundling;
  bundling.width = choose_width(groups, kBundleElementsInPlace);
  std::int64_t next = 0;
  const auto append = [&](const Bundle& bundle) {
    append_in_parts({0, bundle.first - next, next, 0}, kBundleElementsInPlace, bundling);
    append_in_parts(bundle, kBundleElementsInPlace, bundling);
    next = bundle.first + bundle.groups;
  };
  for (const Stripe& stripe : stripes)
    append({stripe.length, stripe.runs, stripe.label, stripe.first});
  append({0, 0, groups.size, 0});
  return bundling;
}

// Calls visit(label, stretch) for each run, from the `stripes` or else from the labels. It gives up
// once the runs are on course to pass twice the `most`.
template <class Visit>
bool for_each_run(const Groups& groups, const std::optional<StripeParts>& stripes,
                  std::int64_t most, const Visit& visit) {
  if (stripes) {
    for (const std::vector<Stripe>& part : *stripes) {
      for (const Stripe& stripe : part) {
        for (std::int64_t i = 0; i < stripe.runs; ++i) {
          visit(stripe.label + i, Stretch{stripe.first + i * stripe.length, stripe.length});
        }
      }
    }
    return true;
  }
  const PositionSpans spans(groups.plan.reduced, kLabelSpan);
  LabelScanner scanner(groups);
  for (std::int64_t span = 0, runs = 0; span < spans.count(); ++span) {
    poll_interrupt();
    // Where they may be too many, a look comes first: each visit may touch a fresh page.
    if (groups.positions() > most)
      scanner.scan(spans[span], [&](std::int64_t, Stretch) { ++runs; });
    if (runs / (span + 1) / 2 > most / spans.count()) return false;
    scanner.scan(spans[span], visit);
  }
  return true;
}

// A group's runs are counted, and then placed.
struct Tally {
  std::int64_t length;
  std::int64_t cursor;
};

// The groups by their lengths. Most are short, and those take a counting sort.
std::vector<std::int64_t> order_by_length(std::span<const Tally> tallies) {
  constexpr std::int64_t kLong = 1024;
  std::vector<std::int64_t> starts(kLong + 2);
  for (const Tally& tally : tallies) ++starts[std::min(tally.length, kLong) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const std::int64_t short_ones = starts[kLong];
  std::vector<std::int64_t> order(tallies.size());
  for (std::int64_t group = 0; group < std::ssize(tallies); ++group) {
    order[starts[std::min(tallies[group].length, kLong)]++] = group;
  }
  std::stable_sort(order.begin() + short_ones, order.end(), [&](std::int64_t a, std::int64_t b) {
    return tallies[a].length < tallies[b].length;
  });
  return order;
}

std::optional<Bundling> gathered_bundles(const Groups& groups,
                                         const std::optional<StripeParts>& stripes,
                                         std::int64_t most_runs) {
  const std::shared_ptr<void> memory =
      allocate_zeros_on_host(groups.size * std::int64_t{sizeof(Tally)});
  const std::span tallies(static_cast<Tally*>(memory.get()), groups.size);
  std::int64_t runs = 0;
  const auto count = [&runs, tallies](std::int64_t label, Stretch run) {
    tallies[label].length += run.length;
    ++tallies[label].cursor;
    ++runs;
  };
  if (!for_each_run(groups, stripes, most_runs, count) || runs > most_runs) return std::nullopt;

  Bundling bundling;
  bundling.width = choose_width(groups, kBundleElements);
  bundling.order = order_by_length(tallies);
  bundling.starts.reserve(groups.size + 1);
  bundling.starts.push_back(0);
  for (const std::int64_t group : bundling.order) {
    const std::int64_t start = bundling.starts.back();
    bundling.starts.push_back(start + std::exchange(tallies[group].cursor, start));
  }
  bundling.stretches =
      std::static_pointer_cast<Stretch>(allocate_on_host(runs * std::int64_t{sizeof(Stretch)}));
  for_each_run(groups, stripes, most_runs,
               [=, to = bundling.stretches.get()](std::int64_t label, Stretch run) {
                 to[tallies[label].cursor++] = run;
               });
  for (std::int64_t first = 0, end = 0; first < groups.size; first = end) {
    const std::int64_t length = tallies[bundling.order[first]].length;
    while (end < groups.size && tallies[bundling.order[end]].length == length) ++end;
    append_in_parts({length, end - first, first}, kBundleElements / 4, bundling);
  }
  for (const Bundle& bundle : bundling.bundles) {
    bundling.longest_gathered = std::max(bundling.longest_gathered, bundle.length * bundle.groups);
  }
  return bundling;
}

}  // namespace

std::optional<Bundling> bundle_groups(const Groups& groups, bool at_any_cost) {
  const std::int64_t most_runs =
      at_any_cost
          ? INT64_MAX / 4
          : std::min(
                groups.elements() / kWorthGathering,
                std::max(kMostRuns, std::min(groups.size, groups.positions()) * kMostRunsPerGroup));
  const std::optional<StripeParts> stripes = find_stripes(groups, most_runs);
  if (groups.size == 0) return Bundling{};
  if (const auto sorted = stripes ? sorted_stripes(groups, *stripes) : std::nullopt)
    return bundles_in_place(groups, *sorted);
  std::optional<Bundling> bundling = gathered_bundles(groups, stripes, most_runs);
  if (!bundling) return std::nullopt;
  const std::int64_t affordable =
      kMostGatheredElements / std::max<std::int64_t>(bundling->longest_gathered, 1);
  if (affordable < std::min(bundling->width, kMaxLanes) && !at_any_cost) return std::nullopt;
  bundling->width = std::clamp<std::int64_t>(affordable, 1, bundling->width);
  return bundling;
}

}  // namespace ndfold::cpu
