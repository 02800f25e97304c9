#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <utility>

#include "core/fail.h"
#include "core/storage.h"
#include "graph/graph.h"
#include "ndfold/elementwise.h"
#include "ops/core/view_op.h"

namespace ndfold {
namespace {

struct RecordedValue final : Node {
  RecordedValue(std::uint64_t recording, int number) : recording(recording), number(number) {}

  std::uint64_t recording;  // Unlike an address, this is never used again.
  int number;
  std::shared_ptr<Node> viewed;  // The tensor that owns the elements, if this is a view.
};

// The deleter that marks a snapshot's storage, which nothing can write to.
struct Frozen {
  std::shared_ptr<void> storage;

  void operator()(void* /*address*/) { storage.reset(); }
};

// A copy that repeats wherever `tensor` does.
Tensor snapshot(const Tensor& tensor) {
  if (tensor.weak_kind() || tensor.node() || std::get_deleter<Frozen>(tensor.owner()) != nullptr)
    return tensor;
  Shape distinct = tensor.shape();
  for (int axis = 0; axis < tensor.ndim(); ++axis) {
    if (tensor.strides()[axis] == 0) distinct[axis] = std::min<std::int64_t>(distinct[axis], 1);
  }
  const Tensor copied = copy(view_of(tensor, {distinct, tensor.strides()}));
  Strides strides = copied.strides();
  for (int axis = 0; axis < tensor.ndim(); ++axis) strides[axis] *= distinct[axis] == 1 ? 0 : 1;
  return Tensor::borrow(
      copied.data(), copied.dtype(), tensor.shape(), strides,
      {.owner = {copied.owner().get(), Frozen{copied.owner()}}, .device = copied.device()});
}

// For two captures of one identity. If they are copies, their source may have been written between.
bool is_unchanged(const Tensor& earlier, const Tensor& later) {
  if (earlier.weak_kind() || earlier.data() == later.data() || earlier.size() == 0) return true;
  return earlier.device().is_cpu() && later.device().is_cpu() &&
         std::memcmp(earlier.data(), later.data(), byte_range(later).end) == 0;
}

class Tracer final : public Recorder {
 public:
  Tracer(Graph& graph, Capture capture) : graph_(graph), capture_(capture) {}

  Tensor add_argument(const TensorSpec& spec) {
    graph_.values.push_back({spec});
    Tensor argument = tensor_of(graph_.arguments++);
    argument.node()->is_aliased = true;
    return argument;
  }

  // Captures a tensor that is not its own.
  int number_of(const Tensor& tensor) {
    if (const RecordedValue* own = own_value(tensor)) return own->number;
    if (!tensor.defined()) fail(ErrorKind::kValue, "the function gave an undefined tensor");
    if (tensor.node() && !is_being_recorded(tensor)) refuse_escaped_tensor();
    const Tensor constant = capture_ == Capture::kCopy ? snapshot(tensor) : tensor;
    int& number = constants_.try_emplace(identity_of(tensor), Graph::kNone).first->second;
    if (number == Graph::kNone || !is_unchanged(graph_.values[number].constant, constant)) {
      number = static_cast<int>(graph_.values.size());
      graph_.values.push_back({tensor.spec(), Graph::kNone, constant});
    }
    return number;
  }

  bool wants(Inputs inputs) const override {
    return std::ranges::any_of(inputs, [&](const Tensor& x) { return own_value(x) != nullptr; });
  }

  Outputs record(const Op& op, Inputs inputs, const Attributes& attributes,
                 const OutputSpecs& specs) override {
    Graph::Call call{&op, {}, attributes, {}};
    for (const Tensor& input : inputs) call.inputs.push_back(number_of(input));
    const bool is_view = op.gives_view() && attributes.copy != Copy::kAlways;
    if (op.name() == "reshape" && attributes.copy == Copy::kIfNeeded &&
        specs[0] == inputs[0].spec()) {
      return {view_numbered(call.inputs[0], inputs[0])};
    }
    Outputs outputs;
    for (const TensorSpec& spec : specs) {
      const auto number = static_cast<int>(graph_.values.size());
      graph_.values.push_back({spec, static_cast<int>(graph_.calls.size())});
      call.outputs.push_back(number);
      outputs.push_back(is_view ? view_numbered(number, inputs[0]) : tensor_of(number));
    }
    graph_.calls.push_back(std::move(call));
    return outputs;
  }

