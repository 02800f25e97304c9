#include <ndfold/ndfold.h>

#include <cstdint>
#include <iostream>
#include <numeric>
#include <vector>

int main() {
  const std::vector<float> values{1e30F, 1, -1e30F, 2, 4, 9};
  const auto table = ndfold::Tensor::borrow(values.data(), {2, 3});

  std::cout << "running sum: " << std::accumulate(values.begin(), values.end(), 0.0) << '\n';
  std::cout << "exact sum: " << ndfold::sum(table).item<float>() << '\n';

  const auto statistics = ndfold::describe(table, {"sum", "max", "argmin"}, {.axis = 1});
  for (std::int64_t row = 0; row < table.shape()[0]; ++row) {
    std::cout << "row " << row << ':';
    for (const auto& [name, result] : statistics) {
      std::cout << ' ' << name << '=' << result.item<double>({row});
    }
    std::cout << '\n';
  }
}
