// A scan is serial along its slice, so lanes hold several slices, or several blocks of one.

#include <algorithm>
#include <vector>

#include "cpu/runtime/tasks.h"
#include "cpu/scan/running.h"
#include "cpu/tiles/writer.h"

namespace ndfold::cpu {
namespace {

constexpr std::int64_t kSpanBlocks = tuning::kSlicesPerLine;
constexpr std::int64_t kSpan = kSpanBlocks * kScanBlock;

struct Scan {
  Scan(const OrderedInput& slices, RunningOp op, const ScanTarget& target)
      : slices(slices),
        target(target),
        kernels(cpu::kernels().running(op)),
        threads(threads_for(slices.elements())) {
    const Dim& kept = slices.plan.kept.main;
    const bool turned = slices.plan.pattern == Pattern::kAlong ||
                        kept.stride.bytes[kWritten] != itemsize(target.dtype);
    const bool few = kept.extent < tuning::kSlicesPerLine / 2 ||
                     (turned && slices.plan.kept.size < tuning::kSlicesPerLine / 2 * threads);
    by_blocks = few && slices.length() >= 4 * kScanBlock;
    if (by_blocks) {
      batches = Tiling(slices.plan.kept, 1);
      return;
    }
    const std::int64_t longest = std::min(slices.length(), kScanBlock);
    const std::int64_t widest = turned ? tuning::kScanTile / longest : tuning::kScanColumns;
    const std::int64_t share = divide_up<std::int64_t>(slices.plan.kept.size, threads);
    width = std::min(kept.extent, round_up(std::min(widest, share), tuning::kSlicesPerLine));
    rows = std::min(longest, std::max(tuning::kScanRows, tuning::kScanTile / width));
    batches = Tiling(slices.plan.kept, width);
  }

  const OrderedInput& slices;
  const ScanTarget& target;
  RunningKernels kernels;
  int threads;
  bool by_blocks;
  std::int64_t width = kSpanBlocks;  // Of a tile.
  std::int64_t rows = kScanBlock;
  Tiling batches;
};

class Scanner {
 public:
  explicit Scanner(const Scan& job)
      : job_(job),
        kernels_(job.kernels),
        capacity_(job.width * job.rows),
        reader_(job.slices, kernels_.reads, capacity_, scratch_),
        running_(take_states(kernels_, job.width, scratch_)),
        carried_(take_states(kernels_, job.width, scratch_)),
        results_(take_results(kernels_, capacity_, scratch_)),
        spare_(take_results(kernels_, capacity_, scratch_)) {}

  void scan_slices(std::int64_t number) {
    const Piece batch = job_.batches[number];
    std::int64_t untouched = number % job_.threads * tuning::kHugePage;
    const std::int64_t length = job_.slices.length();
    kernels_.clear(carried_, batch.length);
    for (std::int64_t block = 0; block < length; block += kScanBlock) {
      if (block > 0) kernels_.merge(carried_, running_, batch.length);
      kernels_.clear(running_, batch.length);
      const std::int64_t end = std::min(length, block + kScanBlock);
      for (std::int64_t first = block; first < end; first += job_.rows) {
        const std::int64_t rows = std::min(job_.rows, end - first);
        touch_ahead(batch, first, untouched);
        Tile tile{
            .values = reader_.across(batch, first, rows), .rows = rows, .columns = batch.length};
        tile.values.lookahead = {.distance =
                                     reader_.reads_from_afar() ? rows * tile.values.stride : 0};
        scan_tile(tile, carried_, batch, first, job_.slices.plan.kept.main.stride.bytes[kWritten]);
      }
    }
  }

  // Sets the total of each whole block in a span of one slice.
  void total_span(const Piece& slice, std::int64_t first, States totals) {
    kernels_.clear(totals, kSpanBlocks);
    const Tile tile = whole_blocks(slice, first);
    if (tile.columns > 0) kernels_.add(tile, totals);
  }

  void scan_span(const Piece& slice, std::int64_t first, States carried) {
    const Tile tile = whole_blocks(slice, first);
    kernels_.clear(running_, kSpanBlocks);
    if (tile.columns > 0) scan_tile(tile, carried, slice, first, kScanBlock * job_.target.step);
    first += tile.columns * kScanBlock;
    const std::int64_t rest = job_.slices.length() - first;
    if (tile.columns == kSpanBlocks || rest == 0) return;
    kernels_.clear(running_, 1);
    scan_tile({.values = reader_.across(slice, first, rest), .rows = rest, .columns = 1},
              carried.from(tile.columns), slice, first, 0);
  }

