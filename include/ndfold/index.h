#pragma once

/// The parts of a basic index, with Python's meanings.

#include <cstdint>
#include <optional>
#include <variant>

namespace ndfold {

/// `start:stop:step`. Negative bounds count from the end, and bounds past an end stop there.
struct Slice {
  std::optional<std::int64_t> start = {};
  std::optional<std::int64_t> stop = {};
  std::int64_t step = 1;

  bool operator==(const Slice&) const = default;
};

struct NewAxis {
  bool operator==(const NewAxis&) const = default;
};
struct Ellipsis {
  bool operator==(const Ellipsis&) const = default;
};

/// `None`: adds an axis of length one.
inline constexpr NewAxis kNewAxis;
/// `...`: all the axes that the rest of the index leaves.
inline constexpr Ellipsis kEllipsis;

/// An integer picks one position and drops its axis.
using Index = std::variant<std::int64_t, Slice, NewAxis, Ellipsis>;

/// What `take` makes of a position outside its axis.
enum class OutOfBounds : std::uint8_t {
  kRaise,  ///< An error, unless it counts from the end.
  kWrap,
  kClip,  ///< The nearer end, which for any negative position is the start.
};

}  // namespace ndfold
