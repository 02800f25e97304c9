#include "core/storage.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "core/block_cache.h"
#include "core/fail.h"

namespace ndfold {
namespace {

// A vector that straddles two cache lines costs twice as much to load or store.
constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kWorthAligning = 2048;

// A load waits for any recent store to the same offset in a page. That stalls a loop whose result
// lies just past its input, as blocks from malloc tend to. So large results start on a page.
constexpr std::size_t kPage = 4096;

// First touching a large result costs more than computing it, unless its pages are huge.
void ask_for_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  if (bytes >= 2 * kHugePage && std::align(kHugePage, 1, memory, bytes) != nullptr) {
    madvise(memory, bytes, MADV_HUGEPAGE);
  }
#endif
}

void* from_system(std::size_t bytes, bool zeroed) {
  const auto ask = [&] { return zeroed ? std::calloc(bytes, 1) : std::malloc(bytes); };
  void* memory = ask();
  if (memory == nullptr) {
    block_cache::clear();
    memory = ask();
  }
  if (memory != nullptr) ask_for_huge_pages(memory, bytes);
  return memory;
}

void* or_fail(void* memory, std::int64_t bytes) {
  if (memory == nullptr) fail(ErrorKind::kMemory, "cannot allocate ", bytes, " bytes");
  return memory;
}

// Unlike aligned_alloc, this leaves a freed block whole for the next result of its size.
std::shared_ptr<void> aligned_within(const std::shared_ptr<void>& block, std::size_t alignment) {
  void* first = block.get();
  return {block, std::align(alignment, 1, first, alignment)};
}

}  // namespace

std::shared_ptr<void> allocate_on_host(std::int64_t bytes) {
  struct alignas(16) OneElement {
    std::array<std::byte, 16> bytes;
  };
  const auto size = static_cast<std::size_t>(bytes);
  const auto fresh = [&](std::size_t space) { return or_fail(from_system(space, false), bytes); };
  if (size <= sizeof(OneElement)) return std::make_shared<OneElement>();
  if (size < kWorthAligning) return {fresh(size), std::free};
  if (size < block_cache::kSmallestBlock) {
    return aligned_within({fresh(size + kCacheLine), std::free}, kCacheLine);
  }
  block_cache::Block block = block_cache::take(size + kPage);
  if (block.memory == nullptr) block = {fresh(size + kPage), size + kPage};
  return aligned_within({block.memory, [block](void*) { block_cache::keep(block); }}, kPage);
}

std::shared_ptr<void> allocate_zeros_on_host(std::int64_t bytes) {
  return {or_fail(from_system(std::max<std::size_t>(bytes, 1), true), bytes), std::free};
}

ByteRange byte_range(const Tensor& tensor) {
  if (tensor.size() <= 0) return {};
  ByteRange range{0, itemsize(tensor.dtype())};
  for (int axis = 0; axis < tensor.ndim(); ++axis) {
    const std::int64_t reach = (tensor.shape()[axis] - 1) * tensor.strides()[axis];
    (reach < 0 ? range.begin : range.end) += reach;
  }
  return range;
}

bool may_overlap(const Tensor& a, const Tensor& b) {
  const auto distance = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(b.data()) -
                                                  reinterpret_cast<std::uintptr_t>(a.data()));
  const ByteRange first = byte_range(a);
  const ByteRange second = byte_range(b);
  return a.device() == b.device() && first.begin < second.end + distance &&
         second.begin + distance < first.end;
}

bool is_row_major(const Tensor& tensor) {
  if (tensor.size() == 0) return true;
  std::int64_t expected = itemsize(tensor.dtype());
  for (int axis = tensor.ndim() - 1; axis >= 0; --axis) {
    if (tensor.shape()[axis] != 1 && tensor.strides()[axis] != expected) return false;
    expected *= tensor.shape()[axis];
  }
  return true;
}

bool has_distinct_elements(const Tensor& tensor) {
  SmallVector<std::pair<std::int64_t, std::int64_t>, 6> strides_and_extents;
  for (int axis = 0; axis < tensor.ndim(); ++axis) {
    const std::int64_t extent = tensor.shape()[axis];
    if (extent > 1) strides_and_extents.push_back({std::abs(tensor.strides()[axis]), extent});
  }
  std::ranges::sort(strides_and_extents);
  std::int64_t spanned = itemsize(tensor.dtype());
  for (const auto& [stride, extent] : strides_and_extents) {
    if (stride < spanned) return tensor.size() == 0;
    spanned += stride * (extent - 1);
  }
  return true;
}

bool is_dense(const Tensor& tensor) {
  const ByteRange range = byte_range(tensor);
  return range.end - range.begin == tensor.size() * itemsize(tensor.dtype()) &&
         has_distinct_elements(tensor);
}

bool is_aligned(const Tensor& tensor) {
  auto bits = reinterpret_cast<std::uintptr_t>(tensor.data());
  for (int axis = 0; axis < tensor.ndim(); ++axis) {
    if (tensor.shape()[axis] > 1) bits |= static_cast<std::uintptr_t>(tensor.strides()[axis]);
  }
  return bits % itemsize(tensor.dtype()) == 0;
}

}  // namespace ndfold
