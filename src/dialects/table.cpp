#include "dialects/table.h"

#include <algorithm>
#include <vector>

#include "dialects/words.h"

namespace ndfold::dialects {
namespace {

constexpr std::array kRows{
    &kNdfold, &kNumPy, &kTorch, &kJax, &kJaxX64, &kIvy,
};

bool chooses(std::string_view word, std::string_view own_name, std::string_view subject) {
  if (word.starts_with('.')) return word.substr(1) == own_name;
  return word == "*" || word == subject ||
         (subject.starts_with("nan") && word == subject.substr(3));
}

void follow(const Dialect& dialect, std::string_view own_name, Function& function) {
  if (dialect.parent != nullptr) follow(*dialect.parent, own_name, function);
  const auto is_chosen = [&](std::string_view word) {
    return chooses(word, own_name, subject_of(function.computes));
  };
  for (const Rule& rule : dialect.rules) {
    if (std::ranges::none_of(words_of(rule.functions), is_chosen)) continue;
    for (Cases left = rule.cases & cases_of(function.family); left != 0; left &= left - 1) {
      function.outcomes[std::countr_zero(left)] = rule.outcome;
    }
  }
}

Function resolve(const Dialect& dialect, std::string_view word) {
  const std::string_view own_name = word.substr(0, word.find('='));
  // Where there is no dot, the position after none is 0.
  const std::string_view computes =
      word.substr((own_name == word ? word.rfind('.') : own_name.size()) + 1);
  Function function{std::string(dialect.name) + '.' + std::string(own_name),
                    dialect.name,
                    computes,
                    family_of(computes),
                    {}};
  follow(dialect, own_name, function);
  return function;
}

}  // namespace

std::span<const Function> all_functions() {
  static const auto functions = [] {
    std::vector<Function> resolved;
    for (const Dialect* row : kRows) {
      for (const std::string_view word : words_of(row->functions)) {
        resolved.push_back(resolve(*row, word));
      }
    }
    return resolved;
  }();
  return functions;
}

}  // namespace ndfold::dialects
