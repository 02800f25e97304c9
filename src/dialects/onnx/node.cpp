// Holds a node against its operator's signature, and runs it.

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "core/fail.h"
#include "dialects/onnx/operator.h"
#include "dialects/words.h"
#include "ndfold/elementwise.h"

namespace ndfold::onnx {
namespace {

struct NamedOperator {
  std::string_view name;
  const Operator* declaration;
};

const std::vector<NamedOperator>& all_operators() {
  static const auto all = [] {
    std::vector<NamedOperator> named;
    for (const auto family : {reduction_operators(), normalization_operators(), loss_operators(),
                              elementwise_operators(), product_operators(), shape_operators()}) {
      for (const Operator& declaration : family) {
        for (const std::string_view name : dialects::words_of(declaration.names)) {
          named.insert(std::ranges::upper_bound(named, name, {}, &NamedOperator::name),
                       {name, &declaration});
        }
      }
    }
    return named;
  }();
  return all;
}

const Operator& find_operator(std::string_view name) {
  const auto found = std::ranges::find(all_operators(), name, &NamedOperator::name);
  if (found == all_operators().end()) {
    fail(ErrorKind::kNotImplemented, "this operator is not supported");
  }
  return *found->declaration;
}

// Why a node does not fit. It is no exception, since a search through the opsets meets many.
using Misfit = std::optional<Error>;

// An operator as one opset defines it.
class Signature {
 public:
  Signature(const Operator& declaration, int opset) : operator_(declaration), opset_(opset) {
    for (const InputRule& rule : declaration.inputs) {
      if (rule.opsets.has(opset)) inputs_.push_back(&rule);
    }
  }

  Misfit check_form(const Node& node, const std::vector<bool>& has_input) const {
    if (!operator_.opsets.has(opset_)) {
      return misfit(ErrorKind::kValue,
                    {"there is no such operator; it came with opset ", operator_.opsets.first});
    }
    if (Misfit found = check_attributes(node)) return found;
    if (Misfit found = check_inputs(has_input)) return found;
    return check_outputs(node.output_count);
  }

  // The form must fit.
  Misfit check_types(Inputs inputs) const {
    std::array<std::optional<std::size_t>, kBoolOnly + 1> first_with;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i].defined()) continue;
      const InputRule& rule = rule_of(i);
      const DType dtype = inputs[i].dtype();
      if ((dtypes_of(rule.type) & dialects::input_of(dtype)) == 0) {
        return misfit(ErrorKind::kType, {"input '", rule.name, "' cannot be ", dtype, ": expected ",
                                         names_of(dtypes_of(rule.type))});
      }
      const std::size_t first = first_with[rule.type].value_or(i);
      first_with[rule.type] = first;
      if (inputs[first].dtype() != dtype) {
        return misfit(ErrorKind::kType,
                      {"inputs '", rule_of(first).name, "' and '", rule.name,
                       "' must have one dtype, got ", inputs[first].dtype(), " and ", dtype});
      }
    }
    return {};
  }

 private:
  Misfit misfit(ErrorKind kind, std::initializer_list<Phrase> cause) const {
    std::string text = "at opset " + std::to_string(opset_) + ", ";
    for (const Phrase& phrase : cause) text += phrase.text();
    return Error(kind, text);
  }

  const InputRule& rule_of(std::size_t input) const {
    return *inputs_[std::min(input, inputs_.size() - 1)];
  }

  dialects::Cases dtypes_of(TypeVariable variable) const {
    if (variable == kInt64Only) return dialects::kInputs<DType::kInt64>;
    if (variable == kIndices) return dialects::kInputs<DType::kInt32, DType::kInt64>;
    if (variable == kBoolOnly) return dialects::kBools;
    dialects::Cases dtypes = 0;
    for (const TypeRule& rule : operator_.types) {
      if (rule.variable == variable && rule.opsets.has(opset_)) dtypes |= rule.dtypes;
    }
    return dtypes;
  }

  static std::string names_of(dialects::Cases dtypes) {
    std::string text;
    for (std::size_t i = 0; i < kDTypes.size(); ++i) {
      if (((dtypes >> i) & 1) != 0) (text += text.empty() ? "" : ", ") += kDTypes[i].name;
    }
    return text;
  }

  Misfit check_attribute(const Attribute& attribute) const {
    static constexpr std::array kKinds{"a tensor", "an integer", "a float", "a string",
                                       "a list of integers"};
    for (const AttributeRule& rule : operator_.attributes) {
      if (rule.name != attribute.name || !rule.opsets.has(opset_)) continue;
      const std::size_t expected = rule.kind == kElementType ? kInt : rule.kind;
      if (attribute.value.index() != expected) {
        return misfit(ErrorKind::kType, {"attribute '", rule.name, "' must be ", kKinds[expected],
                                         ", got ", kKinds[attribute.value.index()]});
      }
      if (rule.kind == kElementType) dtype_of_element_type(std::get<kInt>(attribute.value));
      return {};
    }
    const bool is_input = std::ranges::count(inputs_, attribute.name, &InputRule::name) > 0;
    return misfit(ErrorKind::kValue, {"there is no attribute '", attribute.name,
                                      is_input ? "'; it is an input" : "'"});
  }

  Misfit check_attributes(const Node& node) const {
    const auto count = [&](std::string_view name) {
      return std::ranges::count(node.attributes, name, &Attribute::name);
    };
    for (const Attribute& attribute : node.attributes) {
      if (Misfit found = check_attribute(attribute)) return found;
      if (count(attribute.name) > 1) {
        return misfit(ErrorKind::kValue, {"attribute '", attribute.name, "' is given twice"});
      }
    }
    for (const AttributeRule& rule : operator_.attributes) {
      if (rule.presence == kRequired && rule.opsets.has(opset_) && count(rule.name) == 0) {
        return misfit(ErrorKind::kValue, {"attribute '", rule.name, "' is required"});
      }
    }
    return {};
  }

  Misfit check_inputs(const std::vector<bool>& has_input) const {
    const bool repeats = !inputs_.empty() && inputs_.back()->presence == kRepeated;
    if (has_input.size() > inputs_.size() && !repeats) {
      return misfit(ErrorKind::kValue, {"it takes at most ", std::uint64_t{inputs_.size()},
                                        " input(s), got ", std::uint64_t{has_input.size()}});
    }
    for (std::size_t i = 0; i < std::max(inputs_.size(), has_input.size()); ++i) {
      if (rule_of(i).presence != kOptional && (i >= has_input.size() || !has_input[i])) {
        return misfit(ErrorKind::kValue, {"input '", rule_of(i).name, "' is required"});
      }
    }
    return {};
  }

  Misfit check_outputs(std::uint64_t count) const {
    std::uint64_t most = 1;
    for (const OutputRule& rule : operator_.outputs) {
      if (rule.opsets.has(opset_)) most = rule.most;
    }
    if (count == 0) return misfit(ErrorKind::kValue, {"the node needs an output"});
    if (count <= most) return {};
    return misfit(ErrorKind::kValue, {"it has at most ", most, " output(s), got ", count});
  }

  const Operator& operator_;
  int opset_;
  std::vector<const InputRule*> inputs_;
};

