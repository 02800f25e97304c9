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

void update_recorded(nb::handle target, const Tensor& value) {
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
  if (!tensor.node()) innermost_updates->updated_.emplace_back(nb::borrow(target), tensor);
  tensor = std::move(updated);
}

UpdateScope::UpdateScope() : outer_(std::exchange(innermost_updates, this)) {}

UpdateScope::~UpdateScope() {
  innermost_updates = outer_;
  for (auto& [object, before] : updated_) *nb::inst_ptr<Tensor>(object) = std::move(before);
}

void UpdateScope::require_none_alive() const {
  const auto is_alive = [](const auto& update) { return Py_REFCNT(update.first.ptr()) > 1; };
  if (std::ranges::none_of(updated_, is_alive)) return;
  nb::module_::import_("gc").attr("collect")();  // It may be held only by a cycle.
  if (std::ranges::none_of(updated_, is_alive)) return;
  refuse_update("a recorded function cannot change in place a tensor that outlives it");
}

}  // namespace ndfold::python
