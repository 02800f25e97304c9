#include "cpu/groups/group_picks.h"

#include <algorithm>
#include <type_traits>

#include "core/storage.h"
#include "cpu/select/rank_kernels.h"
#include "cpu/tiles/loops.h"

namespace ndfold::cpu {
namespace {

// No position and no float has this key, so it stands for none.
constexpr std::int64_t kNoKey = kLeastKey<std::int64_t>;
constexpr std::int64_t kNanKey = kGreatestKey<std::int64_t>;

template <class Visit>
auto visit_pick_type(DType reads, const Visit& visit) {
  if (reads == DType::kFloat64) return visit(double{});
  return reads == DType::kUInt64 ? visit(std::uint64_t{}) : visit(std::int64_t{});
}

// All bits if the least wins. Flipping them reverses the keys' order.
std::int64_t key_flip(const Recipe& recipe) {
  return recipe.statistic.merge == Merge::kLeast ? -1 : 0;
}

// Values to skip are rare or unpredictable, so they go to the unread slot with no branch.
template <class T, class Take>
[[gnu::flatten]] void for_each_pick(const PickTile& shared_tile, Skip skip, std::int64_t nowhere,
                                    const Take& take) {
  const PickTile tile = shared_tile;  // A copy that the stores cannot alias.
  const std::int64_t count = tile.rows * tile.columns;
  const auto for_each = [&](const auto& slot_of) {
    const auto take_one = [&](std::int64_t i) {
      const T x = element_at<T>(tile.values, i);
      take(slot_of(x, tile.slots[i]), x, i);
    };
    std::int64_t i = 0;
    for (; i + 4 <= count; i += 4) {
      tile.next.prefetch(i);
      NDFOLD_UNROLL
      for (int j = 0; j < 4; ++j) take_one(i + j);
    }
    for (; i < count; ++i) take_one(i);
  };
  if constexpr (std::is_floating_point_v<T>) {
    const std::int64_t largest = bits(kInfinity) - (skip == Skip::kNonFinite ? 1 : 0);
    if (skip != Skip::kNothing) {
      return for_each([=](T x, std::int64_t slot) {
        return slot + ((nowhere - slot) & ((largest - (bits(x) & kNanKey)) >> 63));
      });
    }
  }
  for_each([](T /*x*/, std::int64_t slot) { return slot; });
}

template <class T>
std::int64_t pick_key(T x, std::int64_t flip) {
  const auto word = reinterpret<std::int64_t>(x);
  if constexpr (std::is_floating_point_v<T>) {
    return is_nan(x) ? kNanKey : word ^ ((word >> 63) & kNanKey) ^ flip;
  } else {
    return reorder<T>(word) ^ flip;
  }
}

void keep_greater_pair(std::int64_t* state, std::int64_t key, std::int64_t second) {
  if (key < state[0] || (key == state[0] && second <= state[1])) return;
  state[0] = key;
  state[1] = second;
}

}  // namespace

GroupPicks::GroupPicks(const Recipe& recipe, std::int64_t slots)
    : recipe_(recipe),
      words_(recipe.statistic.finds_position() || recipe.statistic.finds_end() ? 2 : 1),
      slots_(slots),
      states_(allocate_on_host((slots + 1) * words_ * 8)) {}

DType GroupPicks::reads(const Recipe& recipe) {
  if (is_floating(recipe.input)) return DType::kFloat64;
  return recipe.input == DType::kUInt64 ? recipe.input : DType::kInt64;
}

void GroupPicks::clear() {
  std::int64_t start = recipe_.statistic.reducer == Reducer::kCount ? 0 : kNoKey;
  if (recipe_.has_initial) {
    start = visit_pick_type(reads(recipe_), [&]<class T>(T) {
      return pick_key(std::is_floating_point_v<T> ? static_cast<T>(recipe_.initial_real)
                                                  : static_cast<T>(recipe_.initial_integer),
                      key_flip(recipe_));
    });
  }
  std::fill_n(states(), (slots_ + 1) * words_, start);
}

template <class T>
void GroupPicks::add_as(const PickTile& tile) {
  std::int64_t* const states = this->states();
  const Statistic& statistic = recipe_.statistic;
  const std::int64_t flip = key_flip(recipe_);
  const auto for_each = [&](const auto& take) {
    for_each_pick<T>(tile, recipe_.skip, slots_, take);
  };
  const auto position_of = [first = tile.position, columns = tile.columns](std::int64_t i) {
    return first + (columns == 1 ? i : i / columns);
  };
  if (statistic.reducer == Reducer::kCount) {
    const bool counts_zeros = statistic.finish == Finish::kAll;
    for_each(
        [=](std::int64_t slot, T x, std::int64_t) { states[slot] += (x == 0) == counts_zeros; });
  } else if (statistic.finds_end()) {
    for_each([=](std::int64_t slot, T x, std::int64_t i) {
      keep_greater_pair(states + 2 * slot, position_of(i) ^ flip, reinterpret<std::int64_t>(x));
    });
  } else if (statistic.finds_position()) {
    // Adding zero turns -0 into +0, so that they tie.
    for_each([=](std::int64_t slot, T x, std::int64_t i) {
      const std::int64_t key = pick_key<T>(x + 0, flip);
      if (key >= states[2 * slot]) keep_greater_pair(states + 2 * slot, key, ~position_of(i));
    });
  } else {
    // Only floats are searched by magnitude.
    const std::int64_t kept_bits = statistic.takes_magnitudes() ? kNanKey : -1;
    for_each([=](std::int64_t slot, T x, std::int64_t) {
      const T searched = reinterpret<T>(reinterpret<std::int64_t>(x) & kept_bits);
      states[slot] = std::max(states[slot], pick_key(searched, flip));
    });
  }
}

void GroupPicks::add(const PickTile& tile) {
  visit_pick_type(reads(recipe_), [&]<class T>(T) { add_as<T>(tile); });
}

void GroupPicks::merge(const GroupPicks& other, std::int64_t first, std::int64_t count) {
  for (std::int64_t i = first * words_; i < (first + count) * words_; i += words_) {
    std::int64_t* const ours = states() + i;
    const std::int64_t* const theirs = other.states() + i;
    if (words_ == 2) {
      keep_greater_pair(ours, theirs[0], theirs[1]);
    } else {
      *ours =
          recipe_.statistic.reducer == Reducer::kCount ? *ours + *theirs : std::max(*ours, *theirs);
    }
  }
}

template <class T>
std::int64_t GroupPicks::result_of(const std::int64_t* state) const {
  constexpr bool kIsFloat = std::is_floating_point_v<T>;
  const Statistic& statistic = recipe_.statistic;
  const std::int64_t key = state[0] ^ key_flip(recipe_);
  if (statistic.finish == Finish::kAll) return state[0] == 0 ? 1 : 0;
  if (statistic.reducer == Reducer::kCount) return state[0];
  if (statistic.finds_position()) return state[1] == kNoKey ? -1 : ~state[1];
  if (statistic.finish == Finish::kPositionOfEnd) return state[0] == kNoKey ? -1 : key;
  if (statistic.finish == Finish::kValueAtEnd) {
    if (kIsFloat && (state[0] == kNoKey || is_nan(reinterpret<double>(state[1]))))
      return bits(kNan);
    return state[0] == kNoKey ? 0 : state[1];
  }
  return kIsFloat && (state[0] == kNoKey || state[0] == kNanKey) ? bits(kNan) : reorder<T>(key);
}

void GroupPicks::finish(std::int64_t first, std::int64_t count, std::int64_t* results) const {
  visit_pick_type(reads(recipe_), [&]<class T>(T) {
    for (std::int64_t i = 0; i < count; ++i) {
      results[i] = result_of<T>(states() + (first + i) * words_);
    }
  });
}

}  // namespace ndfold::cpu
