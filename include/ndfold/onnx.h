#pragma once

/// ONNX's operators, one node at a time. docs/onnx.md lists them.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ndfold/op.h"

namespace ndfold::onnx {

/// The last opset of the default domain whose rules are known.
inline constexpr int kNewestOpset = 29;

struct Attribute {
  std::string name;
  /// A list of floats is a float32 tensor.
  std::variant<Tensor, std::int64_t, double, std::string, std::vector<std::int64_t>> value;
};

struct Node {
  std::string op_type;
  std::vector<Attribute> attributes = {};
  std::size_t output_count = 1;
};

struct RunOptions {
  /// By default, the newest that fits the node and the dtypes of its inputs.
  std::optional<std::int64_t> opset = {};
  /// Lets a result be a view of an input or an attribute, which saves a copy inside a graph.
  bool allows_views = false;
};

/// The node's outputs. An undefined tensor stands for an optional input that is left out.
std::vector<Tensor> run_node(const Node& node, const std::vector<Tensor>& inputs,
                             const RunOptions& options = {});

/// Throws for what is wrong whatever the tensors are: the operator, its attributes, and which
/// inputs and outputs there are.
void check_node(const Node& node, const std::vector<bool>& has_input, std::int64_t opset);

/// The operators that `run_node` knows, in alphabetical order.
std::vector<std::string_view> operator_names();

/// The dtype for a `TensorProto.DataType`. Throws if there is none.
DType dtype_of_element_type(std::int64_t element_type);

}  // namespace ndfold::onnx
