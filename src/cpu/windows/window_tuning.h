#pragma once

#include "core/tuning.h"

namespace ndfold::tuning {

// Up to this length, a tile holds whole windows. Longer ones are read in blocks of this length.
inline constexpr std::int64_t kShortWindow = tuned(256);
// A tile repeats the window before it, so it serves so many windows, or rows if that is more.
inline constexpr std::int64_t kWindowsPerTile = tuned(4);
inline constexpr std::int64_t kWindowRows = tuned(128);
// Where neighbouring series share cache lines, a tile takes as many as give it so many elements.
inline constexpr std::int64_t kWindowTile = tuned(24 << 10);
// A task slides over so many positions, unless its windows are long or its lanes are segments.
inline constexpr std::int64_t kWindowSpan = tuned(8 << 10);
// Over longer windows, the error bound of a float32 variance leaves too much to the redo.
inline constexpr std::int64_t kNarrowWindow = tuned(2048);
// Windows of up to so many positions, times the square of the lanes, are quicker to keep sorted.
inline constexpr std::int64_t kSortedWindow = tuned(6);

}  // namespace ndfold::tuning
