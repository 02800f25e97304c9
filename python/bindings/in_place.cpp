#include "in_place.h"

#include <algorithm>

#include "core/storage.h"
#include "loans.h"
#include "ndarray.h"
#include "ndfold/elementwise.h"
#include "ndfold/error.h"

namespace ndfold::python {
namespace {

thread_local UpdateScope* innermost_updates = nullptr;

[[noreturn]] void refuse_update(const std::string& cause) {
  throw Error(ErrorKind::kValue, cause + "; write x = x + y");
}

bool is_seen_elsewhere(const Tensor& tensor) {
  if (tensor.node()) return tensor.node()->is_aliased || tensor.node().use_count() > 1;
  if (tensor.owner().use_count() != 1 || !has_distinct_elements(tensor)) return true;
  return is_on_loan(tensor) && !is_only_way_to_its_memory(lender_of(tensor));
}

}  // namespace

void UpdateScope::update_recorded(nb::handle target, const Tensor& value) {
  auto& tensor = nb::cast<Tensor&>(target);
  if (!tensor.node() && !tensor.writable()) refuse_update("the tensor is read-only");
  if (is_seen_elsewhere(tensor) || (!tensor.node() && innermost_updates == nullptr)) {
    refuse_update(
        "while recording, an argument, a view, or a tensor that shares its elements with another "
        "array cannot be changed in place");
  }
  if (value.shape() != tensor.shape() ||
      !can_cast(value.dtype(), tensor.dtype(), Casting::kSameKind)) {
    refuse_update("the result of an in-place operator must fit its left operand");
  }
  Tensor updated = value.dtype() == tensor.dtype() ? value : astype(value, tensor.dtype());
  if (!tensor.node()) innermost_updates->replaced_.emplace_back(nb::borrow(target), tensor);
  tensor = std::move(updated);
}

void UpdateScope::note_update(const Tensor& target) {
  UpdateScope* scope = innermost_updates;
  while (scope != nullptr && !scope->is_kept_) scope = scope->outer_;
  if (scope != nullptr) scope->written_[target.owner().get()] = target.owner();
}

void UpdateScope::check_write(const Tensor& out) {
  const auto is_written = [&](const Tensor& argument) {
    return !argument.node() && !out.node() && may_overlap(argument, out);
  };
  for (const UpdateScope* scope = innermost_updates; scope != nullptr; scope = scope->outer_) {
    if (std::ranges::any_of(scope->arguments_, is_written)) {
      refuse_update("a recorded function cannot change the memory of its arguments");
    }
  }
}

UpdateScope::UpdateScope(const Tensors& arguments, bool is_kept)
    : arguments_(arguments), is_kept_(is_kept), outer_(std::exchange(innermost_updates, this)) {}

UpdateScope::~UpdateScope() {
  innermost_updates = outer_;
  for (auto& [object, before] : replaced_) *nb::inst_ptr<Tensor>(object) = std::move(before);
}

void UpdateScope::require_no_survivor(const Tensors& results) const {
  // What the results and this scope hold themselves does not count.
  std::map<const void*, long> held;
  for (const Tensor& result : results) ++held[result.owner().get()];
  for (const auto& [object, before] : replaced_) ++held[before.owner().get()];
  const auto has_survivor = [&] {
    return std::ranges::any_of(
               replaced_, [](const auto& entry) { return Py_REFCNT(entry.first.ptr()) > 1; }) ||
           std::ranges::any_of(written_, [&](const auto& entry) {
             return entry.second.use_count() > held[entry.first];
           });
  };
  if (!has_survivor()) return;
  nb::module_::import_("gc").attr("collect")();  // It may be held only by a cycle.
  if (has_survivor()) {
    refuse_update("a recorded function cannot change in place a tensor that outlives it");
  }
}

}  // namespace ndfold::python