 private:
  // Threads that go down neighbouring columns would all fault on each new huge page, and the system
  // would clear it for each of them. So they take turns to touch those ahead, in their own columns.
  void touch_ahead(const Piece& batch, std::int64_t position, std::int64_t& untouched) const {
    const ScanTarget& target = job_.target;
    const std::int64_t turn = job_.threads * tuning::kHugePage;
    if (untouched >= position * target.step + turn) return;
    const std::int64_t ahead = std::max(position, untouched / target.step);
    if (ahead < job_.slices.length()) {
      target.data[batch.start.bytes[kWritten] + ahead * target.step] = std::byte{0};
    }
    untouched += turn;
  }

  // A column for each.
  Tile whole_blocks(const Piece& slice, std::int64_t first) {
    const std::int64_t blocks = std::min(kSpanBlocks, (job_.slices.length() - first) / kScanBlock);
    if (blocks == 0) return {};
    const int size = itemsize(kernels_.reads);
    const Rows run = reader_.along(slice, first, blocks * kScanBlock);
    kernels().gather({run.data, kScanBlock, blocks, size, kScanBlock * size}, size, spare_);
    const std::byte* end = spare_ + blocks * kScanBlock * size + kVectorPadding;
    return {.values = {spare_, blocks * size, end}, .rows = kScanBlock, .columns = blocks};
  }

  void scan_tile(const Tile& tile, States carried, const Piece& batch, std::int64_t first,
                 std::int64_t column_stride) {
    const ScanTarget& target = job_.target;
    std::byte* to = target.data + batch.start.bytes[kWritten] + first * target.step;
    const bool as_float32 = kernels_.reads == DType::kFloat32 && target.dtype == DType::kFloat32;
    const DType written = as_float32 ? DType::kFloat32 : kernels_.gives;
    const int size = itemsize(written);
    if (written == target.dtype && column_stride == size &&
        tile.columns >= tuning::kSlicesPerLine) {
      const Lookahead ahead{.distance =
                                tile.values.lookahead.is_wanted() ? tile.rows * target.step : 0};
      return kernels_.scan(tile, running_, carried, {to, target.step, written, false, ahead});
    }
    kernels_.scan(tile, running_, carried, {results_, tile.columns * size, written, true});
    writer_.write(results_, written, target.dtype,
                  {nullptr, tile.rows, tile.columns, target.step, column_stride}, to);
  }

  const Scan& job_;
  const RunningKernels& kernels_;
  std::int64_t capacity_;
  Scratch scratch_;
  OrderedReader reader_;
  TileWriter writer_{scratch_};
  States running_;
  States carried_;
  std::byte* results_;
  std::byte* spare_;
};

// One pass totals the blocks, and a second scans each from the total of those before it.
void scan_by_blocks(const Scan& job) {
  const std::int64_t slices = job.batches.count();
  const std::int64_t spans = divide_up(job.slices.length(), kSpan);
  Scratch scratch;
  std::vector<States> totals(slices);
  for (States& states : totals) states = take_states(job.kernels, spans * kSpanBlocks, scratch);
  const auto for_each_span = [&](void (Scanner::*pass)(const Piece&, std::int64_t, States)) {
    share_tasks<Scanner>(job, spans * slices, job.threads, [&](Scanner& worker, std::int64_t task) {
      const std::int64_t span = task / slices;
      const std::int64_t slice = task % slices;
      (worker.*pass)(job.batches[slice], span * kSpan, totals[slice].from(span * kSpanBlocks));
    });
  };
  for_each_span(&Scanner::total_span);
  for (const States states : totals) job.kernels.carry(states, spans * kSpanBlocks);
  for_each_span(&Scanner::scan_span);
}

}  // namespace

void scan(const OrderedInput& slices, RunningOp op, const ScanTarget& target) {
  const Scan job(slices, op, target);
  if (job.by_blocks) return scan_by_blocks(job);
  share_tasks<Scanner>(job, job.batches.count(), job.threads,
                       [&](Scanner& worker, std::int64_t i) { worker.scan_slices(i); });
}

}  // namespace ndfold::cpu
