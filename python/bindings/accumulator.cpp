/// Accumulators, on Tensors.

#include "ndfold/accumulator.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <pthread.h>

#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "attributes.h"
#include "module.h"

namespace ndfold::python {
namespace {

using Numbers = std::optional<std::vector<std::int64_t>>;

std::optional<Dims> dims_of(const Numbers& numbers) {
  return numbers ? std::optional(Dims(numbers->begin(), numbers->end())) : std::nullopt;
}

Numbers axes_of(const Axes& axes) {
  return axes.is_all() ? Numbers() : Numbers(std::in_place, axes.list().begin(), axes.list().end());
}

/// How many forks lie between this process and the one that loaded the module.
unsigned fork_depth = 0;

/// Calls run without the GIL, so several threads may meet in one accumulator. Each works on a copy,
/// which is cheap. A change is stored under the GIL, so a forked child never sees half of one.
class SharedAccumulator {
 public:
  explicit SharedAccumulator(Accumulator accumulator) : accumulator_(std::move(accumulator)) {}

  const Accumulator& current() const { return accumulator_; }

  template <class Question>
  auto ask(const Question& question) const {
    const Accumulator copy = accumulator_;
    const nb::gil_scoped_release unlocked;
    return std::invoke(question, copy);
  }

  /// There are no interrupts: a signal's handler might change the accumulator too, and wait for
  /// ever.
  template <class Change>
  void change(const Change& change) {
    std::unique_lock turn(mutex_of_this_process(), std::defer_lock);
    accumulator_ = [&] {
      const nb::gil_scoped_release unlocked;
      turn.lock();
      Accumulator copy = accumulator_;
      change(copy);
      return copy;
    }();
  }

 private:
  /// In a child, the thread that held it may be gone.
  std::mutex& mutex_of_this_process() {
    if (std::exchange(made_at_depth_, fork_depth) != fork_depth) std::construct_at(&mutex_);
    return mutex_;
  }

  Accumulator accumulator_;
  std::mutex mutex_;  ///< Changes take turns.
  unsigned made_at_depth_ = fork_depth;
};

void update(SharedAccumulator& self, const Tensor& chunk, std::optional<Tensor> weights,
            std::optional<Tensor> where, const Numbers& offset, const Numbers& extents,
            std::optional<Tensor> labels) {
  const UpdateOptions options{std::move(weights), std::move(where), dims_of(offset),
                              dims_of(extents), std::move(labels)};
  self.change([&](Accumulator& accumulator) { accumulator.update(chunk, options); });
}

void merge(SharedAccumulator& self, const SharedAccumulator& other) {
  self.change([theirs = other.current()](Accumulator& ours) { ours.merge(theirs); });
}

Accumulator parse_accumulator(const nb::kwargs& keywords) {
  Attributes given;
  on_behalf_of("Accumulator", [&] {
    for (const auto [keyword, value] : keywords) {
      if (!value.is_none()) attribute_parser(keyword).parse(value, given);
    }
  });
  return Accumulator(given.statistics,
                     {given.axis, given.keepdims, given.dtype, given.round_to, given.initial,
                      given.ddof, given.skip, given.size, given.bias, given.fisher});
}

}  // namespace

void bind_accumulator(nb::module_& module) {
  using Self = SharedAccumulator;
  pthread_atfork(nullptr, nullptr, [] { ++fork_depth; });
  nb::class_<Self>(module, "Accumulator")
      .def("__init__",
           [](Self* self, const nb::kwargs& keywords) {
             new (self) Self(parse_accumulator(keywords));
           })
      .def_static("from_bytes",
                  [](const nb::bytes& bytes) {
                    const std::span view(static_cast<const std::byte*>(bytes.data()), bytes.size());
                    const nb::gil_scoped_release unlocked;
                    return new Self(Accumulator::from_bytes(view));
                  })
      .def("to_bytes",
           [](const Self& self) {
             const auto bytes = self.ask(&Accumulator::to_bytes);
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("update", &update, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none(),
           nb::arg().none(), nb::arg().none())
      .def("merge", &merge)
      .def("copy", [](const Self& self) { return new Self(self.current()); })
      .def("result", [](const Self& self) { return self.ask(&Accumulator::result); })
      .def("statistics", [](const Self& self) { return self.current().statistics(); })
      .def("has_skip",
           [](const Self& self) { return self.current().options().skip != Skip::kNothing; })
      .def("axis", [](const Self& self) { return axes_of(self.current().options().axis); })
      .def("initial_dtype",
           [](const Self& self) {
             const std::optional<Scalar>& initial = self.current().options().initial;
             return initial ? std::optional(initial->dtype()) : std::nullopt;
           })
      .def("counts", [](const Self& self) { return self.ask(&Accumulator::counts); })
      .def("nbytes", [](const Self& self) { return self.current().nbytes(); });
}

}  // namespace ndfold::python