int known_opset(std::int64_t opset) {
  if (opset < 1 || opset > kNewestOpset) {
    fail(opset < 1 ? ErrorKind::kValue : ErrorKind::kNotImplemented, "opset ", opset,
         " is unknown: expected 1 to ", kNewestOpset);
  }
  return static_cast<int>(opset);
}

// If none fits, the error is that of the newest in which only a dtype is wrong, or of the newest.
int newest_fitting(const Operator& declaration, const Node& node, Inputs inputs, Opsets among) {
  std::vector<bool> has_input;
  for (const Tensor& input : inputs) has_input.push_back(input.defined());
  Misfit of_form;
  Misfit of_types;
  for (int opset = among.last; opset >= among.first; --opset) {
    const Signature signature(declaration, opset);
    Misfit found = signature.check_form(node, has_input);
    Misfit& kept = found ? of_form : of_types;
    if (!found) found = signature.check_types(inputs);
    if (!found) return opset;
    if (!kept) kept = found;
  }
  throw Error(of_types ? *of_types : of_form.value());  // NOLINT(bugprone-unchecked-*)
}

bool is_new(const Tensor& result) {
  return result.owner().use_count() == 1 && result.writable() &&
         result.strides() == Tensor::row_major_strides(result.shape(), result.dtype());
}

}  // namespace

std::vector<Tensor> run_node(const Node& node, const std::vector<Tensor>& inputs,
                             const RunOptions& options) {
  return on_behalf_of(node.op_type, [&] {
    const Operator& declaration = find_operator(node.op_type);
    Opsets among = declaration.opsets_for ? declaration.opsets_for(node, inputs) : kAlways;
    if (options.opset) among.first = among.last = known_opset(*options.opset);
    Results results =
        declaration.meaning({node, inputs, newest_fitting(declaration, node, inputs, among)});
    results.resize(node.output_count);
    for (Tensor& result : results) {
      if (!options.allows_views && !is_new(result)) result = copy(result);
    }
    return results;
  });
}

void check_node(const Node& node, const std::vector<bool>& has_input, std::int64_t opset) {
  on_behalf_of(node.op_type, [&] {
    const Signature signature(find_operator(node.op_type), known_opset(opset));
    if (const Misfit found = signature.check_form(node, has_input)) throw Error(*found);
  });
}

std::vector<std::string_view> operator_names() {
  std::vector<std::string_view> names;
  for (const NamedOperator& one : all_operators()) names.push_back(one.name);
  return names;
}

}  // namespace ndfold::onnx
