// Common subexpression elimination.

#include <array>
#include <bit>
#include <unordered_map>
#include <utility>

#include "graph/graph.h"

namespace ndfold {
namespace {

class Hash {
 public:
  void add(std::uint64_t word) { value_ = std::rotl((value_ ^ word) * 0x9e3779b97f4a7c15, 32); }
  void add_real(double real) { add(std::hash<double>()(real)); }

  template <class Integers>
  void add_all(const Integers& integers) {
    for (const auto integer : integers) add(integer);
  }

  std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_ = 1;
};

// It reads the attributes that a loop could vary without end. The others have few values.
std::uint64_t hash_of(const Graph::Call& call) {
  const Attributes& attributes = call.attributes;
  Hash hash;
  hash.add(reinterpret_cast<std::uintptr_t>(call.op));
  hash.add_all(call.inputs);
  for (const Index& part : attributes.index) {
    hash.add(part.index());
    if (const auto* position = std::get_if<std::int64_t>(&part)) hash.add(*position);
    if (const auto* slice = std::get_if<Slice>(&part)) {
      hash.add_all(std::array{slice->start.value_or(0), slice->stop.value_or(0), slice->step});
    }
  }
  if (attributes.shape) hash.add_all(*attributes.shape);
  hash.add_all(attributes.axis.list());
  hash.add_all(attributes.repeats);
  hash.add_all(
      std::array{attributes.offset, attributes.bins, attributes.ignore_index, attributes.samples});
  for (const double real :
       {attributes.ddof, attributes.ord, attributes.eps.value_or(0), attributes.label_smoothing,
        attributes.initial.value_or(0).as<double>()}) {
    hash.add_real(real);
  }
  return hash.value();
}

class CallMerger {
 public:
  explicit CallMerger(const Graph& graph)
      : exposures_(count_exposures(graph)), renumbered_(graph.values.size(), Graph::kNone) {}

  Graph run(Graph graph) && {
    merged_.arguments = graph.arguments;
    for (std::size_t number = 0; number < graph.values.size(); ++number) {
      if (renumbered_[number] != Graph::kNone) continue;  // A later output of a call.
      Graph::Value& value = graph.values[number];
      if (value.call == Graph::kNone) {
        renumbered_[number] = add_value(std::move(value), /*is_exposed=*/false);
      } else {
        merge_or_add(std::move(graph.calls[value.call]), graph.values);
      }
    }
    for (const int result : graph.results) merged_.results.push_back(renumbered_[result]);
    return std::move(merged_);
  }

 private:
  void merge_or_add(Graph::Call call, const std::vector<Graph::Value>& values) {
    for (int& input : call.inputs) input = renumbered_[input];
    const std::uint64_t hash = hash_of(call);
    const int equal = find_equal(call, hash);
    // A view that two results need is made twice, since a reshape may turn out to copy.
    if (equal != Graph::kNone &&
        !(call.op->gives_view() && clash(call.outputs[0], merged_.calls[equal].outputs[0]))) {
      for (std::size_t i = 0; i < call.outputs.size(); ++i) {
        reuse(call.outputs[i], merged_.calls[equal].outputs[i]);
      }
      return;
    }
    if (equal == Graph::kNone) numbers_.emplace(hash, next_call());
    for (int& output : call.outputs) {
      const int added = add_value({values[output].spec, next_call()}, exposures_[output] > 0);
      renumbered_[std::exchange(output, added)] = added;
    }
    merged_.calls.push_back(std::move(call));
  }

  int find_equal(const Graph::Call& call, std::uint64_t hash) const {
    for (auto [entry, end] = numbers_.equal_range(hash); entry != end; ++entry) {
      const Graph::Call& earlier = merged_.calls[entry->second];
      if (earlier.op == call.op && earlier.inputs == call.inputs &&
          earlier.attributes == call.attributes) {
        return entry->second;
      }
    }
    return Graph::kNone;
  }

  // Whether results show both an old value and the merged one that equals it.
  bool clash(int old, int merged) const { return exposures_[old] > 0 && is_exposed_[merged]; }

  void reuse(int old, int merged) {
    if (clash(old, merged)) {
      renumbered_[old] = add_value({merged_.values[merged].spec, next_call()}, /*is_exposed=*/true);
      merged_.calls.push_back({&find_op("copy"), {merged}, {}, {renumbered_[old]}});
    } else {
      renumbered_[old] = merged;
      if (exposures_[old] > 0) is_exposed_[merged] = true;
    }
  }

  int add_value(Graph::Value value, bool is_exposed) {
    merged_.values.push_back(std::move(value));
    is_exposed_.push_back(is_exposed);
    return static_cast<int>(merged_.values.size()) - 1;
  }

  int next_call() const { return static_cast<int>(merged_.calls.size()); }

  std::vector<int> exposures_;   // Of the old values.
  std::vector<int> renumbered_;  // Likewise.
  Graph merged_;
  std::vector<bool> is_exposed_;
  std::unordered_multimap<std::uint64_t, int> numbers_;  // Of the merged calls, by their hashes.
};

}  // namespace

std::vector<int> count_exposures(const Graph& graph) {
  std::vector<int> exposures(graph.values.size());
  for (const int result : graph.results) ++exposures[result];
  for (auto call = graph.calls.rbegin(); call != graph.calls.rend(); ++call) {
    if (call->op->gives_view()) exposures[call->inputs[0]] += exposures[call->outputs[0]];
  }
  return exposures;
}

Graph merge_equal_calls(Graph graph) {
  CallMerger merger(graph);
  return std::move(merger).run(std::move(graph));
}

}  // namespace ndfold
