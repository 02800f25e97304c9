#include "cpu/groups/gather.h"

#include <array>
#include <cstring>

#include "cpu/runtime/tasks.h"
#include "cpu/tiles/writer.h"

namespace ndfold::cpu {
namespace {

struct BundleJob {
  const Groups& groups;
  const Bundling& bundling;
  const BundleReduction& reduce;
  std::span<const Tensor> outputs;
};

// One thread's copies of a bundle's operands.
class BundleWorker {
 public:
  explicit BundleWorker(const BundleJob& job) : job_(job), plan_(job.groups.plan) {}

  void compute(const Bundle& bundle, const Piece& outputs) {
    std::array<Tensor, kResultPlace> operands;
    for (const Role role : {kInput, kMask, kSecond}) {
      const Tensor* whole = job_.groups.operands[role];
      if (whole != nullptr) operands[role] = part_of(*whole, role, bundle, outputs);
    }
    const auto given = [&](Role role) {
      return operands[role].defined() ? &operands[role] : nullptr;
    };
    const Outputs results =
        job_.reduce({operands[kInput], {{kMask, given(kMask)}, {kSecond, given(kSecond)}}});
    for (std::size_t i = 0; i < results.size(); ++i)
      store(results[i], bundle, outputs, job_.outputs[i]);
  }

 private:
  // The stretches that are fetched ahead, and the bytes of each.
  static constexpr std::int64_t kStretchesAhead = 16;
  static constexpr std::int64_t kBytesAhead = 1024;

  Tensor part_of(const Tensor& whole, Role role, const Bundle& bundle, const Piece& outputs) {
    const std::int64_t step = plan_.reduced.main.stride.bytes[role];
    const std::int64_t between = plan_.kept.main.stride.bytes[role];
    const auto borrow = [&](const std::byte* data, std::int64_t step, std::int64_t between) {
      return Tensor::borrow(data, whole.dtype(), {bundle.groups, bundle.length, outputs.length},
                            {bundle.length * step, step, between},
                            {.byte_swapped = whole.byte_swapped()});
    };
    const std::byte* const origin = whole.data() + outputs.start.bytes[role];
    if (bundle.length == 0) return borrow(origin, 0, 0);
    if (bundle.is_in_place())
      return borrow(origin + offset_of(bundle.position, role), step, between);

    const int size = itemsize(whole.dtype());
    std::byte*& copy = copies_[role];
    if (copy == nullptr) {
      copy = scratch_.take(job_.bundling.longest_gathered * job_.bundling.width * size);
    }
    // What is broadcast over the outputs stays so.
    const std::int64_t columns = between == 0 ? 1 : outputs.length;
    if (plan_.pattern == Pattern::kAcross && columns > 1) {
      gather({origin, 0, columns, step, between}, role, size, bundle, copy);
      return borrow(copy, columns * size, size);
    }
    const std::int64_t line = bundle.groups * bundle.length * size;
    for (std::int64_t i = 0; i < columns; ++i) {
      gather({origin + i * between, 0, 1, step, size}, role, size, bundle, copy + i * line);
    }
    return borrow(copy, size, columns == 1 ? 0 : line);
  }

  std::int64_t offset_of(std::int64_t position, Role role) const {
    return plan_.reduced.others.empty() ? position * plan_.reduced.main.stride.bytes[role]
                                        : locate(plan_.reduced, position).bytes[role];
  }

  // Packs the bundle's rows of `all`, which has one for each position.
  void gather(const Region& all, Role role, int size, const Bundle& bundle, std::byte* to) const {
    const Bundling& bundling = job_.bundling;
    const Stretch* stretch = bundling.stretches.get() + bundling.starts[bundle.first];
    const Stretch* const end =
        bundling.stretches.get() + bundling.starts[bundle.first + bundle.groups];
    const Stretch* const last = bundling.stretches.get() + bundling.starts.back();
    const std::int64_t row_bytes = all.columns * size;
    for (; stretch != end; to += stretch++->length * row_bytes) {
      if (last - stretch > kStretchesAhead) {
        const Stretch& later = stretch[kStretchesAhead];
        const auto address =
            reinterpret_cast<std::uintptr_t>(all.data) + offset_of(later.first, role);
        const std::int64_t bytes = std::min(
            all.row_stride == row_bytes ? later.length * row_bytes : row_bytes, kBytesAhead);
        for (auto line = address & -tuning::kCacheLine; line < address + bytes;
             line += tuning::kCacheLine) {
          Lookahead::prefetch_line<true>(line);
        }
      }
      Region rows = all;
      rows.data += offset_of(stretch->first, role);
      rows.rows = stretch->length;
      if (rows.is_packed(size)) {
        std::memcpy(to, rows.data, rows.rows * row_bytes);
      } else {
        kernels().gather(rows, size, to);
      }
    }
  }

  void store(const Tensor& result, const Bundle& bundle, const Piece& outputs,
             const Tensor& out) const {
    const Groups& groups = job_.groups;
    const int size = itemsize(out.dtype());
    const auto group_at = [&](std::int64_t i) {
      return bundle.is_in_place() ? bundle.first + i : job_.bundling.order[bundle.first + i];
    };
    const std::byte* from = result.data();
    for (std::int64_t plane = 0; plane < out.size(); plane += groups.size * plan_.kept.size) {
      for (std::int64_t first = 0, end = 0; first < bundle.groups; first = end) {
        end = bundle.is_in_place() ? bundle.groups : first + 1;
        while (end < bundle.groups && group_at(end) == group_at(end - 1) + 1) ++end;
        const std::int64_t place =
            plane + outputs.start.bytes[kResultPlace] + group_at(first) * groups.result_stride;
        scatter(from, size,
                {nullptr, end - first, outputs.length, groups.result_stride * size,
                 plan_.kept.main.stride.bytes[kResultPlace] * size},
                out.mutable_data() + place * size);
        from += (end - first) * outputs.length * size;
      }
    }
  }

  const BundleJob& job_;
  const Plan& plan_;
  Scratch scratch_;
  std::array<std::byte*, kResultPlace> copies_ = {};
};

}  // namespace

void reduce_bundles(const Groups& groups, const Bundling& bundling, const BundleReduction& reduce,
                    std::span<const Tensor> outputs) {
  const Tiling batches(groups.plan.kept, bundling.width);
  const std::int64_t bundles = std::ssize(bundling.bundles);
  const std::int64_t tasks = batches.count() * bundles;
  const int threads = threads_for(groups.elements());
  // Across columns, the batches of one bundle are neighbours in memory.
  const bool across = groups.plan.pattern == Pattern::kAcross;
  // A few long groups are left to share the threads within their own reductions.
  const bool shares_tasks = tasks >= 2 * std::int64_t{threads};
  share_tasks<BundleWorker>(
      BundleJob{groups, bundling, reduce, outputs}, tasks, shares_tasks ? threads : 1,
      [&](BundleWorker& worker, std::int64_t task) {
        std::optional<OneThreadScope> alone;
        if (shares_tasks) alone.emplace();
        worker.compute(bundling.bundles[across ? task / batches.count() : task % bundles],
                       batches[across ? task % batches.count() : task / bundles]);
      });
}

}  // namespace ndfold::cpu
