#pragma once

/// In-place operators while recording. Nothing is written: the Python object on the left starts to
/// stand for the new value. That is what an eager call does only if nothing else can see its
/// elements.

#include <utility>
#include <vector>

#include "module.h"
#include "ndfold/tensor.h"

namespace ndfold::python {

/// What `target += ...` comes to, where `value` is the recorded result of `+`.
void update_recorded(nb::handle target, const Tensor& value);

/// Lives as long as one recorded function runs. It knows the tensors with elements that the
/// function has updated, and gives them their elements back at the end.
class UpdateScope {
 public:
  UpdateScope();
  UpdateScope(const UpdateScope&) = delete;
  UpdateScope& operator=(const UpdateScope&) = delete;
  ~UpdateScope();

  /// Throws if one of them has outlived the function, since no later call would update it.
  void require_none_alive() const;

 private:
  friend void update_recorded(nb::handle target, const Tensor& value);

  UpdateScope* outer_;
  std::vector<std::pair<nb::object, Tensor>> updated_;  ///< Each with what it was before.
};

}  // namespace ndfold::python
