#pragma once

// The tuning numbers of the planner and the CPU. They change speed and never a result. Figures are
// for float32 on an Ice Lake Xeon (48 KB of L1 and 1.25 MB of L2 per core).

#include <cstdint>

namespace ndfold::tuning {

// The tests compare a build that has other numbers with the usual one.
constexpr std::int64_t tuned(std::int64_t number) {
#ifdef NDFOLD_DETUNED
  return number / 2;
#else
  return number;
#endif
}

// From these extents on, a dimension fills lanes well enough to be given them.
inline constexpr std::int64_t kLongRun = tuned(40);
inline constexpr std::int64_t kLongNarrowRun = tuned(88);
inline constexpr std::int64_t kManyColumns = tuned(12);
// Slices up to these lengths get a lane each, and stay in registers: as rows, by the width of their
// lanes, and as columns. Extremes and counts are slower to close and merge, and take slices twice
// as long. A tile holds at most so many.
inline constexpr std::int64_t kShortNarrowRow = tuned(128);
inline constexpr std::int64_t kShortWideRow = tuned(64);
inline constexpr std::int64_t kShortColumn = tuned(16);
inline constexpr std::int64_t kShortSlices = tuned(4096);
// Rows narrower than this are folded, if together they hold enough to repay the unfolding.
inline constexpr std::int64_t kNarrowRow = tuned(96);
inline constexpr std::int64_t kNarrowRowOfPositions = tuned(32);  // Their states merge slowly.
inline constexpr std::int64_t kWorthFolding = tuned(768);
// A tile of fewer rows costs more to summarise than to read.
inline constexpr std::int64_t kFewRows = tuned(8);

inline constexpr std::int64_t kCacheLine = 64;

// Prefetching the next window from eight pages at once reads 16 GB/s on one core. One sequential
// stream reads 9 GB/s, or 13 with a plain prefetch. Two cores of Zen 5 are the other way round, at
// 33 and 40 GB/s, so along runs only Intel's processors get the streams.
inline constexpr std::int64_t kOneStreamLookahead = tuned(10 << 10);
// For each of a few rows that are read side by side.
inline constexpr std::int64_t kRowLookahead = tuned(1 << 10);
inline constexpr std::int64_t kPage = 4096;
inline constexpr std::int64_t kHugePage = 2 << 20;
inline constexpr std::int64_t kStreams = 8;
// With less for each thread, the input is likely to be in L2, where prefetches only cost time.
inline constexpr std::int64_t kPrefetchFromBytes = tuned(1 << 20);

// Up to here they may be in L3, from which one stream reads a tenth faster than eight.
inline constexpr std::int64_t kStreamsFromBytes = tuned(24 << 20);

// Tiles that one reducer reads in place need no cache, and are only limited to share out work.
inline constexpr std::int64_t kStreamedTileBytes = tuned(1 << 20);
// Tiles that several reducers read, or that pass through a buffer, stay in L1 along runs.
inline constexpr std::int64_t kCachedRunBytes = tuned(16 << 10);
// Across columns they need more rows than L1 holds, and stay in L2. So do a fusion's results.
inline constexpr std::int64_t kCachedColumnBytes = tuned(128 << 10);

// Fewer elements do not repay reading the inexact flag.
inline constexpr std::int64_t kWorthTheFlag = tuned(512);
// So many tries are left out after it was found raised.
inline constexpr std::int64_t kFirstPause = tuned(6);
inline constexpr std::int64_t kLongestPause = tuned(128);
// A vector of runs up to this length shares one try. The total of a longer one would often round.
inline constexpr std::int64_t kUncheckedRun = tuned(4096);

// A shorter run loses more to its two partial vectors than it gains from aligned loads.
inline constexpr std::int64_t kVectorsWorthAligning = tuned(24);
// The lightest reducers load only half vectors, which straddle cache lines half as often.
inline constexpr std::int64_t kPartedVectorsWorthAligning = tuned(160);

inline constexpr std::int64_t kMaxRunsPerTile = tuned(256);
inline constexpr std::int64_t kMaxColumns = tuned(2048);
inline constexpr std::int64_t kMaxCachedColumns =
    tuned(528);  // Not a power of two, to spread cache sets.
inline constexpr std::int64_t kMaxFusedColumns = tuned(1024);
inline constexpr std::int64_t kFoldedColumns = tuned(512);
// Across columns, this many rows are added in registers before the lanes go back to memory.
inline constexpr std::int64_t kRowsPerSweep = 8;

// An elementwise pass keeps one tile per step in L1.
inline constexpr std::int64_t kMapTileBytes = tuned(8 << 10);
// Its steps take turns on so many bytes, or elements if that is more. Prefetches then come in
// bursts short enough to overlap the arithmetic.
inline constexpr std::int64_t kStretchBytes = tuned(1024);
inline constexpr std::int64_t kLeastStretch = tuned(256);
inline constexpr std::int64_t kLongRowBytes = tuned(512);
inline constexpr std::int64_t kNarrowColumns = tuned(8);
inline constexpr std::int64_t kTransposedTileBytes = tuned(32 << 10);
inline constexpr std::int64_t kTransposedSideBytes = tuned(256);

// Products, scans, quantiles and histograms.
inline constexpr std::int64_t kOrderedTile = tuned(16 << 10);  // Elements.
inline constexpr std::int64_t kScanTile = tuned(4 << 10);
inline constexpr std::int64_t kScanColumns = tuned(2048);
// Rows that lie whole pages apart share a set of L1, and so do their results and the next ones.
inline constexpr std::int64_t kScanRows = tuned(3);
inline constexpr std::int64_t kProductColumns = tuned(2048);
// On Zen 5, a product reads a third faster with one prefetch this far ahead than with eight
// streams.
inline constexpr std::int64_t kProductLookahead = tuned(16 << 10);
inline constexpr std::int64_t kSlicesPerLine =
    tuned(16);  // So many neighbours use whole cache lines.
inline constexpr std::int64_t kStretchesPerRound = tuned(256);
// A sorting network takes log² n steps an element, but each serves a vector of slices.
inline constexpr std::int64_t kLongestNetwork = tuned(384);
inline constexpr std::int64_t kWorthSampling = tuned(4096);

// Windows, on Zen 5. A tile holds whole ones up to this length, and blocks of it of longer ones.
inline constexpr std::int64_t kShortWindow = tuned(256);
// A tile repeats the window before it, so it serves so many windows, or rows if that is more.
inline constexpr std::int64_t kWindowsPerTile = tuned(4);
inline constexpr std::int64_t kWindowRows = tuned(128);
// Where neighbouring series share cache lines, a tile takes as many as give it so many elements.
inline constexpr std::int64_t kWindowTile = tuned(24 << 10);
inline constexpr std::int64_t kWindowColumns = tuned(256);
// A task slides over so many positions, unless its windows are long or its lanes are segments.
inline constexpr std::int64_t kWindowSpan = tuned(8 << 10);
// Over longer windows, the error bound of a float32 variance leaves too much to the redo.
inline constexpr std::int64_t kNarrowWindow = tuned(2048);
// Windows of up to so many positions, times the square of the lanes, are quicker to keep sorted.
inline constexpr std::int64_t kSortedWindow = tuned(6);

// Slices are swept several times. A batch of short ones holds this many elements, to stay in L1.
inline constexpr std::int64_t kSliceBatch = tuned(4 << 10);
// Settling a batch stalls the processor, so rows of a large input go in larger ones, from L2.
inline constexpr std::int64_t kLargestSliceBatch = tuned(16 << 10);
// A longer slice is cut into tiles of this many, which stay in L2. Softmax takes twice as many if
// that holds the whole slice, since it can then keep its exponentials.
inline constexpr std::int64_t kSweptTile = tuned(32 << 10);
// A batch of up to this many bytes stays in L2 beside the next one.
inline constexpr std::int64_t kCachedSliceBytes = tuned(512 << 10);
// Across slices, a tile has this many rows unless it holds them all, and at most so many columns.
inline constexpr std::int64_t kSliceRows = tuned(16);
inline constexpr std::int64_t kWholeSliceRows = tuned(256);
inline constexpr std::int64_t kSliceColumns = tuned(512);

// The exact pass's strips are this long along runs, and this deep across columns. Longer ones reach
// their cells less often, but fewer of them have the close values that one sweep can sum.
inline constexpr std::int64_t kCellRun = tuned(1024);
inline constexpr std::int64_t kCellRows = tuned(32);
inline constexpr std::int64_t kCellColumns = tuned(1024);
inline constexpr std::int64_t kCellTile = tuned(32 << 10);  // Elements, along runs.
inline constexpr std::int64_t kCellLookahead = tuned(6 << 10);

// Each thread needs this many elements to repay waking it.
inline constexpr std::int64_t kElementsPerThread = tuned(24 << 10);
inline constexpr std::int64_t kTilesPerThread = tuned(4);
inline constexpr std::int64_t kSpinMicroseconds = 100;
inline constexpr std::int64_t kInterruptMilliseconds = 50;
inline constexpr std::int64_t kPollsPerClockReading = 16;

// The redo takes this many neighbouring columns at once, so that it uses whole cache lines.
inline constexpr std::int64_t kRedoColumns = tuned(16);
// Past this many levels, adding values one by one is faster.
inline constexpr std::int64_t kMaxLevels = tuned(16);

}  // namespace ndfold::tuning
