#include "cpu/tiles/ordered_reader.h"

#include <algorithm>

#include "cpu/runtime/interrupt.h"
#include "cpu/tiles/loops.h"

namespace ndfold::cpu {
namespace {

template <class T, class Unwanted>
void replace(std::byte* values, std::int64_t count, double number, const Unwanted& unwanted) {
  const T stand_in = cast<T>(number);
  NDFOLD_INDEPENDENT_STEPS
  for (std::int64_t i = 0; i < count; ++i) {
    T value;
    __builtin_memcpy(&value, values + i * sizeof(T), sizeof(T));
    set_element(values, i, unwanted(i, value) ? stand_in : value);
  }
}

void replace_left_out(const OrderedInput& slices, std::byte* values, const std::byte* mask,
                      std::int64_t count) {
  visit_any_dtype(slices.input.dtype(), [&]<class T>(T) {
    if (mask != nullptr) {
      replace<T>(values, count, slices.stand_in,
                 [mask, inverted = slices.mask_inverted](std::int64_t i, T /*value*/) {
                   return (mask[i] != std::byte{0}) == inverted;
                 });
    }
    if (slices.replaces_nan) {
      replace<T>(values, count, slices.stand_in,
                 [](std::int64_t /*i*/, T value) { return is_nan(decode(value)); });
    }
  });
}

bool is_sequential(const Region& region, int size) {
  return region.is_packed(size) || region.transposed().is_packed(size);
}

}  // namespace

OrderedReader::OrderedReader(const OrderedInput& slices, DType reads, std::int64_t capacity,
                             Scratch& scratch)
    : slices_(slices),
      edits_(slices.mask != nullptr || slices.replaces_nan),
      capacity_(capacity),
      scratch_(scratch),
      // Editing puts the bytes in order first.
      source_({slices.input.dtype(), slices.input.byte_swapped() && !edits_, slices.cast, reads},
              capacity, scratch) {}

// The part of the window that lies in one run of the main reduced dimension.
Region OrderedReader::first_run(const Window& window, const Tensor& tensor, int operand) const {
  const Plan& plan = slices_.plan;
  const Dim& run = plan.reduced.main;
  const std::int64_t count = plan.reduced.others.empty()
                                 ? window.count
                                 : std::min(window.count, run.extent - window.first % run.extent);
  const std::byte* data = tensor.data() + window.batch.start.bytes[operand] +
                          locate(plan.reduced, window.first).bytes[operand];
  const std::int64_t slice_stride = plan.kept.main.stride.bytes[operand];
  const std::int64_t step = run.stride.bytes[operand];
  Region region = window.along ? Region{data, window.batch.length, count, slice_stride, step}
                               : Region{data, count, window.batch.length, step, slice_stride};
  const int size = itemsize(tensor.dtype());
  if (tensor.size() * size >= tuning::kPrefetchFromBytes && is_sequential(region, size)) {
    region.lookahead = Lookahead::front_to_back();
  }
  return region;
}

// One slice, taking whole runs several at a time.
void OrderedReader::pack_slice(const Window& window, const Tensor& tensor, int operand,
                               std::byte* to) const {
  const Dim& run = slices_.plan.reduced.main;
  const Dim& outer = slices_.plan.reduced.others[0];
  const int size = itemsize(tensor.dtype());
  for (std::int64_t done = 0; done < window.count;) {
    const Window rest{window.batch, window.first + done, window.count - done, true};
    Region runs = first_run(rest, tensor, operand);
    if (runs.columns == run.extent) {
      runs.rows =
          std::min(rest.count / run.extent, outer.extent - rest.first / run.extent % outer.extent);
      runs.row_stride = outer.stride.bytes[operand];
    }
    kernels().gather(runs, size, to + done * size);
    done += runs.rows * runs.columns;
  }
}

void OrderedReader::pack(const Window& window, const Tensor& tensor, int operand,
                         std::byte* to) const {
  const int size = itemsize(tensor.dtype());
  const bool by_slices = window.along || window.batch.length == 1;
  if (by_slices && !slices_.plan.reduced.others.empty()) {
    Piece slice{window.batch.start, 1};
    for (std::int64_t i = 0; i < window.batch.length; ++i) {
      pack_slice({slice, window.first, window.count, true}, tensor, operand,
                 to + i * window.count * size);
      slice.start.advance(slices_.plan.kept.main.stride, 1);
    }
    return;
  }
  for (std::int64_t done = 0; done < window.count;) {
    const Region run = first_run(
        {window.batch, window.first + done, window.count - done, window.along}, tensor, operand);
    kernels().gather(run, size, to + done * window.batch.length * size);
    done += window.along ? run.columns : run.rows;
  }
}

// One from each of `count` equal stretches. Steps by the golden ratio place it there, so that no
// period in the data is matched.
OrderedReader::Sample OrderedReader::sample(const Piece& slice, std::int64_t count) {
  take_buffers();
  const std::int64_t stretch = slices_.length() / count;
  std::int64_t masked = 0;
  visit_any_dtype(slices_.input.dtype(), [&]<class T>(T) {
    for (std::int64_t i = 0; i < count; ++i) {
      const unsigned __int128 fraction = i * std::uint64_t{0x9e3779b97f4a7c15};
      const auto position = i * stretch + static_cast<std::int64_t>(fraction * stretch >> 64);
      const auto place = locate(slices_.plan.reduced, position);
      const auto element = [&](const Tensor& tensor, int operand) {
        return tensor.data() + slice.start.bytes[operand] + place.bytes[operand];
      };
      __builtin_memcpy(values_ + i * sizeof(T), element(slices_.input, kInput), sizeof(T));
      if (mask_ == nullptr) continue;
      mask_[i] = *element(*slices_.mask, kMask);
      masked += (mask_[i] != std::byte{0}) == slices_.mask_inverted;
    }
  });
  return {read_buffers(1, count), masked};
}

void OrderedReader::take_buffers() {
  if (values_ == nullptr) values_ = scratch_.take(capacity_ * itemsize(slices_.input.dtype()));
  if (mask_ == nullptr && slices_.mask != nullptr) mask_ = scratch_.take(capacity_);
}

Rows OrderedReader::read_buffers(std::int64_t rows, std::int64_t columns) {
  const Tensor& input = slices_.input;
  if (edits_) {
    if (input.byte_swapped()) swap_bytes(values_, rows * columns, input.dtype());
    replace_left_out(slices_, values_, mask_, rows * columns);
  }
  const int size = itemsize(input.dtype());
  return source_.read({values_, rows, columns, columns * size, size});
}

Rows OrderedReader::read(const Window& window) {
  poll_interrupt();
  const Tensor& input = slices_.input;
  const std::int64_t count = window.batch.length * window.count;
  const Region run = first_run(window, input, kInput);
  const int size = itemsize(input.dtype());
  if (!edits_ && run.rows * run.columns == count) {
    const Rows rows = source_.read(run);
    from_afar_ = rows.data == run.data && input.size() * size >= tuning::kPrefetchFromBytes;
    return rows;
  }

  from_afar_ = false;
  take_buffers();
  pack(window, input, kInput, values_);
  if (mask_ != nullptr) pack(window, *slices_.mask, kMask, mask_);
  const std::int64_t columns = window.along ? window.count : window.batch.length;
  return read_buffers(count / columns, columns);
}

}  // namespace ndfold::cpu
