#pragma once

// The tuning numbers of matrix products, from Zen 5 (48 KB of L1 and 1 MB of L2 per core). They
// change speed and never a result.

#include <cstdint>

#include "core/tuning.h"

namespace ndfold::cpu::matmul {

using tuning::tuned;

// A tile's sums and one block of its rows stay in L2. More words get fewer rows.
inline constexpr std::int64_t kTileRows = tuned(264);
inline constexpr std::int64_t kTileColumns = tuned(256);
inline constexpr std::int64_t kTilesPerThread = tuned(4);
// From this depth on, as a multiple of a tile's side, threads may share the depth of a few tiles.
inline constexpr std::int64_t kDeep = tuned(16);

// The results of a tile lie in short runs, which the processor does not fetch by itself.
inline constexpr std::int64_t kRowsFetchedAhead = tuned(4);

// Up to so many rows do not repay packing the columns, for one word and for two.
inline constexpr std::int64_t kFewRows = tuned(8);
inline constexpr std::int64_t kFewWideRows = tuned(3);
// So few columns would leave most of a panel empty.
inline constexpr std::int64_t kFewColumns = tuned(8);
inline constexpr std::int64_t kLeastDepthAlong = tuned(32);
// Columns that are read in place come in runs of several pages.
inline constexpr std::int64_t kDepthAlong = tuned(2048);
inline constexpr std::int64_t kDepthAcross = tuned(512);
inline constexpr std::int64_t kTileColumnsAcross = tuned(4096);

// Nanoseconds for one term: to pack a column, to multiply it with a row in two words, and to redo
// one result whose vectors are adjacent elements, or are not.
inline constexpr double kPackingCost = 0.25;
inline constexpr double kWideCost = 0.035;
inline constexpr double kRedoCost = 0.5;
inline constexpr double kStridedRedoCost = 2;
// The same for a covariance, in balls and in wide accumulators.
inline constexpr double kCovarianceRedoCost = 4;
inline constexpr double kExactCovarianceCost = 60;

}  // namespace ndfold::cpu::matmul
