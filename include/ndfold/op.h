#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ndfold/attributes.h"
#include "ndfold/tensor.h"

namespace ndfold {

using Inputs = std::span<const Tensor>;
using Outputs = SmallVector<Tensor, 1>;
using OutputSpecs = SmallVector<TensorSpec, 1>;

/// How many inputs an op takes.
struct Arity {
  static constexpr std::size_t kAny = SIZE_MAX;

  std::size_t least;
  std::size_t most = least;
};

/// One call of an op, as its derivative sees it.
struct Backward {
  Inputs inputs;
  const Attributes& attributes;  ///< With `ties` and `at_zero` set.
  Inputs outputs;
  Inputs cotangents;  ///< The loss's gradient by each output, or undefined for none.
  std::size_t input;  ///< The one whose gradient is asked for.

  const Tensor& operand() const { return inputs[input]; }
  const Tensor& result() const { return outputs[0]; }
  const Tensor& gradient() const { return cotangents[0]; }
};

/// Gives the loss's gradient by one input, or an undefined tensor for zero. It is written with ops
/// and reads no elements, so that it can be recorded and differentiated in turn. The caller sums it
/// over the axes along which the input was broadcast, or broadcasts it, and casts it.
///
/// The gradient by a complex x + iy is dL/dx + i dL/dy, as in torch.
using Derivative = Tensor (*)(const Backward&);

/// An operation's one declaration. Call it through `apply`, which puts its name in its errors.
class Op {
 public:
  constexpr Op(std::string_view name, Arity arity, Derivative derivative = nullptr)
      : name_(name), arity_(arity), derivative_(derivative) {}

  constexpr std::string_view name() const { return name_; }
  Arity arity() const { return arity_; }

  /// Whether it only calls other ops, which a recorder then hears in its place.
  virtual bool is_composite() const { return false; }

  /// Whether its result may share the storage of its first input.
  virtual bool gives_view() const { return false; }

  /// Whether its result is some of its first input's elements, chosen without reading them.
  virtual bool picks_elements() const { return false; }

  /// Whether its first input is only a model of the result, whose elements it does not read.
  virtual bool has_model() const { return false; }

  /// Whether it casts its other inputs to the dtype of the first, to store them in it.
  virtual bool stores_into_first() const { return false; }

  /// Checks the arguments and describes the results, without reading any element.
  virtual OutputSpecs infer(Inputs inputs, const Attributes& attributes) const = 0;

  /// Checks the arguments and gives the results: new tensors, or views of the inputs.
  virtual Outputs evaluate(Inputs inputs, const Attributes& attributes) const = 0;

  /// Casts the single result into `out`, which may overlap the inputs.
  virtual void evaluate_into(Inputs inputs, const Attributes& attributes, const Tensor& out) const;

  /// See `apply_to_values`.
  virtual std::optional<Scalar> evaluate_values(const void* /*values*/, DType /*dtype*/,
                                                std::int64_t /*count*/) const {
    return std::nullopt;
  }

  /// Calls its Derivative. Throws if it has none.
  virtual Tensor differentiate(const Backward& call) const;

  /// The gradients by several `inputs`, in rising order, in place of `call.input`. An op of many
  /// inputs does here only once what they have in common.
  virtual Outputs differentiate_by(Backward call, std::span<const std::size_t> inputs) const;

 protected:
  ~Op() = default;

 private:
  std::string_view name_;
  Arity arity_;
  Derivative derivative_;
};

/// The op called `name`. Throws if there is none.
const Op& find_op(std::string_view name);

/// The names of all ops.
std::vector<std::string_view> op_names();

/// The dispatcher: every op is called through here.
///
/// If `out` is given, the op's single result is cast to its dtype and stored there. It may overlap
/// the inputs.
Outputs apply(const Op& op, Inputs inputs, const Attributes& attributes,
              const Tensor* out = nullptr);

/// What `apply` gives for a vector of adjacent values and no attributes, as a scalar. Reductions of
/// floats have such an answer. For other calls there is no result: call `apply` then.
std::optional<Scalar> apply_to_values(const Op& op, const void* values, DType dtype,
                                      std::int64_t count);

/// Describes what `apply` would return, or throws as it would for arguments that do not fit.
OutputSpecs infer(const Op& op, Inputs inputs, const Attributes& attributes);

/// Receives calls from the dispatcher, in place of running their ops.
class Recorder {
 public:
  /// Whether it takes a call on these inputs. If not, the call goes to an earlier recorder, or
  /// runs.
  virtual bool wants(Inputs /*inputs*/) const { return true; }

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
  friend class Dispatcher;

  Recorder& recorder_;
  RecorderScope* outer_;
};

/// Whether one of this thread's recorders wants the calls on `tensor`.
bool is_being_recorded(const Tensor& tensor);

}  // namespace ndfold
