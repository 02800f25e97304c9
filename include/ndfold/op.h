#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ndfold/tensor.h"

namespace ndfold {

/// The values that a reduction leaves out.
enum class Skip : std::uint8_t { kNothing, kNan, kNonFinite };

/// Every argument of an op that is not a tensor. An op refuses those that it does not take.
struct Attributes {
  Axes axis = {};
  bool keepdims = false;
  /// Each element is cast to this first.
  std::optional<DType> dtype = {};
  /// The floating dtype that correctly rounded results are rounded to, if not their usual one.
  std::optional<DType> round_to = {};
  std::optional<Scalar> initial = {};
  double ddof = 0;
  double ord = 2;
  Skip skip = Skip::kNothing;
  /// The mask marks the elements to leave out, as that of a masked array does.
  bool where_inverted = false;
  std::vector<std::string> statistics = {};
};

using Inputs = std::span<const Tensor>;
using Outputs = SmallVector<Tensor, 1>;
using OutputSpecs = SmallVector<TensorSpec, 1>;

/// An operation's one declaration.
class Op {
 public:
  virtual std::string_view name() const = 0;

  /// Checks the arguments and describes the results, without reading any element.
  virtual OutputSpecs infer(Inputs inputs, const Attributes& attributes) const = 0;

  /// Fills `outputs`, which are as `infer` described them and overlap no input.
  virtual void run(Inputs inputs, const Attributes& attributes,
                   std::span<const Tensor> outputs) const = 0;

 protected:
  ~Op() = default;
};

/// The op called `name`. Throws if there is none.
const Op& find_op(std::string_view name);

/// The names of all ops.
std::vector<std::string_view> op_names();

/// The one door: every op is called through here.
///
/// If `out` is given, the op's single result is cast to its dtype and stored there. It may overlap
/// the inputs.
Outputs apply(const Op& op, Inputs inputs, const Attributes& attributes,
              const Tensor* out = nullptr);

/// Listens at the door, in place of running ops.
class Recorder {
 public:
  /// Returns the op's results, whose checked descriptions are `specs`. Calls of `apply` made from
  /// here go to the recorder that was active before this one, or run.
  virtual Outputs record(const Op& op, Inputs inputs, const Attributes& attributes,
                         const OutputSpecs& specs) = 0;

 protected:
  ~Recorder() = default;
};

/// Sends this thread's calls of `apply` to a recorder while it lives. Scopes nest.
class RecorderScope {
 public:
  explicit RecorderScope(Recorder& recorder);
  RecorderScope(const RecorderScope&) = delete;
  RecorderScope& operator=(const RecorderScope&) = delete;
  ~RecorderScope();

 private:
  friend Outputs apply(const Op&, Inputs, const Attributes&, const Tensor*);

  Recorder& recorder_;
  RecorderScope* outer_;
};

}  // namespace ndfold
