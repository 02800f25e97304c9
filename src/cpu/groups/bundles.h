#pragma once

// Groups of one length are the slices of an ordinary reduction. A bundle is some of those: a view
// of the input if they lie one after the other, and otherwise a gathered copy that stays in cache.

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "cpu/groups/groups.h"

namespace ndfold::cpu {

// Adjacent positions, along the main dimension.
struct Stretch {
  std::int64_t first;
  std::int64_t length;
};

struct Bundle {
  std::int64_t length;  // Of each group.
  std::int64_t groups;
  // In place, its groups count up from `first`, and start at `position`. Otherwise they are those
  // of `Bundling::order` from `first` on.
  std::int64_t first;
  std::int64_t position = kGathered;

  static constexpr std::int64_t kGathered = -1;

  bool is_in_place() const { return position != kGathered; }
};

struct Bundling {
  std::int64_t width = 1;  // The most outputs that a task takes of a bundle.
  std::vector<Bundle> bundles;
  std::int64_t longest_gathered = 0;  // In positions.
  std::vector<std::int64_t> order;
  // Those of the group order[i] lie from starts[i] to starts[i + 1].
  std::shared_ptr<Stretch> stretches;
  std::vector<std::int64_t> starts;
};

// Every group, empty ones too. Unless `at_any_cost`, there is no result if scattering would be
// faster, or if the lists or the copies would grow with the input.
std::optional<Bundling> bundle_groups(const Groups& groups, bool at_any_cost);

}  // namespace ndfold::cpu
