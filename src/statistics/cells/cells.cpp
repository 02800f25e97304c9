#include "statistics/cells/cells.h"

#include <algorithm>
#include <iterator>

#include "core/fail.h"
#include "core/storage.h"

namespace ndfold::cells {
namespace {

constexpr std::int64_t kWordBytes = sizeof(std::int64_t);

std::shared_ptr<std::int64_t> allocate_words(int planes, std::int64_t size) {
  if (planes > 0 && size > INT64_MAX / kWordBytes / planes) {
    fail(ErrorKind::kMemory, "there is no room for the states of ", size, " results");
  }
  return std::static_pointer_cast<std::int64_t>(allocate_on_host(planes * size * kWordBytes));
}

}  // namespace

// Two words hold about 100 bits: a float64 and the span of ordinary data. Each further
// factor takes one more for float32 values, and two for float64. Data that needs more spills.
Layout Layout::of(SumSet sums, DType values, std::optional<DType> second) {
  const bool x_is_wide = itemsize(values) == 8;
  const bool y_is_wide = second && itemsize(*second) == 8;
  Layout layout;
  layout.counts = layout.planes = second ? kAllCounts : kValueCounts;
  for (int number = 0; number < kSums; ++number) {
    const auto sum = static_cast<Summed>(number);
    if (!sums.has(sum)) continue;
    const Powers powers = powers_of(sum);
    const bool is_wide = (powers.x > 0 && x_is_wide) || (powers.y > 0 && y_is_wide);
    layout.sums[sum] = {layout.planes, is_wide ? 2 * powers.degree() : powers.degree() + 1};
    layout.degree = std::max(layout.degree, powers.degree());
    layout.planes += layout.sums[sum].depth;
  }
  return layout;
}

Cells::Cells(const Layout& layout, std::int64_t size)
    : layout_(layout), size_(size), words_(allocate_words(layout.planes, size)) {}

Cells::Cells(const Cells& other) : Cells(other.layout_, other.size_) {
  std::copy_n(other.plane(0), layout_.planes * size_, plane(0));
  spills_ = other.spills_;
}

std::int64_t Cells::nbytes() const {
  // A node of the map has three links and a colour.
  constexpr std::int64_t kNodeBytes = sizeof(Spills::value_type) + 4 * sizeof(void*);
  std::int64_t bytes = layout_.planes * size_ * kWordBytes;
  for (const auto& [key, digits] : spills_) {
    bytes += kNodeBytes + std::ssize(digits.limbs()) * kWordBytes;
  }
  return bytes;
}

void Cells::clear() {
  std::fill_n(plane(0), layout_.planes * size_, 0);
  spills_.clear();
}

void Cells::copy_words(Run here, const Cells& from, Run there, std::int64_t count) {
  for (int number = 0; number < layout_.planes; ++number) {
    std::int64_t* target = plane(number);
    const std::int64_t* source = from.plane(number);
    for (std::int64_t i = 0; i < count; ++i) target[here[i]] = source[there[i]];
  }
}

void Cells::add_words(Run here, const Cells& from, Run there, std::int64_t count) {
  for (int number = 0; number < layout_.counts; ++number) {
    for (std::int64_t i = 0; i < count; ++i) plane(number)[here[i]] += from.plane(number)[there[i]];
  }
  for (int sum = 0; sum < kSums; ++sum) {
    const auto [first, depth] = layout_.sums[sum];
    for (int number = first; number < first + depth; ++number) {
      for (std::int64_t i = 0; i < count; ++i) {
        const auto term = reinterpret<double>(from.plane(number)[there[i]]);
        if (term == 0) continue;
        const double left = absorb(plane(first) + here[i], size_, depth, term);
        if (left != 0) spills_[{here[i], static_cast<Summed>(sum)}].add(Term::of(left));
      }
    }
  }
}

void Cells::add_spills(Run here, const Cells& from) {
  for (const auto& [key, digits] : from.spills_)
    spills_[{here[key.first], key.second}].merge(digits);
}

}  // namespace ndfold::cells
