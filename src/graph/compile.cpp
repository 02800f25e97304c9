#include <algorithm>
#include <list>
#include <mutex>

#include "graph/fusion.h"

namespace ndfold {

struct Program::Steps : FusedGraph {
  using FusedGraph::FusedGraph;
};

Program::Program(const TensorFunction& function, const std::vector<TensorSpec>& signature)
    : steps_(std::make_shared<Steps>(record(function, signature, Capture::kCopy))) {}

Tensors Program::operator()(const Tensors& arguments) const { return steps_->run(arguments); }

bool Program::is_reusable() const { return !steps_->has_recorded_constant(); }

std::string Program::text() const { return steps_->text(); }

struct Compiled::Cache {
  using Entry = std::pair<std::vector<TensorSpec>, Program>;

  TensorFunction function;
  std::mutex mutex;
  std::list<Entry> latest_first;
};

Compiled::Compiled(TensorFunction function) : cache_(std::make_shared<Cache>()) {
  cache_->function = std::move(function);
}

// The lock is not held while recording, since the function may call this again.
Program Compiled::program(const Tensors& arguments) const {
  const std::vector<TensorSpec> signature = signature_of(arguments);
  std::list<Cache::Entry>& entries = cache_->latest_first;
  std::unique_lock lock(cache_->mutex);
  if (const auto found = std::ranges::find(entries, signature, &Cache::Entry::first);
      found != entries.end()) {
    entries.splice(entries.begin(), entries, found);
    return found->second;
  }
  lock.unlock();
  Program program(cache_->function, signature);
  if (!program.is_reusable()) return program;
  lock.lock();
  entries.emplace_front(signature, program);
  if (entries.size() > kCapacity) entries.pop_back();
  return program;
}

}  // namespace ndfold
