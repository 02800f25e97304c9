// Times ndfold beside CUB and a device copy. It reads one workload per line, as
//
//     op dtype rows columns axis data [block_threads waves steps_per_piece loads_per_thread
//                                      run_threads column_threads]
//
// and answers each with three times in seconds: ndfold's, CUB's (0 if it has no such reduction) and
// the copy's. The axis is 0, 1 or "all"; the numbers in brackets try another LaunchShape.

#include <curand_kernel.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <algorithm>
#include <cub/cub.cuh>
#include <functional>
#include <iostream>
#include <sstream>
#include <string>

#include "cuda/launch_shape.h"
#include "cuda/runtime.h"
#include "ndfold/ndfold.h"

namespace {

using ndfold::DType;
using ndfold::Tensor;
using ndfold::cuda::check;

constexpr ndfold::Device kGpu = ndfold::Device::cuda();

__global__ void fill_normal(float* values, std::int64_t count, bool hostile) {
  const std::int64_t first = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  curandStatePhilox4_32_10_t random;
  curand_init(0, first, 0, &random);
  for (std::int64_t i = first; i < count / 2; i += std::int64_t{gridDim.x} * blockDim.x) {
    // Hostile data cancels in pairs, over a range too wide for either proof.
    const float value = curand_normal(&random) * (hostile ? expf(8 * curand_normal(&random)) : 1);
    values[2 * i] = value;
    values[2 * i + 1] = hostile ? -value : curand_normal(&random);
  }
}

// The fastest of several rounds, each a queue of calls.
double seconds_per_call(const std::function<void()>& call) {
  constexpr int kRounds = 5;
  constexpr int kCalls = 10;
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  check(cudaEventCreate(&start), "timing");
  check(cudaEventCreate(&stop), "timing");
  float fastest = INFINITY;
  for (int round = 0; round < kRounds; ++round) {
    call();
    check(cudaEventRecord(start), "timing");
    for (int i = 0; i < kCalls; ++i) call();
    check(cudaEventRecord(stop), "timing");
    check(cudaEventSynchronize(stop), "timing");
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start, stop), "timing");
    fastest = std::min(fastest, milliseconds);
  }
  check(cudaEventDestroy(start), "timing");
  check(cudaEventDestroy(stop), "timing");
  return fastest / 1e3 / kCalls;
}

struct RowStart {
  std::int64_t columns;
  __host__ __device__ std::int64_t operator()(std::int64_t row) const { return row * columns; }
};

// CUB's plain float32 sum, flat or by rows. It stands in for the mean and the variance too, which
// can only take it longer.
double cub_seconds(const Tensor& x, bool by_rows) {
  const auto* values = reinterpret_cast<const float*>(x.data());
  const Tensor sums = Tensor::empty({x.shape()[0]}, DType::kFloat32, kGpu);
  auto* results = reinterpret_cast<float*>(sums.mutable_data());
  const auto starts = thrust::make_transform_iterator(thrust::counting_iterator<std::int64_t>(0),
                                                      RowStart{x.shape()[1]});
  std::size_t bytes = 0;
  const auto run = [&](void* space) {
    check(by_rows ? cub::DeviceSegmentedReduce::Sum(space, bytes, values, results, x.shape()[0],
                                                    starts, starts + 1)
                  : cub::DeviceReduce::Sum(space, bytes, values, results, x.size()),
          "running CUB");
  };
  run(nullptr);
  const Tensor space = Tensor::empty({static_cast<std::int64_t>(bytes)}, DType::kUInt8, kGpu);
  return seconds_per_call([&] { run(space.mutable_data()); });
}

Tensor make_input(const ndfold::Shape& shape, std::string_view dtype_name, bool hostile) {
  const Tensor floats = Tensor::empty(shape, DType::kFloat32, kGpu);
  fill_normal<<<1024, 256>>>(reinterpret_cast<float*>(floats.mutable_data()), floats.size(),
                             hostile);
  check(cudaGetLastError(), "making the input");
  const auto dtype =
      static_cast<DType>(std::ranges::find(ndfold::kDTypes, dtype_name, &ndfold::DTypeInfo::name) -
                         ndfold::kDTypes.begin());
  return dtype == DType::kFloat32 ? floats
                                  : sum(floats, {.axis = ndfold::Axes::none(), .dtype = dtype});
}

void answer(std::istringstream line) {
  std::string op;
  std::string dtype;
  std::string axis;
  std::string data;
  ndfold::Shape shape{0, 0};
  line >> op >> dtype >> shape[0] >> shape[1] >> axis >> data;
  ndfold::cuda::LaunchShape& launch = ndfold::cuda::launch_shape() = {};
  const Tensor x = make_input(shape, dtype, data == "hostile");
  if (line >> launch.block_threads) {
    line >> launch.waves >> launch.steps_per_piece >> launch.loads_per_thread >>
        launch.run_threads >> launch.column_threads;
  }

  ndfold::Attributes attributes{.axis = axis == "all" ? ndfold::Axes() : std::stoi(axis)};
  if (op == "describe") attributes.statistics = {"mean", "var", "min", "max"};
  const double ours = seconds_per_call([&] { apply(ndfold::find_op(op), {&x, 1}, attributes); });
  const bool cub_applies =
      x.dtype() == DType::kFloat32 && axis != "0" && (op == "sum" || op == "mean" || op == "var");
  const double cub = cub_applies ? cub_seconds(x, axis == "1") : 0;
  const Tensor target = Tensor::empty(shape, x.dtype(), kGpu);
  const double copy = seconds_per_call([&] {
    check(cudaMemcpyAsync(target.mutable_data(), x.data(), x.size() * itemsize(x.dtype()),
                          cudaMemcpyDeviceToDevice),
          "copying");
  });
  std::cout << ours << ' ' << cub << ' ' << copy << std::endl;
}

}  // namespace

int main() try {
  for (std::string line; std::getline(std::cin, line);) answer(std::istringstream(line));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
