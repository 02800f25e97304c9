#pragma once

/// Writes while a function is recorded. An in-place operator with a recorded operand writes
/// nothing: the Python object on its left starts to stand for the new value. That is what an eager
/// call does only if nothing else can see its elements.

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "module.h"
#include "ndfold/transforms.h"

namespace ndfold::python {

/// Lives as long as one recorded function runs, and knows what that has changed. Scopes nest.
class UpdateScope {
 public:
  /// `is_kept` says that the recording will serve later calls, in which the function does not run.
  UpdateScope(const Tensors& arguments, bool is_kept);
  UpdateScope(const UpdateScope&) = delete;
  UpdateScope& operator=(const UpdateScope&) = delete;

  /// Gives the tensors that stood for recorded values their elements back.
  ~UpdateScope();

  /// Throws if a tensor has outlived the function, whose update would be lost.
  void require_no_survivor(const Tensors& results) const;

  /// What `target += ...` comes to, where `value` is the recorded result of `+`.
  static void update_recorded(nb::handle target, const Tensor& value);

  /// Hears of such an operator that runs at once, since neither side is recorded.
  static void note_update(const Tensor& target);

  /// Refuses a write to an argument under another name. The recording would read it too late.
  static void check_write(const Tensor& out);

 private:
  const Tensors& arguments_;
  bool is_kept_;
  UpdateScope* outer_;
  std::vector<std::pair<nb::object, Tensor>> replaced_;  ///< Each with what it was before.
  std::map<const void*, std::weak_ptr<void>> written_;   ///< The owners of storage, by address.
};

}  // namespace ndfold::python
