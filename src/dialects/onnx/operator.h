#pragma once

// How an operator is declared: its signature through the opsets, and its meaning.
// Names are plain pointers, since GCC 12 takes no string_view in a constant initializer_list.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "dialects/rules.h"
#include "ndfold/onnx.h"

namespace ndfold::onnx {

struct Opsets {
  int first = 1;
  int last = kNewestOpset;

  bool has(int opset) const { return first <= opset && opset <= last; }
};

inline constexpr Opsets kAlways{};
constexpr Opsets since(int opset) { return {.first = opset}; }
constexpr Opsets before(int opset) { return {.last = opset - 1}; }

enum Presence : std::uint8_t { kRequired, kOptional, kRepeated };

// Inputs with the same type variable must have the same dtype. The last three are those of every
// operator, and the others are bound by its `types`.
enum TypeVariable : std::uint8_t { kT, kU, kV, kInt64Only, kIndices, kBoolOnly };

struct InputRule {
  const char* name;
  TypeVariable type = kT;
  Presence presence = kRequired;
  Opsets opsets = kAlways;
};

// A variable may be any dtype that one of its rules lists.
struct TypeRule {
  dialects::Cases dtypes;
  Opsets opsets = kAlways;
  TypeVariable variable = kT;
};

// In the order of Attribute's alternatives. An element type is an integer.
enum AttributeKind : std::uint8_t { kTensor, kInt, kFloat, kString, kInts, kElementType };

struct AttributeRule {
  const char* name;
  AttributeKind kind = kInt;
  Opsets opsets = kAlways;
  Presence presence = kOptional;
};

struct OutputRule {
  std::size_t most = 1;
  Opsets opsets = kAlways;
};

// A node that fits its operator's signature, and the tensors to run it on.
struct Call {
  const Node& node;
  Inputs inputs;
  int opset;

  const Tensor& x() const { return inputs[0]; }
  bool has_input(std::size_t i) const { return i < inputs.size() && inputs[i].defined(); }

  // Null if the node has no such attribute.
  const Attribute* find(std::string_view name) const;
  std::int64_t integer(std::string_view name, std::int64_t otherwise = 0) const;
  double real(std::string_view name, float otherwise) const;
  std::string_view text(std::string_view name, std::string_view otherwise = {}) const;

  // A list that is an attribute in some opsets and input `i` in others, or nothing.
  std::optional<Dims> list(std::string_view name, std::size_t i = SIZE_MAX) const;
  // The value of input `i`, which must have one element.
  Scalar scalar(std::string_view name, std::size_t i) const;
};

using Results = std::vector<Tensor>;

struct Operator {
  const char* names;  // Words.
  Results (*meaning)(const Call&);
  std::initializer_list<InputRule> inputs;
  std::initializer_list<TypeRule> types;
  std::initializer_list<AttributeRule> attributes = {};
  Opsets opsets = kAlways;
  std::initializer_list<OutputRule> outputs = {};  // One, where no rule applies.
  // Narrows the search for an opset, by what the specification says only in words.
  Opsets (*opsets_for)(const Node&, Inputs) = nullptr;
};

inline constexpr dialects::Cases kBFloat16s = dialects::kInputs<DType::kBFloat16>;
inline constexpr dialects::Cases kIeeeFloats = dialects::kFloats & ~kBFloat16s;
inline constexpr dialects::Cases kWideIntegers =
    dialects::kInputs<DType::kInt32, DType::kInt64, DType::kUInt32, DType::kUInt64>;
// All that there were before bfloat16.
inline constexpr dialects::Cases kEarlyTypes =
    dialects::kBools | dialects::kIntegers | kIeeeFloats | dialects::kComplexes;

inline constexpr TypeRule kBFloat16Since13{kBFloat16s, since(13)};
inline constexpr TypeRule kBFloat16Since22{kBFloat16s, since(22)};
// A hint about memory, with no bearing on results.
inline constexpr AttributeRule kConsumedInputs{"consumed_inputs", kInts, before(6)};

// Calls the function of that name in ONNX's row of the rules table.
Tensor by_rules(std::string_view op_type, Inputs inputs, const Attributes& attributes);
inline Tensor by_rules(std::string_view op_type, const Tensor& x, const Attributes& attributes) {
  return by_rules(op_type, {&x, 1}, attributes);
}

// The axes of `x` from `first`, which may count from the end, to its last.
Axes axes_from(std::int64_t first, const Tensor& x);

// Refuses an input without the two axes of samples and channels.
void require_channels(const Tensor& x);

// The dtype for the name of an element type, such as "FLOAT".
DType dtype_of_element_name(std::string_view name);

std::span<const Operator> reduction_operators();
std::span<const Operator> normalization_operators();
std::span<const Operator> loss_operators();
std::span<const Operator> elementwise_operators();
std::span<const Operator> product_operators();
std::span<const Operator> shape_operators();

}  // namespace ndfold::onnx