 private:
  Tensor view_numbered(int number, const Tensor& source) const {
    Tensor view = tensor_of(number);
    auto& node = static_cast<RecordedValue&>(*view.node());
    const RecordedValue* own = own_value(source);
    node.is_aliased = true;
    node.viewed = own != nullptr && own->viewed ? own->viewed : source.node();
    return view;
  }

  const RecordedValue* own_value(const Tensor& tensor) const {
    const auto* value = dynamic_cast<const RecordedValue*>(tensor.node().get());
    return value != nullptr && value->recording == recording_ ? value : nullptr;
  }

  Tensor tensor_of(int number) const {
    return Tensor::recorded(graph_.values[number].spec,
                            std::make_shared<RecordedValue>(recording_, number));
  }

  // Equal for two looks at the same memory, or the same number.
  static std::vector<std::int64_t> identity_of(const Tensor& tensor) {
    const auto address = [](const void* pointer) {
      return reinterpret_cast<std::intptr_t>(pointer);
    };
    if (tensor.node()) return {address(tensor.node().get())};
    if (tensor.weak_kind()) {
      const Scalar value = tensor.at();
      const auto* words = static_cast<const std::int64_t*>(value.data());
      return {-1, static_cast<int>(*tensor.weak_kind()), static_cast<int>(value.dtype()), words[0],
              words[1]};
    }
    std::vector<std::int64_t> identity{address(tensor.data()), static_cast<int>(tensor.dtype()),
                                       tensor.byte_swapped()};
    identity.insert(identity.end(), tensor.shape().begin(), tensor.shape().end());
    identity.insert(identity.end(), tensor.strides().begin(), tensor.strides().end());
    return identity;
  }

  static inline std::atomic<std::uint64_t> recordings = 0;

  Graph& graph_;
  Capture capture_;
  std::uint64_t recording_ = ++recordings;
  std::map<std::vector<std::int64_t>, int> constants_;
};

}  // namespace

Graph record(const TensorFunction& function, const std::vector<TensorSpec>& signature,
             Capture capture) {
  Graph graph;
  Tracer tracer(graph, capture);
  Tensors arguments;
  for (const TensorSpec& spec : signature) arguments.push_back(tracer.add_argument(spec));
  const auto call_recorded = [&] {
    const RecorderScope scope(tracer);
    return function(arguments);
  };
  for (const Tensor& result : call_recorded()) graph.results.push_back(tracer.number_of(result));
  return merge_equal_calls(std::move(graph));
}

std::vector<TensorSpec> signature_of(const Tensors& tensors) {
  std::vector<TensorSpec> signature;
  for (const Tensor& tensor : tensors) {
    if (!tensor.defined()) fail(ErrorKind::kValue, "an argument is an undefined tensor");
    signature.push_back(tensor.spec());
  }
  return signature;
}

Tensors starting_values(const Graph& graph, Inputs arguments) {
  Tensors values(graph.values.size());
  for (std::size_t number = 0; number < values.size(); ++number) {
    if (number < arguments.size()) {
      // It was recorded as a tensor, and must not turn out to be a weak number.
      const Tensor& argument = arguments[number];
      values[number] = argument.weak_kind() ? view_of(argument, {}) : argument;
    } else if (graph.values[number].constant.defined()) {
      values[number] = graph.values[number].constant;
    }
  }
  return values;
}

void replay(const Graph::Call& call, Tensors& values) {
  Outputs outputs = apply(*call.op, pick(values, call.inputs), call.attributes);
  for (std::size_t i = 0; i < outputs.size(); ++i) values[call.outputs[i]] = std::move(outputs[i]);
}

Tensors replay(const Graph& graph, Inputs arguments) {
  Tensors values = starting_values(graph, arguments);
  for (const Graph::Call& call : graph.calls) replay(call, values);
  return values;
}

}  // namespace ndfold
