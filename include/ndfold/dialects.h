#pragma once

/// Other frameworks' conventions, with ndfold's numbers.

#include <string>
#include <string_view>
#include <vector>

#include "ndfold/op.h"

namespace ndfold {

/// A framework's function by its dotted name, such as "torch.mean", to be called through `apply`.
const Op& find_dialect_op(std::string_view name);

/// The names of all of them.
std::vector<std::string_view> dialect_op_names();

/// How the dialects differ on one op.
struct Comparison {
  struct Answer {
    std::string outcome;
    std::vector<std::string> dialects;  ///< Or functions, where a dialect's own disagree.

    bool operator==(const Answer&) const = default;
  };
  struct Difference {
    std::string situation;  ///< Or several that have the same answers, with "; " between.
    std::vector<Answer> answers;
  };

  std::string op;
  std::vector<std::string> functions;
  std::vector<Difference> differences;
};

/// `op` is ndfold's name or any framework's, such as "max", "amax" or "ReduceMax".
Comparison compare_dialects(std::string_view op);

/// The ops that some dialect offers.
std::vector<std::string_view> compared_ops();

}  // namespace ndfold
