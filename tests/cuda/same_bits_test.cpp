// Every statistic on the emulated GPU, against the bits that the CPU gives. The CPU is checked
// against exact arithmetic by the Python op table.

#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "core/storage.h"
#include "cuda/launch_shape.h"
#include "ndfold/ndfold.h"
#include "ops/reductions/declarations.h"
#include "softmax/stage.h"

namespace ndfold {
namespace {

using Random = std::mt19937_64;

enum class Data {
  kNormal,
  kOffset,
  kGaps,
  kSpecials,
  kCancelling,
  kWholeRange,
  kFewValues,
  kCount
};

double draw(Data data, DType dtype, Random& random) {
  const double normal = std::normal_distribution<double>()(random);
  const auto chance = [&](unsigned one_in) { return random() % one_in == 0; };
  const int range = format_of(dtype).max_exponent;
  switch (data) {
    case Data::kOffset:
      return 100 + normal;
    case Data::kGaps:
      return chance(3) ? kNan : 40 * normal;
    case Data::kSpecials:
      return chance(90) ? normal * kInfinity : chance(200) ? -kNan : 40 * normal;
    case Data::kCancelling:
      return chance(4) ? std::copysign(std::ldexp(1.0, range - 1), normal) : normal;
    case Data::kWholeRange:
      return is_floating(dtype)
                 ? std::ldexp(normal, static_cast<int>(random() % (2UL * range + 10)) - range - 12)
                 : std::ldexp(normal, 8 * itemsize(dtype) - 2);
    case Data::kFewValues:
      return chance(2) ? std::copysign(0.0, normal) : chance(2) ? -kInfinity : 0;
    default:
      return 40 * normal;
  }
}

// The same view on the host and on the device.
struct Mirrored {
  Tensor host;
  Tensor device;
};

// A view whose axes lie in memory in any order, some stepped, reversed or broadcast, off alignment.
Mirrored make_view(const Shape& shape, DType dtype, Data data, bool plain, Random& random) {
  std::vector<std::size_t> order(shape.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = order.size() - 1 - i;
  if (!plain) std::ranges::shuffle(order, random);
  Strides strides = shape;
  const std::int64_t size = itemsize(dtype);
  std::int64_t span = size;
  std::int64_t offset = plain ? 0 : size * static_cast<std::int64_t>(random() % 4);
  for (const std::size_t axis : order) {
    const std::int64_t step = plain ? 1 : std::array{1, 1, 1, 1, 2, -1, 0}[random() % 7];
    strides[axis] = step * span;
    if (step < 0) offset += std::max<std::int64_t>(shape[axis] - 1, 0) * span;
    span *= std::max<std::int64_t>(std::abs(step) * shape[axis], 1);
  }
  const Tensor storage = Tensor::empty({span / size + (plain ? 0 : 3)}, dtype);
  for (std::int64_t i = 0; i < storage.size(); ++i) {
    const double value =
        dtype == DType::kBool ? static_cast<double>(random() % 4) : draw(data, dtype, random);
    std::memcpy(storage.mutable_data() + i * size, Scalar(value).cast(dtype).data(), size);
  }
  const auto view = [&](const Tensor& base) {
    return Tensor::borrow(base.data() + offset, dtype, shape, strides,
                          {.owner = base.owner(), .device = base.device()});
  };
  return {view(storage), view(storage.to(Device::cuda()))};
}

// Those with kernels of their own. The floats come first.
constexpr std::array kListedDTypes{DType::kFloat16, DType::kBFloat16, DType::kFloat32,
                                   DType::kFloat64, DType::kInt32,    DType::kInt64};

struct Case {
  Shape shape;
  Axes axis;
};

const std::vector<Case>& cases() {
  static const std::vector<Case> all{{{}, {}},
                                     {{1}, {}},
                                     {{0, 3}, 0},
                                     {{3001}, {}},
                                     {{5, 700}, 1},
                                     {{37, 43}, 1},
                                     {{200, 3}, 1},
                                     {{40, 26}, 1},
                                     {{70, 2}, 1},
                                     {{900, 3}, 0},
                                     {{300, 34}, 0},
                                     {{9, 301}, 0},
                                     {{4, 50, 14}, 1},
                                     {{6, 5, 49}, {0, 2}},
                                     {{7, 3, 4, 5}, {1, 3}},
                                     {{50, 60}, {}},
                                     {{20, 7}, Axes::none()}};
  return all;
}

std::vector<std::string> every_statistic() {
  std::vector<std::string> names;
  for (const StatisticDeclaration& row : kDeclarations) {
    if (row.statistic.reducer == Reducer::kMoments) continue;  // They have no GPU kernels.
    if ((row.offered & kInDescribe) != 0) names.emplace_back(row.name);
  }
  return names;
}

void expect_same_bits(const Tensor& on_device, const Tensor& expected, const std::string& what) {
  ASSERT_EQ(on_device.device(), Device::cuda()) << what;
  const Tensor got = on_device.to(Device::cpu());
  ASSERT_EQ(got.dtype(), expected.dtype()) << what;
  ASSERT_EQ(got.shape(), expected.shape()) << what;
  EXPECT_EQ(std::memcmp(got.data(), expected.data(), byte_range(got).end), 0) << what;
}

std::string about(const Mirrored& x, const Axes& axis) {
  return std::string(name(x.host.dtype())) + to_string(x.host.shape()) + " with strides " +
         to_string(x.host.strides()) + " over " + to_string(axis.list());
}

void compare(const Mirrored& x, const std::vector<std::string>& statistics, DescribeOptions options,
             const Mirrored* mask = nullptr) {
  if (mask != nullptr) options.where = mask->host;
  const auto expected = describe(x.host, statistics, options);
  if (mask != nullptr) options.where = mask->device;
  if (statistics[0] == "sum_of_squares" && !is_floating(expected[0].second.dtype())) {
    // Wrapping squares are a fused expression, for which the device has no kernel.
    EXPECT_THROW(describe(x.device, statistics, options), Error);
    return;
  }
  const auto got = describe(x.device, statistics, options);
  for (std::size_t i = 0; i < statistics.size(); ++i) {
    expect_same_bits(got[i].second, expected[i].second,
                     statistics[i] + " of " + about(x, options.axis));
  }
}

struct Launch {
  const char* name;
  cuda::LaunchShape shape;
  bool reversed;
};

void PrintTo(const Launch& launch, std::ostream* out) { *out << launch.name; }  // NOLINT(*-naming)

class SameBits : public testing::TestWithParam<Launch> {
 protected:
  void SetUp() override {
    cuda::launch_shape() = GetParam().shape;
    emulator::set_reversed(GetParam().reversed);
  }
  void TearDown() override {
    cuda::launch_shape() = {};
    emulator::set_reversed(false);
  }

  template <class Item>
  const Item& pick(const std::vector<Item>& items) {
    return items[random_() % items.size()];
  }
  Data any_data() { return static_cast<Data>(random_() % static_cast<int>(Data::kCount)); }
  DType any_dtype() {
    return static_cast<DType>(random_() % (static_cast<int>(DType::kFloat64) + 1));
  }

  // Each launch shape sees other cases.
  Random random_{
      static_cast<unsigned>(GetParam().shape.block_threads + GetParam().shape.steps_per_piece)};
};

TEST_P(SameBits, EveryStatisticAndDType) {
  for (const std::string& statistic : every_statistic()) {
    for (const DType dtype : {DType::kFloat16, DType::kBFloat16, DType::kFloat32, DType::kFloat64,
                              DType::kInt32, DType::kInt64, any_dtype()}) {
      for (const bool plain : {true, false}) {
        const Case& chosen = pick(cases());
        compare(make_view(chosen.shape, dtype, any_data(), plain, random_), {statistic},
                {.axis = chosen.axis, .ddof = static_cast<double>(random_() % 2)});
      }
    }
  }
}

TEST_P(SameBits, EveryPatternAndKindOfData) {
  for (const Case& chosen : cases()) {
    for (int data = 0; data < static_cast<int>(Data::kCount); ++data) {
      const DType dtype = random_() % 2 == 0 ? DType::kFloat32 : DType::kFloat64;
      compare(make_view(chosen.shape, dtype, static_cast<Data>(data), true, random_),
              {"mean", "nanstd", "argmax"}, {.axis = chosen.axis});
    }
  }
}

TEST_P(SameBits, StatisticsThatShareAPass) {
  for (const Case& chosen : cases()) {
    for (const DType dtype : {DType::kFloat16, DType::kFloat32, DType::kFloat64}) {
      DescribeOptions options{.axis = chosen.axis, .skip = static_cast<Skip>(random_() % 3)};
      if (random_() % 4 == 0)
        options.round_to = random_() % 2 == 0 ? DType::kFloat64 : DType::kBFloat16;
      compare(make_view(chosen.shape, dtype, any_data(), random_() % 3 != 0, random_),
              {"max", "sum", "nanmin", "var", "count", "mean", "nanstd", "min", "std"}, options);
    }
  }
}

TEST_P(SameBits, MasksCastsAndSkips) {
  const std::vector<std::string> statistics = every_statistic();
  for (int round = 0; round < 150; ++round) {
    const Case& chosen = pick(cases());
    const Mirrored x = make_view(chosen.shape, any_dtype(), any_data(), round % 2 == 0, random_);
    const Mirrored mask = make_view(chosen.shape, DType::kBool, Data::kNormal, false, random_);
    DescribeOptions options{.axis = chosen.axis, .skip = static_cast<Skip>(random_() % 3)};
    if (round % 3 == 0) options.dtype = any_dtype();
    if (round % 5 == 0) options.round_to = round % 2 == 0 ? DType::kFloat64 : DType::kBFloat16;
    const bool integers = options.dtype && !is_floating(*options.dtype);
    compare(
        x,
        integers ? std::vector<std::string>{"sum", "mean", "max"} : std::vector{pick(statistics)},
        options, round % 4 != 0 ? &mask : nullptr);
  }
}

TEST_P(SameBits, RedoSharedBetweenBlocks) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64, DType::kInt64}) {
    std::vector<double> values(100'001);
    for (std::size_t i = 0; i < values.size() / 2; ++i) {
      values[i] = Scalar(draw(Data::kWholeRange, dtype, random_)).cast(dtype).as<double>() / 2;
      values[values.size() - 1 - i] = -values[i];
    }
    values[values.size() / 2] = 3;
    const Tensor x = Tensor::borrow(values.data(), {std::ssize(values)});
    const std::int64_t redone_before = redo_counts().outputs;
    compare({x, x.to(Device::cuda())}, {"sum", "mean"},
            {.dtype = dtype, .round_to = DType::kFloat64});
    if (is_floating(dtype)) compare({x, x.to(Device::cuda())}, {"std", "norm2"}, {.dtype = dtype});
    EXPECT_GT(redo_counts().outputs, redone_before) << "the data is too easy for " << name(dtype);
  }
}

TEST_P(SameBits, CountEqual) {
  const auto compare_pair = [](const Mirrored& a, const Mirrored& b, const Axes& axis) {
    expect_same_bits(count_equal(a.device, b.device, {.axis = axis}),
                     count_equal(a.host, b.host, {.axis = axis}),
                     about(a, axis) + ", " + about(b, axis));
  };
  for (const Case& chosen : cases()) {
    for (const DType dtype : kListedDTypes) {
      const Data data = random_() % 2 == 0 ? Data::kFewValues : Data::kGaps;
      const Mirrored a = make_view(chosen.shape, dtype, data, random_() % 4 != 0, random_);
      compare_pair(a, a, chosen.axis);
      compare_pair(a, make_view(chosen.shape, dtype, data, true, random_), chosen.axis);
      compare_pair(make_view(chosen.shape, any_dtype(), data, false, random_), a, chosen.axis);
    }
  }
}

TEST_P(SameBits, CountEqualComparesIntegersByValue) {
  const std::array<std::int64_t, 4> values{-1, 5, INT64_MAX, INT64_MAX - 1};
  const std::array<std::uint64_t, 4> others{UINT64_MAX, 5, INT64_MAX, INT64_MAX};
  const Tensor a = Tensor::borrow(values.data(), {4}).to(Device::cuda());
  const Tensor b = Tensor::borrow(others.data(), {4}).to(Device::cuda());
  EXPECT_EQ(count_equal(a, b).item<int>(), 2);
  EXPECT_EQ(count_equal(b, a).item<int>(), 2);
  EXPECT_EQ(count_equal(b, b).item<int>(), 4);
  EXPECT_EQ(count_equal(b, -1).item<int>(), 0);
  EXPECT_EQ(count_equal(-1, a).item<int>(), 1);
  EXPECT_EQ(count_equal(a, 5.0).item<int>(), 1);
  EXPECT_EQ(count_equal(astype(a, DType::kUInt8), 261).item<int>(), 0);
}

TEST_P(SameBits, LogSumExp) {
  for (const Case& chosen : cases()) {
    for (const DType dtype : kListedDTypes) {
      const Mirrored x = make_view(chosen.shape, dtype, any_data(), random_() % 3 != 0, random_);
      LogSumOptions options{.axis = chosen.axis};
      if (random_() % 5 == 0) options.dtype = kListedDTypes[random_() % 4];
      expect_same_bits(logsumexp(x.device, options), logsumexp(x.host, options),
                       about(x, chosen.axis));
    }
  }
}

TEST_P(SameBits, LogSumExpOfASliceTooLongForTheCoarseGrid) {
  const Mirrored x =
      make_view({kLongestCoarseSlice + 3}, DType::kFloat32, Data::kOffset, true, random_);
  expect_same_bits(logsumexp(x.device), logsumexp(x.host), about(x, {}));
}

// Classes from 0 on, and some of -100, which is ignored.
Mirrored make_classes(const Shape& shape, std::int64_t classes, DType dtype, Random& random) {
  const Tensor wide = Tensor::empty(shape, DType::kInt64);
  for (auto& label : std::span(reinterpret_cast<std::int64_t*>(wide.mutable_data()), wide.size())) {
    label =
        classes == 0 || random() % 9 == 0 ? -100 : static_cast<std::int64_t>(random() % classes);
  }
  const Tensor host = astype(wide, dtype);
  return {host, host.to(Device::cuda())};
}

TEST_P(SameBits, CrossEntropy) {
  const std::vector<Shape> shapes{{7}, {0, 3}, {4, 0}, {5, 700}, {200, 3}, {37, 43}, {4, 50, 14}};
  for (int round = 0; round < 120; ++round) {
    const Shape& shape = pick(shapes);
    const auto axis = static_cast<int>(random_() % shape.size());
    const auto any_floats = [&](const Shape& of, Data data) {
      return make_view(of, kListedDTypes[random_() % 4], data, random_() % 2 == 0, random_);
    };
    const Mirrored logits = any_floats(shape, round % 2 == 0 ? any_data() : Data::kNormal);
    const Mirrored weight = any_floats({shape[axis]}, round % 7 == 0 ? any_data() : Data::kOffset);
    const Mirrored target =
        random_() % 2 == 0 ? any_floats(shape, round % 5 == 0 ? any_data() : Data::kOffset)
                           : make_classes(sum(logits.host, {.axis = axis}).shape(), shape[axis],
                                          kListedDTypes[4 + random_() % 2], random_);
    const auto reduction = static_cast<LossReduction>(random_() % 3);
    const bool is_weighted = random_() % 2 == 0;
    const auto loss = [&](Tensor Mirrored::*place) {
      CrossEntropyOptions options{.reduction = reduction, .axis = axis};
      if (is_weighted) options.weight = weight.*place;
      if (round % 3 == 0) options.label_smoothing = 0.1;
      return cross_entropy(logits.*place, target.*place, options);
    };
    expect_same_bits(loss(&Mirrored::device), loss(&Mirrored::host),
                     "round " + std::to_string(round) + ": " + about(logits, axis));
  }
}

const Launch kLaunches[] = {
    {"Default", {}, false},
    {"OneWarpOneBlock", {.block_threads = 32, .steps_per_piece = 256, .max_blocks = 1}, true},
    {"ManySplits",
     {.block_threads = 64, .waves = 3, .steps_per_piece = 8, .loads_per_thread = 1},
     false},
    {"NarrowTiles",
     {.block_threads = 128,
      .waves = 2,
      .steps_per_piece = 24,
      .loads_per_thread = 2,
      .column_threads = 8,
      .max_blocks = 3},
     true},
};

INSTANTIATE_TEST_SUITE_P(Launches, SameBits, testing::ValuesIn(kLaunches));

}  // namespace
}  // namespace ndfold
