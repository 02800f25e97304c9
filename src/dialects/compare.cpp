// Reads the rules table across its rows.

#include <algorithm>
#include <memory>
#include <utility>

#include "dialects/call.h"
#include "dialects/wording.h"
#include "ndfold/dialects.h"

namespace ndfold {
namespace dialects {
namespace {

using Functions = std::vector<const Function*>;
// One for each function. It is empty where the case cannot arise.
using Cells = std::vector<std::string_view>;

std::string joined(const std::vector<std::string_view>& names) {
  std::string text;
  for (const std::string_view name : names) (text += text.empty() ? "" : ", ") += name;
  return text;
}

std::string_view subject_named(std::string_view name) {
  // Python's path to a function has the package in front.
  const bool is_path = name.starts_with("nf.") || name.starts_with("ndfold.");
  const std::string_view inner = is_path ? name.substr(name.find('.') + 1) : name;
  for (const Function& function : all_functions()) {
    const std::string_view full = function.name;
    if (name == full || inner == full || inner == full.substr(full.rfind('.') + 1))
      return subject_of(function.computes);
  }
  fail(ErrorKind::kValue, "no dialect has an op called '", name, "': expected one of ",
       joined(compared_ops()), ", or a framework's name for it");
}

// What the op itself makes of a dtype. It is asked about a matrix, with whichever axes it takes.
Outcome op_outcome(const Function& function, DType dtype) {
  const Op& op = find_op(subject_of(function.computes));
  std::vector inputs(op.arity().least, Tensor::recorded({{2, 2}, dtype}, std::make_shared<Node>()));
  if (function.family == Family::kQuantile) inputs[1] = Tensor::weak(0.5);
  for (const Axes& axes : {Axes{0, 1}, Axes(1)}) {
    try {
      return infer(op, inputs, {.axis = axes, .destination = axes})[0].dtype;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    }
  }
  return function.in(kOtherBadType);
}

std::string_view dtype_cell(const Function& function, DType dtype) {
  const bool narrows = function.does(kWideValues, kNarrowed);
  if (narrows && narrowed(dtype) != dtype) return {};
  Outcome outcome = function.in(input_of(dtype));
  if (outcome == Outcome(kUnruled)) outcome = op_outcome(function, dtype);
  if (outcome == Outcome(kSameDType)) outcome = dtype;
  if (auto* result = std::get_if<DType>(&outcome); result != nullptr && narrows)
    *result = narrowed(*result);
  return in_words(outcome == Outcome(dtype) ? kSameDType : outcome);
}

// A dialect stands for its functions where they all agree.
std::string label(const Functions& functions, const Cells& cells, std::size_t i) {
  for (std::size_t other = 0; other < cells.size(); ++other) {
    const bool is_sibling = functions[other]->dialect == functions[i]->dialect;
    if (is_sibling && !cells[other].empty() && cells[other] != cells[i]) return functions[i]->name;
  }
  return std::string(functions[i]->dialect);
}

void add_if_different(std::string situation, const Functions& functions, const Cells& cells,
                      Comparison& comparison) {
  std::vector<Comparison::Answer> answers;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].empty()) continue;
    auto answer = std::ranges::find(answers, cells[i], &Comparison::Answer::outcome);
    if (answer == answers.end()) answer = answers.insert(answer, {std::string(cells[i]), {}});
    std::string who = label(functions, cells, i);
    if (std::ranges::count(answer->dialects, who) == 0) answer->dialects.push_back(std::move(who));
  }
  if (answers.size() < 2) return;
  auto& differences = comparison.differences;
  if (!differences.empty() && differences.back().answers == answers) {
    differences.back().situation += "; " + situation;
  } else {
    differences.push_back({std::move(situation), std::move(answers)});
  }
}

// Dtypes that fare alike everywhere share a situation.
void compare_dtypes(const Functions& functions, Comparison& comparison) {
  using Group = std::pair<Cells, std::vector<std::string_view>>;
  std::vector<Group> groups;
  for (std::size_t i = 0; i < kDTypes.size(); ++i) {
    Cells cells;
    for (const Function* function : functions)
      cells.push_back(dtype_cell(*function, static_cast<DType>(i)));
    auto group = std::ranges::find(groups, cells, &Group::first);
    if (group == groups.end()) group = groups.insert(group, {cells, {}});
    group->second.push_back(kDTypes[i].name);
  }
  for (const auto& [cells, dtypes] : groups) {
    add_if_different("Input of " + joined(dtypes), functions, cells, comparison);
  }
}

}  // namespace
}  // namespace dialects

Comparison compare_dialects(std::string_view op) {
  using namespace dialects;
  Comparison comparison{std::string(subject_named(op)), {}, {}};
  Functions functions;
  for (const Function& function : all_functions()) {
    if (subject_of(function.computes) != comparison.op) continue;
    functions.push_back(&function);
    comparison.functions.push_back(function.name);
  }
  compare_dtypes(functions, comparison);
  for (int bit = kDTypes.size(); bit < kCaseCount; ++bit) {
    const auto one = static_cast<Case>(Cases{1} << bit);
    Cells cells;
    for (const Function* function : functions) cells.push_back(in_words(function->in(one)));
    add_if_different(std::string(in_words(one)), functions, cells, comparison);
  }
  return comparison;
}

std::vector<std::string_view> compared_ops() {
  std::vector<std::string_view> ops;
  for (const dialects::Function& function : dialects::all_functions()) {
    const std::string_view op = dialects::subject_of(function.computes);
    if (std::ranges::count(ops, op) == 0) ops.push_back(op);
  }
  return ops;
}

}  // namespace ndfold
